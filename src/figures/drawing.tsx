// Presentation attributes give a plot its printed look, so that it stands alone as an SVG file.
// In a page, media/figures.css overrides them through the classes with the editor's theme.
import { type ScaleContinuousNumeric, scaleLinear } from "d3-scale";
import { type CurveFactory, curveLinear, line, symbol, symbolsFill } from "d3-shape";
import { createContext, type ComponentChildren } from "preact";
import { useContext } from "preact/hooks";
import type { Interval, Point } from "../core/analysis";
import { sanitizeText } from "./format";

export type Scale = ScaleContinuousNumeric<number, number>;

const FOREGROUND = "#222222";
/** Okabe and Ito's palette, which readers with colour blindness can tell apart. */
const COLORS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#555555"];
const DASHES = [undefined, "7 3", "2 2.5", "9 3 2 3", "4 4", "13 3", "2 2 2 6"];
export const LINE_HEIGHT = 15;
/** An upper estimate of the mean character width of a 12 px sans-serif font. Text cannot be measured without a DOM. */
const CHARACTER_WIDTH = 6.7;

export const round = (value: number) => Math.round(value * 100) / 100;

/** A linear scale that contains `values` with a margin, within [0, `maximum`]. */
export function fitScale(values: number[], range: number[], maximum = 1): Scale {
  const domain = [Math.max(0, Math.min(...values) - 0.01), Math.min(maximum, Math.max(...values) + 0.01)];
  return scaleLinear(values.length > 0 ? domain : [0, 1], range);
}

/** The baseline of the first of `lineCount` lines that are centred vertically on `y`. */
export const getFirstBaseline = (y: number, lineCount: number) => y + 4 - ((lineCount - 1) * LINE_HEIGHT) / 2;

export const createPath = (points: Point[], curve: CurveFactory = curveLinear) => line().curve(curve).digits(2)(points);

/** Paragraphs to draw below a plot that is saved as a file of its own. */
export const PlotFooter = createContext<readonly string[]>([]);
const FOOTER_MARGIN = 10;

interface SvgProps {
  width: number;
  height: number;
  label: string;
  /** Whether the plot contains buttons, which the role "img" would hide from assistive technology. */
  isInteractive?: boolean;
  children: ComponentChildren;
}

export function Svg(props: SvgProps) {
  const { width, label, children } = props;
  const footer = useContext(PlotFooter);
  const footerLines = footer.flatMap((text) => wrap(text, width - 2 * FOOTER_MARGIN));
  const height = props.height + (footerLines.length > 0 ? footerLines.length * LINE_HEIGHT + FOOTER_MARGIN : 0);
  return (
    <svg
      xmlns="http://www.w3.org/2000/svg"
      class="sr-plot"
      viewBox={`0 0 ${width} ${height}`}
      width={width}
      height={height}
      role={props.isInteractive ? "group" : "img"}
      font-family="Helvetica, Arial, sans-serif"
      font-size="12"
      fill={FOREGROUND}
    >
      <title>{sanitizeText(label)}</title>
      <rect class="sr-paper" width={width} height={height} fill="#ffffff" />
      {children}
      {footerLines.length > 0 && (
        <g fill="#555555">
          <desc>{footer.map(sanitizeText).join(" ")}</desc>
          <Lines x={FOOTER_MARGIN} y={props.height + LINE_HEIGHT} lines={footerLines} />
        </g>
      )}
    </svg>
  );
}

/** Breaks text into lines that fit `width`, at spaces and hyphens where it can, and not inside "(N = 4)". */
export function wrap(text: string, width: number): string[] {
  const maxLength = Math.floor(width / CHARACTER_WIDTH);
  const linePattern = new RegExp(
    `\\S.{0,${maxLength - 1}}(?:$|(?<!\\(N|\\(N =)(?= )|(?<=[-_/]))|\\S.{0,${maxLength - 1}}`,
    "gu",
  );
  return sanitizeText(text).match(linePattern) ?? [""];
}

interface LinesProps {
  x: number;
  y: number;
  lines: string[];
  anchor?: "start" | "middle" | "end";
  weight?: "bold";
}

export function Lines({ x, y, lines, anchor, weight }: LinesProps) {
  return (
    <g text-anchor={anchor} font-weight={weight}>
      {lines.map((line, row) => (
        <text x={round(x)} y={round(y + row * LINE_HEIGHT)}>
          {line}
        </text>
      ))}
    </g>
  );
}

const RULES = {
  axis: { stroke: FOREGROUND },
  grid: { stroke: "#e6e6e6" },
  guide: { stroke: "#888888", "stroke-dasharray": "3 3" },
  level: { stroke: FOREGROUND, "stroke-dasharray": "10 3" },
};

