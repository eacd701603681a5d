import type { Accuracy } from "../../core/question-analysis";
import { ErrorBar, getFirstBaseline, LINE_HEIGHT, Lines, Svg, wrap, XAxis } from "../drawing";
import { formatPercentTick, formatScoredCount } from "../format";
import { createAccuracyScale, BaselineLegend, drawBaselines } from "./baselines";
import { formatAccuracy } from "./format";

const WIDTHS = { name: 180, panel: 290, value: 130 };
const TOP = 10;

interface AccuracyPlotProps {
  /** Each block has one row for each arm. */
  blocks: { title?: string; rows: { name: string; score: Accuracy }[] }[];
  axis: string;
  awaited: number;
}

/** Accuracies with their intervals. Each row's baselines are scored on that row's questions. */
export function AccuracyPlot({ blocks, axis, awaited }: AccuracyPlotProps) {
  const scores = blocks.flatMap(({ rows }) => rows.map(({ score }) => score));
  const x = createAccuracyScale(scores, [WIDTHS.name, WIDTHS.name + WIDTHS.panel]);
  let bottom = TOP;
  const elements = blocks.map(({ title, rows }) => {
    const heading = title === undefined ? [] : wrap(title, WIDTHS.name - 30);
    const headingY = bottom + 18;
    if (title !== undefined) bottom += heading.length * LINE_HEIGHT + 8;
    return (
      <g>
        <Lines x={10} y={headingY} lines={heading} weight="bold" />
        {rows.map(({ name, score }, series) => {
          const lines = wrap(name, WIDTHS.name - 20);
          const top = bottom;
          bottom += Math.max(2, lines.length) * LINE_HEIGHT + 8;
          const y = (top + bottom) / 2;
          const values = [formatAccuracy(score), formatScoredCount(score.scored, score.cases, awaited)];
          return (
            <g>
              <Lines x={10} y={getFirstBaseline(y, lines.length)} lines={lines} />
              {drawBaselines(score, (level) => ({ from: [x(level), top], to: [x(level), bottom] }))}
              {score.accuracy !== null && (
                <g>
                  <ErrorBar series={series} x={x} y={y} value={score.accuracy} interval={score.interval!} />
                </g>
              )}
              <Lines x={WIDTHS.name + WIDTHS.panel + 12} y={y - 3} lines={values} />
            </g>
          );
        })}
      </g>
    );
  });
  const summary = blocks.flatMap(({ title = "", rows }) =>
    rows.map(({ name, score }) => `${title} ${name}: ${formatAccuracy(score)}`.trim()),
  );
  return (
    <Svg
      width={WIDTHS.name + WIDTHS.panel + WIDTHS.value + 12}
      height={bottom + 70}
      label={`${axis}. ${summary.join("; ")}`}
    >
      <XAxis scale={x} ticks={x.ticks(6)} across={[bottom, TOP]} label={axis} format={formatPercentTick} />
      {elements}
      <BaselineLegend x={WIDTHS.name} y={bottom + 56} />
    </Svg>
  );
}
