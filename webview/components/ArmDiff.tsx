import { diffWordsWithSpace } from "diff";
import { useMemo } from "preact/hooks";
import type { Arm, ArmStage } from "../../src/core/run";

/** Of the text between two changes, only the lines that hold a change are shown. */
function shortenUnchanged(text: string, first: boolean, last: boolean): string {
  const lines = text.split("\n");
  if (lines.length < 4) return text;
  return [...(first ? [] : lines.slice(0, 1)), "⋯", ...(last ? [] : lines.slice(-1))].join("\n");
}

export function TextDiff({ before, after }: { before: string; after: string }) {
  const parts = useMemo(() => diffWordsWithSpace(before, after, { timeout: 200 }), [before, after]);
  const replaced = [
    { value: before, removed: true, added: false },
    { value: after, removed: false, added: true },
  ];
  return (
    <pre class="diff">
      {(parts ?? replaced).map(({ value, added, removed }, index, all) =>
        added ? (
          <ins>{value}</ins>
        ) : removed ? (
          <del>{value}</del>
        ) : (
          shortenUnchanged(value, index === 0, index === all.length - 1)
        ),
      )}
    </pre>
  );
}

/** What differs between two arms: models, and pipelines and prompts word by word. */
export function ArmDiff({ before, after }: { before: Arm; after: Arm }) {
  const renderName = (label: string, oldName = "none", newName = "none") => (
    <p>
      {label}: <del>{oldName}</del> <ins>{newName}</ins>
    </p>
  );
  const renderText = (name: string, oldText = "", newText: string) =>
    oldText !== newText && (
      <>
        <p class="muted">{name}</p>
        <TextDiff before={oldText} after={newText} />
      </>
    );
  const renderStage = ({ stage, prompt, text, model }: ArmStage) => {
    const old = before.stages.find((other) => other.stage === stage);
    return [
      old && old.model.digest !== model.digest && renderName(`${stage} model`, old.model.name, model.name),
      old && renderText(`${prompt}.prompt`, old.text, text),
    ];
  };
  return [
    before.pipeline.name === after.pipeline.name
      ? renderText(`${after.pipeline.name}.pipeline.yaml`, before.pipeline.text, after.pipeline.text)
      : renderName("method", before.pipeline.name, after.pipeline.name),
    before.specialist?.id !== after.specialist?.id &&
      renderName("specialist", before.specialist?.name, after.specialist?.name),
    after.stages.map(renderStage),
  ];
}
