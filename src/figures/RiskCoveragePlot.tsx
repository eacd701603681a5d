import { scaleLinear } from "d3-scale";
import type { Point } from "../core/analysis";
import type { RiskCoverage } from "../core/metrics";
import { createLegend, createPath, Marker, Stroke, Svg, XAxis, YAxis } from "./drawing";
import { formatNumber, formatPercentTick } from "./format";

const PANEL = { left: 62, right: 442, top: 14, bottom: 284 };
const WIDTH = 460;
const MAX_MARKER_COUNT = 24;

/** Each arm's error rate on the cases that it answers, when it abstains on the least confident ones. */
export function RiskCoveragePlot({ arms }: { arms: { name: string; riskCoverage: RiskCoverage }[] }) {
  const maxRisk = Math.max(0.05, ...arms.flatMap(({ riskCoverage }) => riskCoverage.points.map(([, risk]) => risk)));
  const x = scaleLinear([PANEL.left, PANEL.right]);
  const y = scaleLinear([0, maxRisk], [PANEL.bottom, PANEL.top]).nice(5);
  const entries = arms.map(({ name, riskCoverage }, series) => ({
    series,
    text: riskCoverage.points.length > 1 ? `${name}, area ${formatNumber(riskCoverage.area)}` : name,
    isPoint: riskCoverage.points.length < 2,
  }));
  const { legend, bottom } = createLegend(entries, 18, PANEL.bottom + 48, WIDTH - 26);
  return (
    <Svg width={WIDTH} height={bottom} label={`Risk-coverage curves. ${entries.map(({ text }) => text).join("; ")}`}>
      <XAxis
        scale={x}
        ticks={x.ticks(5)}
        across={y.range()}
        label="Coverage: cases answered, %"
        format={formatPercentTick}
      />
      <YAxis
        scale={y}
        ticks={y.ticks(5)}
        across={x.range()}
        label="Risk: errors among cases answered, %"
        format={formatPercentTick}
      />
      {arms.map(({ riskCoverage }, series) => {
        const points = riskCoverage.points.map(([coverage, risk]): Point => [x(coverage), y(risk)]);
        const stride = Math.ceil(points.length / MAX_MARKER_COUNT);
        const markers = points.filter((_, index) => (points.length - 1 - index) % stride === 0);
        return (
          <g>
            <Stroke series={series} d={createPath(points)} />
            {markers.map(([markerX, markerY]) => (
              <Marker series={series} x={markerX} y={markerY} size={24} />
            ))}
          </g>
        );
      })}
      {legend}
    </Svg>
  );
}
