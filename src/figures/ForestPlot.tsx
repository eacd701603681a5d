import { scaleLinear } from "d3-scale";
import type { Interval } from "../core/analysis";
import { formatCount, formatInteger } from "../core/format";
import type { MultilabelMetrics, SubgroupAnalysis } from "../core/metrics";
import { ErrorBar, getFirstBaseline, LINE_HEIGHT, Lines, Rule, type Scale, Svg, wrap, XAxis } from "./drawing";
import { formatEstimate, formatGroupSize, formatPStatement, TOO_SMALL } from "./format";
import { Selectable } from "./Selectable";

/** The x coordinate of each column. `size` is right-aligned. */
const COLUMNS = { label: 10, size: 290, panelLeft: 314, panelRight: 554, estimate: 574, end: 710 };
const LABEL_WIDTH = 170;
const HEADER_HEIGHT = 30;

export interface ForestRow {
  label: string;
  size: string;
  estimate: number | null;
  interval: Interval | null;
  /** Shown in place of the estimate. */
  note?: string;
  isSummary?: boolean;
  onSelect?: () => void;
}

interface ForestPlotProps {
  /** The headers of the label and size columns. */
  labelHeader: string;
  sizeHeader: string;
  blocks: { title?: string; note?: string; rows: ForestRow[] }[];
  /** A value at which a vertical line is drawn, such as that of all cases. */
  reference?: number | null;
  series?: number;
  /** By default AUC, whose chance level is drawn too. */
  metric?: "AUC" | "Accuracy";
}

const describeEstimate = ({ note, estimate, interval }: ForestRow) => note ?? formatEstimate(estimate, interval);

function drawRow(row: ForestRow, x: Scale, top: number, series: number) {
  const { label, size, estimate, interval, note, isSummary, onSelect } = row;
  const lines = wrap(label, LABEL_WIDTH);
  const height = lines.length * LINE_HEIGHT + 8;
  const y = top + height / 2;
  const weight = isSummary ? "bold" : undefined;
  const bounds = { x: 2, y: top, width: COLUMNS.end - 4, height };
  const element = (
    <Selectable label={`${label}: ${describeEstimate(row)}`} bounds={bounds} onSelect={onSelect}>
      <Lines
        x={COLUMNS.label + (isSummary ? 0 : 10)}
        y={getFirstBaseline(y, lines.length)}
        lines={lines}
        weight={weight}
      />
      <Lines x={COLUMNS.size} y={y + 4} lines={[size]} anchor="end" weight={weight} />
      {!note && estimate !== null && interval && (
        <ErrorBar series={series} x={x} y={y} value={estimate} interval={interval} />
      )}
      <Lines x={COLUMNS.estimate} y={y + 4} lines={[describeEstimate(row)]} weight={weight} />
    </Selectable>
  );
  return { element, height };
}

/** One estimate with its interval in each row. */
export function ForestPlot({
  labelHeader,
  sizeHeader,
  blocks,
  reference = null,
  series = 0,
  metric = "AUC",
}: ForestPlotProps) {
  const rows = blocks.flatMap((block) => block.rows);
  const minimum = Math.min(0.5, ...rows.map(({ note, interval }) => (note || !interval ? 1 : interval[0])));
  const x = scaleLinear([minimum, 1], [COLUMNS.panelLeft, COLUMNS.panelRight]).nice(5);
  let bottom = HEADER_HEIGHT;
  const elements = blocks.map((block) => {
    const titleLines = block.title === undefined ? [] : wrap(block.title, COLUMNS.size - 40);
    const titleY = bottom + 20;
    bottom += titleLines.length * LINE_HEIGHT + (titleLines.length > 0 ? 10 : 4);
    return (
      <g>
        <Lines x={COLUMNS.label} y={titleY} lines={titleLines} weight="bold" />
        {block.note && <Lines x={COLUMNS.estimate} y={titleY} lines={[block.note]} weight="bold" />}
        {block.rows.map((row) => {
          const { element, height } = drawRow(row, x, bottom, series);
          bottom += height;
          return element;
        })}
      </g>
    );
  });
  const axisY = bottom + 6;
  const summary = `${metric} by ${labelHeader.toLowerCase()}. ${rows.map((row) => `${row.label}: ${describeEstimate(row)}`).join("; ")}`;
  return (
    <Svg width={COLUMNS.end} height={axisY + 44} label={summary} isInteractive={rows.some((row) => row.onSelect)}>
      <Lines x={COLUMNS.label} y={20} lines={[labelHeader]} weight="bold" />
      <Lines x={COLUMNS.size} y={20} lines={[sizeHeader]} anchor="end" weight="bold" />
      <Lines x={COLUMNS.estimate} y={20} lines={[`${metric} (95% CI)`]} weight="bold" />
      <XAxis scale={x} ticks={x.ticks(5)} across={[axisY, HEADER_HEIGHT]} label={metric} format={x.tickFormat(5)} />
      <Rule kind="axis" from={[COLUMNS.label, HEADER_HEIGHT - 2]} to={[COLUMNS.end - 10, HEADER_HEIGHT - 2]} />
      {metric === "AUC" && <Rule kind="guide" from={[x(0.5), axisY]} to={[x(0.5), HEADER_HEIGHT]} />}
      {reference !== null && <Rule kind="level" from={[x(reference), axisY]} to={[x(reference), HEADER_HEIGHT]} />}
      {elements}
    </Svg>
  );
}

