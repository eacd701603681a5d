import { formatCount } from "../../core/format";
import { DEFAULT_SLICES, type View } from "../../core/image";
import type { RunRecord } from "../../core/run";
import { formatList } from "../datasets/text";

const SOURCE_NAMES = {
  table: "the table's patient column",
  pattern: "patientPattern",
  dicom: "DICOM's Patient ID",
  path: "the images' paths",
};

/** Where a study's patients came from, for the preview and the methods text. */
export function describePatients({ patientSources, task, split }: RunRecord): string[] {
  if (task.kind === "question")
    return split === "all" ? [] : ["The questions about one image are on one side of the split."];
  if (!patientSources) return [];
  const { unknown = 0, duplicate = 0 } = patientSources;
  const sources = (Object.keys(SOURCE_NAMES) as (keyof typeof SOURCE_NAMES)[]).flatMap((source) =>
    patientSources[source] ? `${SOURCE_NAMES[source]} (${formatCount(patientSources[source], "case")})` : [],
  );
  const sentences = [
    sources.length > 0 ? `Patients came from ${formatList(sources)}.` : "No patients are known.",
    unknown > 0 && `Each image without a known patient (${unknown}) counts as its own patient.`,
    duplicate > 0 && `Images that repeat another's pixels (${duplicate}) are grouped with it.`,
  ];
  return [sentences.filter(Boolean).join(" ")];
}

export function warnOfBurnedInText({ burnedInCount }: RunRecord): string[] {
  if (!burnedInCount) return [];
  return [
    `Burned-in text is declared in ${formatCount(burnedInCount, "image")} (BurnedInAnnotation), and may identify patients. ` +
      "It goes to the model's server with the pixels, and replies may quote it in an export.",
  ];
}

/** How much of a volume a model sees. */
export function describeCoverage({ frame, slices = DEFAULT_SLICES, layout }: View): string {
  if (frame) return `Of each volume, only slice ${frame} is sent.`;
  if (layout === "slabs") return `Each volume is read in slabs of ${slices} slices, and the highest score counts.`;
  return `Each volume is covered by up to ${slices} evenly spaced slices, sent ${layout === "montage" ? "as one montage" : "together"}.`;
}
