import type { QuestionAnalysis } from "../../core/question-analysis";
import { Bar, LINE_HEIGHT, Lines, round, Svg, wrap } from "../drawing";
import { formatNumber } from "../format";

const WIDTHS = { name: 150, cell: 44, minimum: 420 };
/** Keeps each cell's number legible in every theme. */
const MAX_OPACITY = 0.55;

/** The right half of the paper's Figure 6: for each arm with experts, a grid of organs by experts. */
export function ExpertsPlot({ analysis: { arms, organs } }: { analysis: QuestionAnalysis }) {
  const grids = arms
    .map(({ name, organs: scores }) => ({
      name,
      rows: scores.flatMap(({ experts }, index) => (experts ? { organ: organs[index]!, experts } : [])),
    }))
    .filter(({ rows }) => rows.length > 0);
  const expertCount = Math.max(...grids.map(({ rows }) => rows[0]!.experts.length));
  const width = Math.max(WIDTHS.minimum, WIDTHS.name + WIDTHS.cell * expertCount + 10);
  const label = `Expert weights by organ, for ${grids.map(({ name }) => name).join("; ")}`;
  let bottom = 0;
  const elements = grids.map(({ name, rows }) => {
    const title = wrap(name, width - 60);
    const titleY = bottom + 22;
    const headY = titleY + title.length * LINE_HEIGHT + 2;
    const maxWeight = Math.max(...rows.flatMap(({ experts }) => experts)) || 1;
    const getCellX = (expert: number) => WIDTHS.name + (expert + 0.5) * WIDTHS.cell - 1;
    bottom = headY + 6;
    return (
      <g>
        <Lines x={10} y={titleY} lines={title} weight="bold" />
        <Lines x={WIDTHS.name - 8} y={headY} lines={["Expert"]} anchor="end" />
        {rows[0]!.experts.map((_, expert) => (
          <Lines x={getCellX(expert)} y={headY} lines={[String(expert)]} anchor="middle" />
        ))}
        {rows.map(({ organ, experts }) => {
          const lines = wrap(organ, WIDTHS.name - 20);
          const top = bottom;
          const height = lines.length * LINE_HEIGHT + 11;
          const textY = top + height / 2 + 3;
          bottom += height;
          return (
            <g>
              <Lines x={10} y={top + 16} lines={lines} />
              {experts.map((weight, expert) => (
                <g>
                  <g opacity={round((MAX_OPACITY * weight) / maxWeight)}>
                    <Bar
                      series={0}
                      x={WIDTHS.name + expert * WIDTHS.cell}
                      y={top}
                      width={WIDTHS.cell - 2}
                      height={height - 2}
                    />
                  </g>
                  <Lines x={getCellX(expert)} y={textY} lines={[formatNumber(weight, 2)]} anchor="middle" />
                </g>
              ))}
            </g>
          );
        })}
      </g>
    );
  });
  return (
    <Svg width={width} height={bottom + 10} label={label}>
      {elements}
    </Svg>
  );
}
