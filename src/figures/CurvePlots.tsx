import { scaleLinear } from "d3-scale";
import { type CurveFactory, curveStepBefore } from "d3-shape";
import type { ArmAnalysis, Interval, Point } from "../core/analysis";
import { createLegend, createPath, Marker, round, Rule, Stroke, Svg, XAxis, YAxis } from "./drawing";
import { formatNumber } from "./format";

const WIDTH = 420;
const PANEL = { left: 62, top: 14, size: 330 };
const TICKS = [0, 0.2, 0.4, 0.6, 0.8, 1];
/** A curve with more points than this has a marker on every k-th point only. */
const MAX_MARKER_COUNT = 24;

interface UnitPlotProps {
  label: string;
  xLabel: string;
  yLabel: string;
  /** The y values of the guide line at x = 0 and x = 1. The default is the diagonal. */
  guide?: [number, number];
  curve?: CurveFactory;
  /** `index` is the arm's, which decides its colour in every plot. */
  series: { index: number; text: string; points: Point[]; sizes?: number[] }[];
  /** Single points with an interval in each direction. */
  estimates?: { index: number; text: string; point: Point; xInterval: Interval; yInterval: Interval }[];
}

/** Curves in the unit square, one for each arm. */
function UnitPlot({ label, xLabel, yLabel, guide = [0, 1], curve, series, estimates = [] }: UnitPlotProps) {
  const x = scaleLinear([PANEL.left, PANEL.left + PANEL.size]);
  const y = scaleLinear([PANEL.top + PANEL.size, PANEL.top]);
  const project = ([xValue, yValue]: Point): Point => [x(xValue), y(yValue)];
  const entries = [...series, ...estimates].map((entry) => ({
    series: entry.index,
    text: entry.text,
    isPoint: "point" in entry,
  }));
  const { legend, bottom } = createLegend(entries, 18, PANEL.top + PANEL.size + 48, WIDTH - 26);
  const format = (tick: number) => tick.toFixed(1);
  return (
    <Svg width={WIDTH} height={bottom} label={`${label}. ${entries.map(({ text }) => text).join("; ")}`}>
      <XAxis scale={x} ticks={TICKS} across={y.range()} label={xLabel} format={format} />
      <YAxis scale={y} ticks={TICKS} across={x.range()} label={yLabel} format={format} />
      <Rule kind="guide" from={project([0, guide[0]])} to={project([1, guide[1]])} />
      {series.map(({ index, points, sizes }) => (
        <g>
          <Stroke series={index} d={createPath(points.map(project), curve)} />
          {points.map(
            ([xValue, yValue], pointIndex) =>
              pointIndex % Math.ceil(points.length / MAX_MARKER_COUNT) === 0 && (
                <Marker series={index} x={x(xValue)} y={y(yValue)} size={sizes?.[pointIndex] ?? 20} />
              ),
          )}
        </g>
      ))}
      {estimates.map(({ index, point, xInterval, yInterval }) => {
        const [pointX, pointY] = project(point);
        const horizontal = `M${xInterval.map((bound) => round(x(bound))).join(`,${round(pointY)}H`)}`;
        const vertical = `M${round(pointX)},${yInterval.map((bound) => round(y(bound))).join("V")}`;
        return (
          <g>
            <g opacity="0.6">
              <Stroke series={index} d={horizontal + vertical} solid />
            </g>
            <Marker series={index} x={pointX} y={pointY} size={80} />
          </g>
        );
      })}
      {legend}
    </Svg>
  );
}

type RankedArm = Pick<ArmAnalysis, "name" | "auc" | "ap" | "perClass">;

/** With more than two classes an arm's AUC and AP are macro averages, which are not the areas under these curves. */
function formatLegendEntry(arm: RankedArm, metric: "auc" | "ap"): string {
  return arm.perClass.length > 0 ? arm.name : `${arm.name}, ${metric.toUpperCase()} ${formatNumber(arm[metric])}`;
}

/** The arms that have the curve `key`. */
const listCurveArms = (arms: ArmAnalysis[], key: "roc" | "precisionRecall" | "calibration") =>
  arms.flatMap((arm, index) => (arm.curves[key].length > 0 ? { ...arm, index } : []));

/** A reader is drawn as a point. */
export function RocPlot({ arms }: { arms: ArmAnalysis[] }) {
  const series = listCurveArms(arms, "roc").map((arm) => ({
    index: arm.index,
    text: formatLegendEntry(arm, "auc"),
    points: arm.curves.roc,
  }));
  const estimates = arms.flatMap(({ name, source, sensitivity, specificity }, index) => {
    if (source !== "decisions" || !sensitivity || !specificity) return [];
    return {
      index,
      text: `${name}, sensitivity ${formatNumber(sensitivity.value)}, specificity ${formatNumber(specificity.value)}`,
      point: [1 - specificity.value, sensitivity.value] as Point,
      xInterval: [1 - specificity.interval[1], 1 - specificity.interval[0]] as Interval,
      yInterval: sensitivity.interval,
    };
  });
  return (
    <UnitPlot label="ROC curves" xLabel="1 − specificity" yLabel="Sensitivity" series={series} estimates={estimates} />
  );
}

export function PrecisionRecallPlot({ arms }: { arms: ArmAnalysis[] }) {
  const chance = arms.find(({ curves }) => curves.prevalence !== null)?.curves.prevalence ?? 0;
  const series = listCurveArms(arms, "precisionRecall").map((arm) => {
    const points = arm.curves.precisionRecall;
    const start = points.slice(0, 1).map(([, precision]): Point => [0, precision]);
    return { index: arm.index, text: formatLegendEntry(arm, "ap"), points: [...start, ...points] };
  });
  const labels = { label: "Precision-recall curves", xLabel: "Recall", yLabel: "Precision" };
  return <UnitPlot {...labels} guide={[chance, chance]} curve={curveStepBefore} series={series} />;
}

export function CalibrationPlot({ arms }: { arms: ArmAnalysis[] }) {
  const maxCaseCount = Math.max(...arms.flatMap(({ curves }) => curves.calibration.map(({ cases }) => cases)));
  const series = listCurveArms(arms, "calibration").map(({ index, name, curves: { calibration } }) => ({
    index,
    text: name,
    points: calibration.map(({ score, observed }): Point => [score, observed]),
    sizes: calibration.map(({ cases }) => 12 + (110 * cases) / maxCaseCount),
  }));
  const labels = {
    label: "Calibration",
    xLabel: arms.every(({ source }) => source === "model") ? "Mean share of votes" : "Mean score",
    yLabel: "Share of cases in that class",
  };
  return <UnitPlot {...labels} series={series} />;
}
