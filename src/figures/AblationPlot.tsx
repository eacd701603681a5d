import { scaleLinear } from "d3-scale";
import type { Ablation, Analysis, Interval, Rate } from "../core/analysis";
import { ErrorBar, getFirstBaseline, LINE_HEIGHT, Lines, Rule, type Scale, Svg, wrap, XAxis } from "./drawing";
import { formatDifference, formatEstimate, formatNumber, formatPStatement, NOT_DEFINED } from "./format";

const WIDTHS = { name: 170, panel: 190, difference: 190 };
const DIFFERENCE_X = WIDTHS.name + WIDTHS.panel + 30;
const TOP = 34;

/** The paired difference from the reference arm, and its p, as lines of text. */
function describeDifference({ comparisons }: Analysis, reference: number, arm: number): string[] {
  const pair = comparisons.find(({ a, b }) => a === Math.min(reference, arm) && b === Math.max(reference, arm));
  if (!pair) return ["reference"];
  const { difference, interval, p, cases } = pair;
  if (difference === null || !interval) return [NOT_DEFINED];
  const negated = { difference: -difference, interval: [-interval[1], -interval[0]] as Interval };
  const test = `${formatPStatement(p)}, ${cases} cases`;
  return [formatDifference(pair.a === reference ? pair : negated), test];
}

type Measure = Pick<Rate, "value" | "interval"> | null;

function LabelledErrorBar({ series, x, y, measure }: { series: number; x: Scale; y: number; measure: Measure }) {
  const [left = 0, right = 0] = x.range();
  if (!measure) return <Lines x={(left + right) / 2} y={y + 4} lines={[NOT_DEFINED]} anchor="middle" />;
  const labelX = Math.min(right - 16, Math.max(left + 16, x(measure.value)));
  return (
    <g>
      <ErrorBar series={series} x={x} y={y} {...measure} />
      <Lines x={labelX} y={y - 10} lines={[formatNumber(measure.value)]} anchor="middle" />
    </g>
  );
}

interface AblationPanel {
  title?: string;
  analysis: Analysis;
  ablation: Ablation;
}

function drawPanel({ analysis, ablation }: AblationPanel, varied: string) {
  let bottom = TOP;
  const rows = ablation.map(({ arm, value }) => {
    const { name, auc, aucInterval, overDiagnosis } = analysis.arms[arm]!;
    const title = [...wrap(value, WIDTHS.name - 30), ...(name === value ? [] : wrap(`arm: ${name}`, WIDTHS.name - 20))];
    const height = Math.max(52, title.length * LINE_HEIGHT + 14);
    bottom += height;
    const measures = [auc === null || !aucInterval ? null : { value: auc, interval: aucInterval }, overDiagnosis];
    const difference = describeDifference(analysis, ablation[0]!.arm, arm);
    const summary = `${value}: AUC ${formatEstimate(auc, aucInterval)}, ${difference.join(", ")}`;
    return { arm, title, measures, difference, summary, y: bottom - height / 2 + 4 };
  });
  const minAuc = Math.min(0.5, ...rows.map(({ measures }) => measures[0]?.interval[0] ?? 1));
  const secondPanelX = DIFFERENCE_X + WIDTHS.difference;
  const panels = [
    { label: "AUC", x: scaleLinear([minAuc, 1], [WIDTHS.name, WIDTHS.name + WIDTHS.panel]).nice(5) },
    { label: "Over-diagnosis rate", x: scaleLinear([secondPanelX, secondPanelX + WIDTHS.panel]) },
  ].slice(0, analysis.positive === null ? 1 : 2);
  const chanceX = panels[0]!.x(0.5);
  const width = panels.length === 1 ? secondPanelX : secondPanelX + WIDTHS.panel + 18;
  const element = (
    <>
      <Lines x={10} y={TOP - 12} lines={[varied]} weight="bold" />
      <Lines x={DIFFERENCE_X} y={TOP - 12} lines={["Paired difference in AUC"]} weight="bold" />
      {panels.map(({ label, x }) => (
        <g>
          <Lines x={x.range()[0]! + WIDTHS.panel / 2} y={TOP - 12} lines={[label]} anchor="middle" weight="bold" />
          <XAxis scale={x} ticks={x.ticks(5)} across={[bottom, TOP]} format={x.tickFormat(5)} />
        </g>
      ))}
      <Rule kind="guide" from={[chanceX, bottom]} to={[chanceX, TOP]} />
      {rows.map(({ arm, title, measures, difference, y }) => (
        <g>
          <Lines x={10} y={getFirstBaseline(y, title.length)} lines={title} />
          {panels.map(({ x }, panel) => (
            <LabelledErrorBar series={arm} x={x} y={y} measure={measures[panel]!} />
          ))}
          <Lines x={DIFFERENCE_X} y={getFirstBaseline(y, difference.length)} lines={difference} />
        </g>
      ))}
    </>
  );
  return { element, width, height: bottom + 30, summary: rows.map((row) => row.summary).join("; ") };
}

/** The paper's Figures 3a and 3b: arms that differ in one thing, each against the first. Panels are stacked. */
export function AblationPanels({ panels, varied }: { panels: AblationPanel[]; varied: string }) {
  const drawings = panels.map((panel) => ({ title: panel.title, ...drawPanel(panel, varied) }));
  const width = Math.max(...drawings.map((drawing) => drawing.width));
  let bottom = 0;
  const elements = drawings.map(({ title, element, height }) => {
    const titleLines = title === undefined ? [] : wrap(title, width - 20);
    const titleY = bottom + 22;
    const top = bottom + (title === undefined ? 0 : titleLines.length * LINE_HEIGHT + 8);
    bottom = top + height;
    return (
      <g>
        <Lines x={10} y={titleY} lines={titleLines} weight="bold" />
        <g transform={`translate(0,${top})`}>{element}</g>
      </g>
    );
  });
  const summaries = drawings.map(({ title, summary }) => (title ? `${title}: ${summary}` : summary));
  return (
    <Svg width={width} height={bottom} label={`${varied}s compared. ${summaries.join(". ")}`}>
      {elements}
    </Svg>
  );
}
