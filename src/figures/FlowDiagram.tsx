import { formatInteger } from "../core/format";
import { LINE_HEIGHT, Lines, Rule, Svg, wrap } from "./drawing";

const STAGE_BOX = { left: 10, width: 260 };
const EXCLUSION_BOX = { left: 200, width: 330 };
const AXIS_X = STAGE_BOX.left + STAGE_BOX.width / 2;
const PADDING = 9;
const GAP = 16;

interface CountedItem {
  label: string;
  count: number;
}

export interface FlowStage extends CountedItem {
  /** A breakdown of `count`, such as by class or split. */
  details?: CountedItem[];
  /** What was excluded between this stage and the next, by reason. */
  exclusions?: CountedItem[];
}

const formatItem = ({ label, count }: CountedItem) => `${label} (n\u00a0=\u00a0${formatInteger(count)})`;

function drawBox({ left, width }: typeof STAGE_BOX, top: number, title: CountedItem, details: CountedItem[]) {
  const titleLines = wrap(formatItem(title), width - 2 * PADDING);
  let baseline = top + PADDING + 11 + titleLines.length * LINE_HEIGHT;
  const detailElements = details.map((detail) => {
    const lines = wrap(formatItem(detail), width - 2 * PADDING - 10);
    const y = baseline;
    baseline += lines.length * LINE_HEIGHT;
    return (
      <g>
        <Lines x={left + PADDING} y={y} lines={["•"]} />
        <Lines x={left + PADDING + 10} y={y} lines={lines} />
      </g>
    );
  });
  const height = baseline - 11 + PADDING - top;
  const element = (
    <g>
      <rect class="sr-axis" x={left} y={top} width={width} height={height} fill="none" stroke="#222222" />
      <Lines x={left + PADDING} y={top + PADDING + 11} lines={titleLines} weight="bold" />
      {detailElements}
    </g>
  );
  return { element, bottom: top + height };
}

/** The cases included at each of `stages` and excluded between them, as STARD and CLAIM ask. */
export function FlowDiagram({ stages }: { stages: FlowStage[] }) {
  let top = 10;
  const elements = stages.map((stage, index) => {
    const box = drawBox(STAGE_BOX, top, stage, stage.details ?? []);
    top = box.bottom;
    if (index === stages.length - 1) return box.element;
    const exclusions = stage.exclusions?.filter(({ count }) => count > 0) ?? [];
    const count = exclusions.reduce((total, exclusion) => total + exclusion.count, 0);
    const excluded =
      count > 0 ? drawBox(EXCLUSION_BOX, box.bottom + GAP, { label: "Excluded", count }, exclusions) : null;
    top = (excluded?.bottom ?? box.bottom + GAP) + GAP;
    const branchY = (box.bottom + top) / 2;
    return (
      <g>
        {box.element}
        <Rule kind="axis" from={[AXIS_X, box.bottom]} to={[AXIS_X, top - 8]} />
        <path d={`M${AXIS_X},${top}l-4,-8h8z`} />
        {excluded && (
          <g>
            <Rule kind="axis" from={[AXIS_X, branchY]} to={[EXCLUSION_BOX.left - 8, branchY]} />
            <path d={`M${EXCLUSION_BOX.left},${branchY}l-8,-4v8z`} />
            {excluded.element}
          </g>
        )}
      </g>
    );
  });
  const label = `Flow of cases. ${stages.map(formatItem).join("; ")}`;
  return (
    <Svg width={EXCLUSION_BOX.left + EXCLUSION_BOX.width + 10} height={top + 10} label={label}>
      {elements}
    </Svg>
  );
}