export function Rule({ kind, from, to }: { kind: keyof typeof RULES; from: number[]; to: number[] }) {
  return <path class={`sr-${kind}`} d={`M${from.map(round).join()}L${to.map(round).join()}`} {...RULES[kind]} />;
}

interface AxisProps {
  scale: Scale;
  ticks: number[];
  /** The axis lies at the first of these, and its grid lines run to the second. */
  across: number[];
  label?: string;
  format?: (tick: number) => string;
}

export function XAxis({ scale, ticks, across: [base = 0, gridEnd = 0], label, format = String }: AxisProps) {
  const [left = 0, right = 0] = scale.range();
  return (
    <g text-anchor="middle">
      {ticks.map((tick) => (
        <>
          <Rule kind="grid" from={[scale(tick), base]} to={[scale(tick), gridEnd]} />
          <Rule kind="axis" from={[scale(tick), base]} to={[scale(tick), base + 4]} />
          <Lines x={scale(tick)} y={base + 17} lines={[format(tick)]} />
        </>
      ))}
      <Rule kind="axis" from={[left, base]} to={[right, base]} />
      {label && <Lines x={(left + right) / 2} y={base + 35} lines={wrap(label, right - left + 40)} />}
    </g>
  );
}

export function YAxis({ scale, ticks, across: [base = 0, gridEnd = 0], label, format = String }: AxisProps) {
  const [bottom = 0, top = 0] = scale.range();
  return (
    <g text-anchor="end">
      {ticks.map((tick) => (
        <>
          <Rule kind="grid" from={[base, scale(tick)]} to={[gridEnd, scale(tick)]} />
          <Rule kind="axis" from={[base - 4, scale(tick)]} to={[base, scale(tick)]} />
          <Lines x={base - 7} y={scale(tick) + 4} lines={[format(tick)]} />
        </>
      ))}
      <Rule kind="axis" from={[base, bottom]} to={[base, top]} />
      {label && (
        <text transform={`translate(${base - 42},${(bottom + top) / 2}) rotate(-90)`} text-anchor="middle">
          {label}
        </text>
      )}
    </g>
  );
}

/** Colours, dashes and markers repeat at different periods, so 42 series all differ. */
function getPaintAttributes(series: number, part: "stroke" | "fill") {
  const colorIndex = series % COLORS.length;
  return { class: `sr-${part} sr-series-${colorIndex}`, [part]: COLORS[colorIndex] };
}

export function Stroke({ series, d, solid }: { series: number; d: string | null; solid?: boolean }) {
  // An empty attribute would be written without its quotes, which XML forbids.
  if (!d) return null;
  const dash = solid ? undefined : DASHES[series % DASHES.length];
  return (
    <path {...getPaintAttributes(series, "stroke")} d={d} fill="none" stroke-width="1.8" stroke-dasharray={dash} />
  );
}

export function Marker({ series, x, y, size = 40 }: { series: number; x: number; y: number; size?: number }) {
  const d = symbol(symbolsFill[series % symbolsFill.length], size)() ?? "";
  return <path {...getPaintAttributes(series, "fill")} d={d} transform={`translate(${round(x)},${round(y)})`} />;
}

/** A horizontal error bar with a marker at `value`. */
export function ErrorBar(props: { series: number; x: Scale; y: number; value: number; interval: Interval }) {
  const { series, x, y, value, interval } = props;
  const [low, high] = interval.map((bound) => round(x(bound)));
  return (
    <>
      <Stroke series={series} d={`M${low},${y - 4}v8m0,-4H${high}m0,-4v8`} solid />
      <Marker series={series} x={x(value)} y={y} size={64} />
    </>
  );
}

export function Bar({ series, x, y, width, height }: Record<"series" | "x" | "y" | "width" | "height", number>) {
  return (
    <rect
      {...getPaintAttributes(series, "fill")}
      x={round(x)}
      y={round(y)}
      width={round(width)}
      height={round(height)}
    />
  );
}

export interface LegendEntry {
  series: number;
  text: string;
  /** For a series that is one point, whose key has no line. */
  isPoint?: boolean;
}

/** One entry under another, each wrapped to `width`. Returns the elements and the y at which it ends. */
export function createLegend(entries: LegendEntry[], x: number, top: number, width: number) {
  let bottom = top;
  const legend = entries.map(({ series, text, isPoint }) => {
    const lines = wrap(text, width - 44);
    const y = bottom + 8;
    bottom += lines.length * LINE_HEIGHT + 3;
    return (
      <>
        {!isPoint && <Stroke series={series} d={`M${x},${y}h36`} />}
        <Marker series={series} x={x + 18} y={y} />
        <Lines x={x + 44} y={y + 4} lines={lines} />
      </>
    );
  });
  return { legend, bottom: bottom + 8 };
}
