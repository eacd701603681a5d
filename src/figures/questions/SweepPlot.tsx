import { scaleLinear } from "d3-scale";
import type { Designs, QuestionAnalysis, Sweep } from "../../core/question-analysis";
import { createLegend, createPath, Marker, round, Stroke, Svg, XAxis, YAxis } from "../drawing";
import { formatPercentTick } from "../format";
import { createAccuracyScale, BaselineLegend, drawBaselines } from "./baselines";
import { formatShare } from "./format";

const PANEL = { left: 62, top: 14, width: 400, height: 260 };
/** The horizontal offset between series, in pixels, so that their error bars do not overlap. */
const DODGE = 6;

interface SweepPlotProps {
  analysis: QuestionAnalysis;
  sweeps: Sweep[];
  gates: Designs["gates"];
  varied: string;
}

/** The paper's Figure 7 and its search over k: accuracy against one training hyperparameter. */
export function SweepPlot({ analysis: { arms, focus }, sweeps, gates, varied }: SweepPlotProps) {
  const getAccuracy = ({ arm }: { arm: number }) => arms[arm]![focus];
  const points = sweeps.flatMap((sweep) => sweep.points);
  const values = [...new Set(points.map((point) => point.x))].sort((a, b) => a - b);
  const right = PANEL.left + PANEL.width;
  const x = scaleLinear([values[0]!, values.at(-1)!], [PANEL.left + 24, right - 24]);
  const axis = scaleLinear([x.invert(PANEL.left), x.invert(right)], [PANEL.left, right]);
  let lastTick = -Infinity;
  const ticks = values.filter((value) => x(value) - lastTick > 18 && (lastTick = x(value)));
  const y = createAccuracyScale([...points, ...gates].map(getAccuracy), [PANEL.top + PANEL.height, PANEL.top]);
  const mostScored = points.map(getAccuracy).sort((a, b) => b.scored - a.scored)[0]!;
  const entries = [
    ...sweeps.map(({ label }, series) => ({ series, text: label })),
    ...gates.map(({ label }, index) => ({ series: sweeps.length + index, text: label })),
  ];
  const { legend, bottom } = createLegend(entries, 18, PANEL.top + PANEL.height + 48, right - 8);
  const yLabel = `Accuracy on ${focus} questions, %`;
  const summary = sweeps.map(
    (sweep) =>
      `${sweep.label}: ${sweep.points.map((point) => `${formatShare(getAccuracy(point).accuracy)} at ${point.x}`).join(", ")}`,
  );
  return (
    <Svg width={right + 18} height={bottom + 14} label={`Accuracy by ${varied}. ${summary.join("; ")}`}>
      <XAxis scale={axis} ticks={ticks} across={y.range()} label={varied} />
      <YAxis scale={y} ticks={y.ticks(6)} across={axis.range()} label={yLabel} format={formatPercentTick} />
      {drawBaselines(mostScored, (level) => ({ from: [PANEL.left, y(level)], to: [right, y(level)] }))}
      {gates.map(getAccuracy).map(
        ({ accuracy }, index) =>
          accuracy !== null && (
            <g>
              <Stroke series={sweeps.length + index} d={`M${PANEL.left},${round(y(accuracy))}h${PANEL.width}`} />
              <Marker series={sweeps.length + index} x={right} y={y(accuracy)} />
            </g>
          ),
      )}
      {sweeps.map((sweep, series) => {
        const markers = sweep.points.flatMap((point) => {
          const { accuracy, interval } = getAccuracy(point);
          if (accuracy === null || !interval) return [];
          const markerX = round(x(point.x) + (series - (sweeps.length - 1) / 2) * DODGE);
          const errorBar = `M${markerX},${interval.map((bound) => round(y(bound))).join("V")}`;
          return { x: markerX, y: y(accuracy), errorBar };
        });
        return (
          <g>
            <g opacity="0.45">
              <Stroke series={series} d={markers.map(({ errorBar }) => errorBar).join("")} solid />
            </g>
            <Stroke series={series} d={createPath(markers.map((marker) => [marker.x, marker.y]))} />
            {markers.map((marker) => (
              <Marker series={series} x={marker.x} y={marker.y} />
            ))}
          </g>
        );
      })}
      {legend}
      <BaselineLegend x={18} y={bottom} />
    </Svg>
  );
}
