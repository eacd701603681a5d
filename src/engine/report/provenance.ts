import { homedir } from "node:os";
import path from "node:path";
import { listSources } from "../../core/case";
import { describeView } from "../../core/format";
import type { RunRecord } from "../../core/run";
import { isInside } from "../files/paths";
import { getDataDirectory, type LocatedCase } from "../store/data-directory";

/** What a run was made on. Every exported file states it, and row files have it as their last columns. */
export type Provenance = Record<"study" | "data" | "split" | "view", string>;

/** A path relative to the study file. Of one elsewhere, only the end, since its start may name the user. */
function shortenPath(file: string, studyFile: string): string {
  const fromStudy = path.relative(path.dirname(studyFile), file);
  if (isInside(fromStudy)) return fromStudy.split(path.sep).join("/") || ".";
  const fromHome = path.relative(homedir(), file);
  const segments = (isInside(fromHome) ? fromHome : file).split(path.sep);
  return `…/${segments.slice(-2).join("/")}`;
}

function describeData(studyFile: string, results: readonly (LocatedCase & { index: number })[]): string {
  const sorted = results.toSorted((a, b) => a.index - b.index);
  const source = sorted[0] && listSources(sorted[0])[0];
  if (!source || source.kind === "blank") return `that of ${path.basename(studyFile)}`;
  if (source.kind === "npz") return `${path.basename(source.path)} (${source.array})`;
  const directory = getDataDirectory(sorted.find(getDataDirectory) ?? sorted[0]!) ?? path.dirname(source.path);
  const name = shortenPath(directory, studyFile);
  return name === "." ? `the directory of ${path.basename(studyFile)}` : name;
}

export function getProvenance(
  run: RunRecord,
  results: readonly (LocatedCase & { index: number })[],
  isAnonymized = false,
): Provenance {
  return {
    study: run.title,
    data: isAnonymized ? "anonymized" : describeData(run.path, results),
    split: run.task.kind === "question" && run.split === "all" ? "test" : run.split,
    view: describeView(run.view) || "default",
  };
}

export function formatProvenance({ study, data, split, view }: Provenance): string {
  return `Study: ${study}. Data: ${data}. Split: ${split}. View: ${view}.`;
}
