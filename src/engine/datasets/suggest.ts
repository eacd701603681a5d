import path from "node:path";
import { Document, isSeq, visit, type YAMLMap } from "yaml";
import type { DataSpec } from "../../core/data";
import { formatError, UserError } from "../../core/errors";
import { formatInteger } from "../../core/format";
import { SplitDirectoriesError } from "./directory";
import { statPath, toPortablePath } from "./files";
import { LabelMappingError } from "./labels";
import { type Suggestion, suggestLayout } from "./layouts";
import { type Dataset, loadDataset, summarizeSkipped } from "./load";
import type { InputTask } from "./source";
import { formatList } from "./text";

/** One line of a comment: up to 100 characters, or one longer word, with its leading space. */
const COMMENT_LINE = / .{1,100}(?= |$)| \S+/g;

function describeData(spec: DataSpec, { cases, skipped, mapping }: Dataset, task: InputTask): Suggestion {
  const counts = task.classes.map((name, index) => {
    const members = cases.filter(({ target }) => (Array.isArray(target) ? target[index] === 1 : target === index));
    return `${formatInteger(members.length)} ${name}`;
  });
  const total = task.kind === "multilabel" ? `${formatInteger(cases.length)} cases, with ` : "";
  const notes = [mapping, `Found: ${total}${formatList(counts)}.`];
  if (skipped.length > 0) notes.push(`Skipped: ${summarizeSkipped(skipped)}.`);
  if (skipped.some(({ reason }) => /^(blank|uncertain) label/.test(reason)))
    notes.push('To give blank or uncertain labels a class, add "blank: CLASS" or "uncertain: CLASS".');
  const keys = spec.table ? "patientColumn or patientPattern" : "patientPattern";
  if (!spec.npz && cases.every(({ groupId }) => groupId === null))
    notes.push(`Patients come from DICOM and from common patterns in paths. To name them yourself, add ${keys}.`);
  return { spec, notes };
}

async function suggestSpec(spec: DataSpec, task: InputTask, directory: string): Promise<Suggestion> {
  try {
    return describeData(spec, await loadDataset(spec, task, directory), task);
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    if (error instanceof LabelMappingError)
      return {
        spec: { ...spec, labels: { ...spec.labels, ...error.draft } },
        notes: [error.message, "Put each class's labels in its brackets."],
      };
    const test = error instanceof SplitDirectoriesError && error.parts.find((part) => /(^|\/)test[^/]*$/i.test(part));
    if (test) return suggestSpec({ folder: path.posix.join(spec.folder!, test) }, task, directory);
    return { spec, notes: [formatError(error)] };
  }
}

/**
 * The `data:` block for a study file in `directory` that evaluates a directory, table or archive. Where the data leaves a
 * choice open, its comments say so, and loading it fails until the user has made that choice.
 */
export async function suggestData(target: string, task: InputTask, directory: string): Promise<string> {
  const key = (await statPath(target)).isDirectory() ? "folder" : /\.npz$/i.test(target) ? "npz" : "table";
  const relative = toPortablePath(directory, target) || ".";
  const layout = key === "table" ? await suggestLayout(target, task, directory) : undefined;
  const { spec, notes } = await suggestSpec(layout?.spec ?? { [key]: relative }, task, directory);
  notes.unshift(...(layout?.notes ?? []));
  const document = new Document({ data: spec });
  (document.get("data") as YAMLMap).commentBefore = notes
    .flatMap((note) => ` ${note}`.replace(/\s+/g, " ").match(COMMENT_LINE))
    .join("\n");
  visit(document, (_, node) => {
    if (isSeq(node)) node.flow = true;
  });
  return document.toString({ flowCollectionPadding: false, lineWidth: 0 });
}
