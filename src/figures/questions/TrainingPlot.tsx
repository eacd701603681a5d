import { scaleLinear } from "d3-scale";
import type { Point } from "../../core/analysis";
import type { Epoch, TrainingCurve } from "../../core/specialist";
import { createLegend, fitScale, createPath, Lines, Marker, Rule, Stroke, Svg, XAxis, YAxis } from "../drawing";
import { formatNumber, formatPercentTick } from "../format";
import { formatShare } from "./format";

const PANEL = { left: 48, top: 30, width: 200, height: 180, gap: 56 };
/** More markers than this would hide their line. */
const MAX_MARKER_COUNT = 25;

interface PanelProps {
  column: number;
  title: string;
  unit: "Step" | "Epoch";
  maxX: number;
  /** By series. */
  lines: Point[][];
  bestEpoch?: number | null;
  isPercent?: boolean;
}

function Panel({ column, title, unit, maxX, lines: rawLines, bestEpoch, isPercent }: PanelProps) {
  const left = PANEL.left + column * (PANEL.width + PANEL.gap);
  const bottom = PANEL.top + PANEL.height;
  const lines = rawLines.map((points) => points.filter(([, value]) => Number.isFinite(value)));
  const values = lines.flat().map(([, value]) => value);
  const y = fitScale(values, [bottom, PANEL.top], isPercent ? 1 : Infinity).nice(5);
  const x = scaleLinear(unit === "Step" ? [0, maxX] : [0.5, maxX + 0.5], [left, left + PANEL.width]);
  const isMarked = (index: number, { length }: Point[]) =>
    length === 1 || index === bestEpoch || (unit === "Epoch" && length <= MAX_MARKER_COUNT);
  return (
    <g>
      <Lines x={left + PANEL.width / 2} y={PANEL.top - 12} lines={[title]} anchor="middle" weight="bold" />
      <XAxis scale={x} ticks={x.ticks(4).filter(Number.isInteger)} across={y.range()} label={unit} />
      <YAxis scale={y} ticks={y.ticks(5)} across={x.range()} format={isPercent ? formatPercentTick : y.tickFormat(5)} />
      {bestEpoch ? <Rule kind="level" from={[x(bestEpoch), bottom]} to={[x(bestEpoch), PANEL.top]} /> : null}
      {lines.map((points, series) => (
        <g>
          <Stroke series={series} d={createPath(points.map(([index, value]) => [x(index), y(value)]))} />
          {points.map(
            ([index, value]) =>
              isMarked(index, points) && (
                <Marker series={series} x={x(index)} y={y(value)} size={index === bestEpoch ? 70 : 24} />
              ),
          )}
        </g>
      ))}
    </g>
  );
}

/** A training's progress, which may be drawn before its first step. */
export function TrainingPlot({ curve: { step, steps, losses, epochs, best } }: { curve: TrainingCurve }) {
  const getSeries = (key: keyof Epoch) => epochs.map((epoch): Point => [epoch.epoch, epoch[key]]);
  const accuracies = getSeries("validationAccuracy");
  const byEpoch = { unit: "Epoch", maxX: Math.max(2, epochs.at(-1)?.epoch ?? 0), bestEpoch: best } as const;
  const bestEpoch = epochs.find(({ epoch }) => epoch === best);
  const note = bestEpoch
    ? `Kept: epoch ${bestEpoch.epoch}, with validation accuracy ${formatShare(bestEpoch.validationAccuracy)}% and loss ${formatNumber(bestEpoch.validationLoss)}`
    : "No epoch is kept yet";
  const label = `Training, at step ${step} of ${steps}. ${note}.`;
  const entries = ["Training", "Validation"].map((text, series) => ({ series, text }));
  const legendTop = PANEL.top + PANEL.height + 46;
  const noteX = PANEL.left + PANEL.width + PANEL.gap;
  const { legend, bottom } = createLegend(entries, PANEL.left, legendTop, PANEL.width);
  return (
    <Svg width={PANEL.left + 3 * PANEL.width + 2 * PANEL.gap + 18} height={bottom} label={label}>
      <Panel column={0} title="Loss by step" unit="Step" maxX={Math.max(1, steps)} lines={[losses]} />
      <Panel column={1} title="Loss by epoch" {...byEpoch} lines={[getSeries("loss"), getSeries("validationLoss")]} />
      <Panel column={2} title="Validation accuracy, %" {...byEpoch} lines={[[], accuracies]} isPercent />
      {legend}
      {bestEpoch && <Rule kind="level" from={[noteX, legendTop + 8]} to={[noteX + 36, legendTop + 8]} />}
      <Lines x={noteX + (bestEpoch ? 44 : 0)} y={legendTop + 12} lines={[note]} />
    </Svg>
  );
}
