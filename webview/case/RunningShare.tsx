import { scaleLinear } from "d3-scale";
import { area, line } from "d3-shape";
import { formatPercent } from "../../src/core/format";
import type { Vote } from "../../src/core/read";
import { computeRunningShare, getVoteName } from "../../src/core/summary";
import type { ReadsProps } from "./Histogram";

const WIDTH = 320;
const HEIGHT = 112;

type Point = ReturnType<typeof computeRunningShare>[number];

/** The share after each further read, in the reads' order, with its interval. */
export function RunningShare({ task, reads, before, getColor, target }: ReadsProps & { target: Vote }) {
  const now = computeRunningShare(reads, target);
  const then = computeRunningShare(before ?? [], target);
  const maxReads = Math.max(2, reads.length, before?.length ?? 0);
  const x = scaleLinear([1, maxReads], [38, WIDTH - 10]);
  const y = scaleLinear([0, 1], [HEIGHT - 30, 7]);
  const path = line<Point>(
    ({ n }) => x(n),
    ({ share }) => y(share),
  );
  const band = area<Point>(
    ({ n }) => x(n),
    ({ interval }) => y(interval[0]),
    ({ interval }) => y(interval[1]),
  );
  const ticks = [...new Set([1, ...[0.25, 0.5, 0.75, 1].map((part) => Math.max(1, Math.round(part * maxReads)))])];
  const tickLabels = now
    .filter(({ n }, index) => ticks.includes(n) || index === now.length - 1)
    .map(({ n, share }) => `${formatPercent(share)} at ${n}`);
  const last = now.at(-1);
  return (
    <svg
      class={`sr-plot running ${getColor(target)}`}
      viewBox={`0 0 ${WIDTH} ${HEIGHT}`}
      role="img"
      aria-label={`Share for ${getVoteName(task, target)} against N: ${tickLabels.join(", ")}`}
    >
      {[0, 0.5, 1].map((share) => (
        <>
          <line class="sr-grid" x1={x(1)} x2={x(maxReads)} y1={y(share)} y2={y(share)} />
          <text x={x(1) - 6} y={y(share) + 3.5} text-anchor="end">
            {formatPercent(share)}
          </text>
        </>
      ))}
      {ticks.map((n) => (
        <text x={x(n)} y={y(0) + 13} text-anchor="middle">
          {n}
        </text>
      ))}
      <text x={(x(1) + x(maxReads)) / 2} y={HEIGHT - 3} text-anchor="middle">
        share after N reads{before ? " (dashed: before)" : ""}
      </text>
      <path class="sr-fill" fill-opacity="0.16" d={band(now) ?? ""} />
      <path class="sr-guide" fill="none" stroke-dasharray="4 3" d={path(then) ?? ""} />
      <path class="sr-stroke" fill="none" stroke-width="2" stroke-linejoin="round" d={path(now) ?? ""} />
      {last && <circle class="sr-fill" cx={x(last.n)} cy={y(last.share)} r="3" />}
    </svg>
  );
}