export const describeSubgroupTest = (test: SubgroupAnalysis["test"]) =>
  test ? `Difference: ${formatPStatement(test.p)}` : "Difference: no test";

interface SubgroupPlotProps {
  subgroups: SubgroupAnalysis[];
  overall: { scored: number; auc: number | null; aucInterval: Interval | null };
  series?: number;
  /** Receives the index in `subgroups`, and the index in that column's `groups`. */
  onSelect?: (columnIndex: number, groupIndex: number) => void;
}

/** One arm's AUC in each subgroup. Each column's heading has the p-value of the test of equal AUCs. */
export function SubgroupPlot({ subgroups, overall, series, onSelect }: SubgroupPlotProps) {
  const blocks = subgroups.map(({ column, groups, test }, columnIndex) => ({
    title: column,
    note: describeSubgroupTest(test),
    rows: groups.map(({ value, cases, positiveCount, auc, aucInterval, isTooSmall }, groupIndex) => ({
      label: value,
      size: formatGroupSize(cases, positiveCount),
      estimate: auc,
      interval: aucInterval,
      note: isTooSmall ? TOO_SMALL : undefined,
      onSelect: onSelect && (() => onSelect(columnIndex, groupIndex)),
    })),
  }));
  const { scored, auc, aucInterval } = overall;
  const positiveCounts = subgroups[0]?.groups.flatMap(({ positiveCount }) => positiveCount ?? []) ?? [];
  const positiveCount = positiveCounts.length > 0 ? positiveCounts.reduce((total, count) => total + count) : null;
  const overallRow = {
    label: "All cases",
    size: formatGroupSize(scored, positiveCount),
    estimate: auc,
    interval: aucInterval,
    isSummary: true,
  };
  const sizeHeader = positiveCount === null ? "Cases" : "Cases (positive)";
  return (
    <ForestPlot
      labelHeader="Subgroup"
      sizeHeader={sizeHeader}
      blocks={[{ rows: [overallRow] }, ...blocks]}
      reference={auc}
      series={series}
    />
  );
}

interface FindingsPlotProps {
  metrics: MultilabelMetrics;
  series?: number;
  onSelect?: (findingIndex: number) => void;
}

/** One arm's AUC for each finding of a multilabel task, and their mean. */
export function FindingsPlot({ metrics: { findings, mean }, series, onSelect }: FindingsPlotProps) {
  const rows = findings.map(({ name, scored, positiveCount, auc, aucInterval }, index) => ({
    label: name,
    size: formatGroupSize(scored, positiveCount),
    estimate: auc,
    interval: aucInterval,
    onSelect: onSelect && (() => onSelect(index)),
  }));
  const label = `Mean of ${formatCount(findings.filter(({ auc }) => auc !== null).length, "finding")}`;
  const meanRow = {
    label,
    size: formatInteger(mean.scored),
    estimate: mean.auc,
    interval: mean.aucInterval,
    isSummary: true,
  };
  return (
    <ForestPlot
      labelHeader="Finding"
      sizeHeader="Cases (positive)"
      blocks={[{ rows }, { rows: [meanRow] }]}
      reference={mean.auc}
      series={series}
    />
  );
}
