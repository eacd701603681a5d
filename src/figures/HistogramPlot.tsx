import { scaleLinear } from "d3-scale";
import type { Analysis } from "../core/analysis";
import { Bar, LINE_HEIGHT, Lines, Svg, wrap, XAxis, YAxis } from "./drawing";
import { getDiseaseName } from "./format";

const MAX_COLUMN_COUNT = 3;
const PANEL = { left: 46, width: 200, gap: 50, stripHeight: 46 };

/** For each arm, one strip of bars for each true class. All strips of a class have one scale. */
export function HistogramPlot(props: Pick<Analysis, "arms" | "classes" | "positive">) {
  const { classes, positive } = props;
  const arms = props.arms.filter(({ source, curves }) => source !== "decisions" && curves.histogram.length > 0);
  const columnCount = arms.length === 4 ? 2 : Math.min(MAX_COLUMN_COUNT, arms.length);
  const xLabel = `${arms.every(({ source }) => source === "model") ? "Share of votes" : "Score"} for ${getDiseaseName({ classes, positive }) ?? "the true class"}`;
  const titles = arms.map(({ name }) => wrap(name, PANEL.width));
  const titleHeight = Math.max(...titles.map(({ length }) => length)) * LINE_HEIGHT + 4;
  let stripsHeight = 0;
  const strips = classes.map((name, c) => {
    const lines = wrap(`True class: ${name}`, PANEL.width);
    stripsHeight += lines.length * LINE_HEIGHT + 12 + PANEL.stripHeight;
    const maxCount = Math.max(1, ...arms.flatMap(({ curves }) => curves.histogram[c]!));
    return { lines, maxCount, base: stripsHeight };
  });
  const rowHeight = titleHeight + stripsHeight + 38 + wrap(xLabel, PANEL.width + 40).length * LINE_HEIGHT;
  const width = PANEL.left + columnCount * (PANEL.width + PANEL.gap) - PANEL.gap + 20;
  const height = Math.ceil(arms.length / columnCount) * rowHeight + 4;
  return (
    <Svg width={width} height={height} label={`Histograms by true class. ${xLabel}.`}>
      {arms.map(({ curves: { histogram } }, arm) => {
        const left = PANEL.left + (arm % columnCount) * (PANEL.width + PANEL.gap);
        const top = 4 + Math.floor(arm / columnCount) * rowHeight;
        const steps = histogram[0]!.length - 1;
        const x = scaleLinear([-0.5 / steps, 1 + 0.5 / steps], [left, left + PANEL.width]);
        const titleY = top + titleHeight + 10 - titles[arm]!.length * LINE_HEIGHT;
        const barWidth = (0.85 * PANEL.width) / (steps + 1);
        return (
          <g>
            <Lines x={left} y={titleY} lines={titles[arm]!} weight="bold" />
            {strips.map(({ lines, maxCount, base }, c) => {
              const baseY = top + titleHeight + base;
              const y = scaleLinear([0, maxCount], [baseY, baseY - PANEL.stripHeight]);
              const xAxis = c === classes.length - 1 ? { ticks: [0, 0.5, 1], label: xLabel } : { ticks: [] };
              const labelY = y(maxCount) - 5 - (lines.length - 1) * LINE_HEIGHT;
              return (
                <g>
                  <Lines x={left + 4} y={labelY} lines={lines} />
                  <YAxis scale={y} ticks={[0, maxCount]} across={x.range()} />
                  {histogram[c]!.map((count, step) => {
                    const box = { x: x(step / steps) - barWidth / 2, y: y(count), height: baseY - y(count) };
                    return count > 0 && <Bar series={Number(c === positive)} width={barWidth} {...box} />;
                  })}
                  <XAxis
                    scale={x}

                    across={[baseY, baseY]}
                    {...xAxis}
                  />
                </g>
              );
            })}
          </g>
        );
      })}
    </Svg>
  );
}
