import { render } from "preact-render-to-string";
import {
  findGatherIndex,
  getChoices,
  getStageId,
  isGathered,
  listReferences,
  type Pipeline,
  type Stage,
} from "../core/pipeline";

const BOX = { width: 300, height: 58, gap: 26 };
const EDGE_SPACING = 26;

const STYLE = `svg { font: 13px var(--vscode-font-family); fill: var(--vscode-foreground); margin: 16px 0; max-width: 100% }
rect { fill: var(--vscode-editorWidget-background); stroke: var(--vscode-charts-lines) }
.prediction { stroke: var(--vscode-charts-blue); stroke-width: 2 } .conditional { stroke-dasharray: 5 3 }
.edge { fill: none; stroke: var(--vscode-charts-blue); stroke-width: 1.5 } marker { fill: var(--vscode-charts-blue) }
.id { font-weight: 600 } .detail { fill: var(--vscode-descriptionForeground); font-size: 12px }`;

function describeStage(stage: Stage, isRepeated: boolean): string {
  const { output, when, forEach, optional } = stage;
  const result = typeof output === "string" ? output : (getChoices(stage)?.join(" or ") ?? "JSON");
  return [
    `gives ${result}`,
    isRepeated && "N times",
    forEach && `for each ${forEach}`,
    when && `if ${when.stage} is ${when.equals}`,
    optional && "optional",
  ]
    .filter(Boolean)
    .join(" · ");
}

/** The stages from top to bottom, with an arrow for each input. */
function PipelineDiagram({ name, stages }: Pipeline) {
  const getTop = (index: number) => 2 + index * (BOX.height + BOX.gap);
  const edges = stages.flatMap(({ inputs }, to) =>
    Object.entries(inputs).flatMap(([variable, input]) =>
      listReferences(input).map((reference) => ({
        from: stages.findIndex(({ id }) => id === getStageId(reference)),
        to,
        label: isGathered(input) ? `all N as ${variable}` : variable,
      })),
    ),
  );
  const longEdges = edges.filter(
    (edge) => edge.to > edge.from + 1 || edges.find(({ from, to }) => from === edge.from && to === edge.to) !== edge,
  );
  const width = Math.max(BOX.width, ...stages.map((stage) => 20 + 6.6 * describeStage(stage, true).length));
  return (
    <svg
      width={width + 40 + EDGE_SPACING * longEdges.length}
      viewBox={`0 0 ${width + 40 + EDGE_SPACING * longEdges.length} ${getTop(stages.length)}`}
      role="img"
      aria-label={`The stages of ${name}`}
    >
      <marker id="arrow" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="6" markerHeight="6" orient="auto">
        <path d="M0 0L8 4L0 8z" />
      </marker>
      {stages.map((stage, index) => (
        <g transform={`translate(2 ${getTop(index)})`}>
          <rect
            width={width}
            height={BOX.height}
            rx="4"
            class={`${stage.output === "prediction" ? "prediction" : ""} ${(stage.when ?? stage.optional) ? "conditional" : ""}`}
          />
          <text x="10" y="23">
            <tspan class="id">{stage.id}</tspan> ·{" "}
            {stage.prompt ? `${stage.prompt}.prompt` : `specialist ${stage.specialist}`}
          </text>
          <text x="10" y="43" class="detail">
            {describeStage(stage, index < findGatherIndex(stages))}
          </text>
        </g>
      ))}
      {edges.map((edge) => {
        const { from, to, label } = edge;
        const rank = longEdges.indexOf(edge);
        const x = width + 2 + EDGE_SPACING * (rank + 1);
        const endY = getTop(to) + 12 + ((8 * rank) % 36);
        const path =
          rank < 0
            ? `M40 ${getTop(from) + BOX.height}V${getTop(to)}`
            : `M${width + 2} ${getTop(from) + 50}H${x}V${endY}H${width + 2}`;
        return (
          <>
            <path class="edge" d={path} marker-end="url(#arrow)" />
            <text
              class="detail"
              transform={
                rank < 0 ? `translate(50 ${getTop(to) - 9})` : `translate(${x + 4} ${getTop(from) + 54}) rotate(90)`
              }
            >
              {label}
            </text>
          </>
        );
      })}
    </svg>
  );
}

/** A page for a webview with no script: the diagram, or else the file's `problems`. */
export function renderPipelinePage(pipeline: Pipeline | undefined, problems: string[]): string {
  return `<!doctype html>${render(
    <html lang="en">
      <head>
        <meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'" />
        <style>{STYLE}</style>
      </head>
      <body>
        {[pipeline?.description, ...problems].map((text) => text && <p>{text}</p>)}
        {pipeline && <PipelineDiagram {...pipeline} />}
      </body>
    </html>,
  )}`;
}
