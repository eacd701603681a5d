import { scaleLog } from "d3-scale";
import type { ArmAnalysis, Point, ScalingCurve } from "../core/analysis";
import { formatCount } from "../core/format";
import {
  createLegend,
  fitScale,
  createPath,
  LINE_HEIGHT,
  Lines,
  Marker,
  Rule,
  Stroke,
  Svg,
  wrap,
  XAxis,
  YAxis,
} from "./drawing";
import { formatCountRange, hasMissingVotes } from "./vote-counts";

const PANEL = { left: 62, height: 260, gap: 56 };
/** By the number of columns. */
const PANEL_WIDTHS = [400, 300, 190];
const FIT_STEPS = 32;
const TITLES = { counted: "Counted votes", soft: "Soft votes" };

/** The fitted law over the measured range or, with no fit, the points themselves. */
function sampleTrend({ points, fit }: ScalingCurve): Point[] {
  if (!fit) return points;
  const [first] = points[0]!;
  const [last] = points.at(-1)!;
  return Array.from({ length: FIT_STEPS + 1 }, (_, step) => {
    const size = first * (last / first) ** (step / FIT_STEPS);
    return [size, Math.max(0, 1 - fit.scale * size ** -fit.exponent)];
  });
}

function formatLegendEntry({ name, samples, validVotes, scaling: { softReads } }: ArmAnalysis): string {
  if (softReads === null || samples === 1) return name;
  return `${name} (${formatCountRange(validVotes)} counted reads are matched by ${formatCount(softReads, "soft read")})`;
}

interface ScalingGridProps {
  /** Each panel has one curve for each arm. */
  panels: { title: string; curves: ScalingCurve[] }[];
  arms: ArmAnalysis[];
  getLegendText: (arm: ArmAnalysis) => string;
}

/** Panels with common axes and one legend. */
function ScalingGrid({ panels, arms, getLegendText }: ScalingGridProps) {
  const columnCount = panels.length === 4 ? 2 : Math.min(panels.length, PANEL_WIDTHS.length);
  const panelWidth = PANEL_WIDTHS[columnCount - 1]!;
  const panelHeight = Math.min(PANEL.height, panelWidth);
  const width = PANEL.left + columnCount * (panelWidth + PANEL.gap) - PANEL.gap + 18;
  const aucs = panels
    .flatMap(({ curves }) => curves)
    .flatMap((curve) => [...curve.points, ...sampleTrend(curve)].map(([, auc]) => auc));
  const maxReadCount = Math.max(...arms.map(({ samples }) => samples));
  const powers = Array.from({ length: Math.floor(Math.log2(maxReadCount / 1.3)) + 1 }, (_, power) => 2 ** power);
  const xLabel = arms.some(hasMissingVotes) ? "Reads per case, with or without a vote" : "Reads per case, N";
  const titles = panels.map(({ title }) => wrap(title, panelWidth + 30));
  const titleHeight = Math.max(...titles.map(({ length }) => length)) * LINE_HEIGHT + 15;
  const rowHeight = titleHeight + panelHeight + 33 + wrap(xLabel, panelWidth + 40).length * LINE_HEIGHT;
  const entries = arms.flatMap((arm, series) => (arm.source === "model" ? { series, text: getLegendText(arm) } : []));
  const summary = `AUC against the number of reads. ${entries.map(({ text }) => text).join("; ")}`;
  const { legend, bottom } = createLegend(entries, 18, Math.ceil(panels.length / columnCount) * rowHeight, width - 26);
  return (
    <Svg width={width} height={bottom} label={summary}>
      {panels.map(({ curves }, index) => {
        const left = PANEL.left + (index % columnCount) * (panelWidth + PANEL.gap);
        const rowTop = Math.floor(index / columnCount) * rowHeight;
        const x = scaleLog([1 / 1.15, maxReadCount * 1.15], [left, left + panelWidth]);
        const y = fitScale([0.5, 0.6, ...aucs], [rowTop + titleHeight + panelHeight, rowTop + titleHeight]).nice(10);
        const project = ([size, auc]: Point): Point => [x(size), y(auc)];
        const label = index % columnCount === 0 ? "AUC" : undefined;
        return (
          <g>
            <Lines x={left + panelWidth / 2} y={rowTop + 19} lines={titles[index]!} anchor="middle" weight="bold" />
            <XAxis scale={x} ticks={[...powers, maxReadCount]} across={y.range()} label={xLabel} />
            <YAxis scale={y} ticks={y.ticks(6)} across={x.range()} label={label} format={y.tickFormat(6)} />
            <Rule kind="guide" from={[left, y(0.5)]} to={[left + panelWidth, y(0.5)]} />
            {curves.map((curve, series) => (
              <g>
                <Stroke series={series} d={createPath(sampleTrend(curve).map(project))} />
                {curve.points.map(([size, auc]) => (
                  <Marker series={series} x={x(size)} y={y(auc)} />
                ))}
              </g>
            ))}
          </g>
        );
      })}
      {legend}
    </Svg>
  );
}

/** The paper's Figure 2 for one set, with the soft score beside it where there is one. */
export function ScalingPlot({ arms }: { arms: ArmAnalysis[] }) {
  const panels = (["counted", "soft"] as const)
    .map((kind) => ({ title: TITLES[kind], curves: arms.map(({ scaling }) => scaling[kind]) }))
    .filter(({ curves }) => curves.some(({ points }) => points.length > 0));
  return <ScalingGrid panels={panels} arms={arms} getLegendText={formatLegendEntry} />;
}

/** The paper's Figure 2, with one panel for each set. Arms are matched by name to those of the first. */
export function ScalingPanels({ panels }: { panels: { title: string; arms: ArmAnalysis[] }[] }) {
  const { arms } = panels[0]!;
  const gridPanels = panels.map((panel) => ({
    title: panel.title,
    curves: arms.map(
      ({ name }) => panel.arms.find((arm) => arm.name === name)?.scaling.counted ?? { points: [], fit: null },
    ),
  }));
  return <ScalingGrid panels={gridPanels} arms={arms} getLegendText={({ name }) => name} />;
}
