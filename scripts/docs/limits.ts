import { readFileSync } from "node:fs";
import { runInNewContext } from "node:vm";
import * as z from "zod";
import { TaskFile } from "../../src/core/files";
import { View } from "../../src/core/image";
import { StudyFile } from "../../src/core/study";
import { getAssetPath } from "../../src/engine/assets";
import { MIB } from "../../src/engine/images/errors";
import { renderTable } from "./markdown";

/** A constant of a file in src/, read from its text so that no module exports one for this page alone. */
function readConstant(file: string, name: string): number {
  const value = new RegExp(`\\b${name} = ([^;)]+)`).exec(readFileSync(getAssetPath("src", file), "utf8"))?.[1];
  if (!value) throw new Error(`src/${file} has no ${name}. Correct scripts/docs/limits.ts.`);
  return runInNewContext(value, { MIB }) as number;
}

const readEngineConstant = (file: string, name: string) => readConstant(`engine/${file}.ts`, name);
const getMaxItems = (list: z.ZodType) => z.toJSONSchema(list, { io: "input" }).maxItems!;

export function renderLimitsPage(): string[] {
  const limits: [what: string, limit: number, unit?: string][] = [
    ["One frame, of a file or an archive", readEngineConstant("images/errors", "MAX_PIXELS") / 1e6, "megapixels"],
    ["An image file, or one NIfTI volume unpacked", readEngineConstant("images/errors", "MAX_BYTES") / MIB, "MiB"],
    ["Deflated DICOM, unpacked", readEngineConstant("images/dicom/parse", "MAX_INFLATED_BYTES") / MIB, "MiB"],
    ["A case's directory", readEngineConstant("images/directory", "MAX_FILES"), "files"],
    ["2-D images in it", readEngineConstant("images/directory", "MAX_IMAGE_SET_SIZE")],
    ["Slices in one request", readConstant("core/image.ts", "MAX_SLICES")],
    ["Slabs of one volume; a longer one is sampled evenly", readEngineConstant("images/slices", "MAX_SLABS")],
    ["Pictures in all its slabs", readEngineConstant("images/slices", "MAX_SLAB_IMAGES")],
    ["The decoded slices of one case", readEngineConstant("images/errors", "MAX_BYTES") / MIB, "MiB"],
    ["Decoding one file or directory", readEngineConstant("images/renderer", "timeoutMs") / 1000, "s"],
    ["The side of the model's picture, unless native", View.shape.size.unwrap().options[0].maxValue!, "pixels"],
    ["A data folder", readEngineConstant("datasets/files", "MAX_FILES"), "files"],
    ["A table of labels", readEngineConstant("datasets/table-file", "MAX_BYTES") / MIB, "MiB"],
    ["Rows of joined tables", readEngineConstant("datasets/join", "MAX_ROWS")],
    ["An `.npz` archive", readEngineConstant("datasets/npy", "MAX_ARRAYS"), "arrays"],
    ["An array's header", readEngineConstant("datasets/npy", "MAX_HEADER_BYTES"), "bytes"],
    ["The side of an archive's images", readEngineConstant("datasets/npz", "MAX_SIDE"), "pixels"],
    ["Rows of an archive's labels", readEngineConstant("datasets/npy", "MAX_ROWS")],
    ["Labels in all those rows", readEngineConstant("datasets/npy", "MAX_NUMBERS")],
    ["A prompt, task or study file", readEngineConstant("files/text", "MAX_BYTES") / 1024, "KiB"],
    [
      "Its YAML, where a `key: value` line is about six tokens",
      readEngineConstant("files/yaml", "MAX_TOKENS"),
      "tokens",
    ],
    ["Nesting in its YAML", readEngineConstant("files/yaml", "MAX_DEPTH"), "levels"],
    [
      "A prompt's template, where `{{x}}` is three tokens and a run of text is one",
      readEngineConstant("prompts/template", "MAX_TOKENS"),
      "tokens",
    ],
    ["Nesting of a prompt's blocks", readEngineConstant("prompts/template", "MAX_DEPTH"), "levels"],
    ["A prompt's own variable", readConstant("core/files.ts", "MAX_VARIABLE"), "characters"],
    ["N, the reads of each image", readConstant("core/files.ts", "MAX_SAMPLES")],
    ["Classes in a task", getMaxItems(TaskFile.shape.classes)],
    ["Stages in a pipeline", readConstant("core/pipeline.ts", "MAX_STAGES")],
    ["Arms in a study", readConstant("core/study.ts", "MAX_ARMS")],
    ["Few-shot examples of each class", readConstant("core/study.ts", "MAX_EXAMPLES")],
    ["Sets in a study", getMaxItems(StudyFile.shape.sets)],
    ["A typed question", readConstant("core/study.ts", "MAX_QUESTION"), "characters"],
    ["Its options", readConstant("core/study.ts", "MAX_OPTIONS")],
    [
      "A specialist's question and options; its rationale is cut to fit",
      readEngineConstant("specialist/model/text", "MAX_TEXT_TOKENS"),
      "tokens",
    ],
    [
      "A specialist's answer; a longer one is cut",
      readEngineConstant("specialist/model/text", "MAX_ANSWER_TOKENS"),
      "tokens",
    ],
    ["Tasks in a Slurm array", readConstant("cli/slurm-options.ts", "MAX_SHARDS")],
    ["A verdict's box; a longer one is no vote", readEngineConstant("pipeline/verdict", "MAX_BOX"), "characters"],
    ["A line of a log; a longer one is passed over", readEngineConstant("store/log", "MAX_LINE_BYTES") / MIB, "MiB"],
    [
      "A study's wait for its last server to return",
      readEngineConstant("scheduler/outage", "MAX_OUTAGE_MINUTES"),
      "minutes",
    ],
  ];
  const rows = limits.map(([what, limit, unit = ""]) => [what, `${limit.toLocaleString("en")} ${unit}`]);
  return [
    "# Limits",
    "Input past a limit is refused with the reason. In a study, an image that is refused fails its own case and no other.",
    renderTable(["What", "At most"], rows),
  ];
}
