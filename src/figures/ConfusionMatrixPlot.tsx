import type { ConfusionMatrix } from "../core/analysis";
import { formatCount, formatInteger } from "../core/format";
import { Selectable } from "./Selectable";
import { Bar, getFirstBaseline, LINE_HEIGHT, Lines, round, Svg, wrap } from "./drawing";
import { formatNumber } from "./format";

const GRID_LEFT = 140;
const CELL = { width: 92, minHeight: 56 };
/** Keeps each cell's text legible in every theme. */
const OPACITY = { minimum: 0.05, maximum: 0.55 };

interface ConfusionMatrixPlotProps {
  classes: string[];
  confusion: ConfusionMatrix;
  onSelect?: (trueClass: number, predictedClass: number) => void;
}

/** Each cell has its count and its percentage of the row, by which it is shaded. */
export function ConfusionMatrixPlot({ classes, confusion, onSelect }: ConfusionMatrixPlotProps) {
  const labels = classes.map((name) => wrap(name, CELL.width - 2));
  const labelHeight = Math.max(...labels.map(({ length }) => length)) * LINE_HEIGHT;
  const cellHeight = Math.max(CELL.minHeight, labelHeight + 8);
  const gridTop = 32 + labelHeight;
  const gridWidth = classes.length * CELL.width;
  const gridHeight = classes.length * cellHeight;
  const getColumnX = (column: number) => GRID_LEFT + (column + 0.5) * CELL.width;
  const describeCell = (row: number, column: number) =>
    `${classes[row]} predicted as ${classes[column]}: ${formatCount(confusion[row]![column]!, "case")}`;

  function drawCell(row: number, column: number) {
    const count = confusion[row]![column]!;
    const rowTotal = confusion[row]!.reduce((total, cell) => total + cell);
    const share = count / Math.max(1, rowTotal);
    const x = getColumnX(column);
    const y = gridTop + (row + 0.5) * cellHeight;
    const bounds = {
      x: x - CELL.width / 2 + 1,
      y: y - cellHeight / 2 + 1,
      width: CELL.width - 2,
      height: cellHeight - 2,
    };
    return (
      <Selectable
        label={describeCell(row, column)}
        bounds={bounds}
        onSelect={onSelect && (() => onSelect(row, column))}
      >
        <g opacity={round(OPACITY.minimum + (OPACITY.maximum - OPACITY.minimum) * share)}>
          <Bar series={0} {...bounds} />
        </g>
        <Lines x={x} y={y - 3} lines={[formatInteger(count)]} anchor="middle" weight="bold" />
        {rowTotal > 0 && <Lines x={x} y={y + 12} lines={[`${formatNumber(share * 100, 1)}%`]} anchor="middle" />}
      </Selectable>
    );
  }

  const summary = classes.flatMap((_, row) => classes.map((_, column) => describeCell(row, column))).join("; ");
  return (
    <Svg
      width={GRID_LEFT + gridWidth + 12}
      height={gridTop + gridHeight + 12}
      label={`Confusion matrix. ${summary}`}
      isInteractive={onSelect !== undefined}
    >
      <Lines x={GRID_LEFT + gridWidth / 2} y={18} lines={["Predicted (% of row)"]} anchor="middle" weight="bold" />
      <g transform={`translate(20,${gridTop + gridHeight / 2}) rotate(-90)`}>
        <Lines x={0} y={0} lines={["Reference standard"]} anchor="middle" weight="bold" />
      </g>
      {labels.map((lines, index) => (
        <g>
          <Lines
            x={getColumnX(index)}
            y={gridTop - 7 - (lines.length - 1) * LINE_HEIGHT}
            lines={lines}
            anchor="middle"
          />
          <Lines
            x={GRID_LEFT - 8}
            y={getFirstBaseline(gridTop + (index + 0.5) * cellHeight, lines.length)}
            lines={lines}
            anchor="end"
          />
          {classes.map((_, column) => drawCell(index, column))}
        </g>
      ))}
    </Svg>
  );
}
