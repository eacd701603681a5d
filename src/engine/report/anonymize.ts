// Replaces what names a file or a patient in an export's input, so that no writer can leak it.
import { createHmac } from "node:crypto";
import path from "node:path";
import { listSources, type Skipped } from "../../core/case";
import { COMPARATOR_REASON_PREFIX } from "../../core/evaluation";
import type { Read } from "../../core/read";
import type { CaseResult, RunRecord } from "../../core/run";
import { removeExtension } from "../datasets/images";
import { countEach } from "../datasets/text";
import { getEvaluator } from "../tasks/evaluators";
import type { ExportInput } from "./input";

type CreateCode = (kind: string, text: string) => string;

/** 64 bits, so that two of a million cases share a code with a probability below 1e-7. */
const CODE_LENGTH = 16;
/** A shorter id, such as "12", is in a reply by chance. */
const MIN_QUOTED_LENGTH = 4;

/** An error's message is free text from a decoder or a server, in which no pattern finds every name. */
const describeError = ({ imageHashes }: CaseResult) =>
  `${imageHashes.length === 0 ? "The image could not be read" : "A model call failed"} (message withheld).`;

/** The case's id, patient, and file names with and without their extensions, the longest first. */
function listIdentifiers(result: CaseResult): string[] {
  const fileNames = listSources(result).flatMap((source) =>
    source.kind === "blank" ? [] : path.basename(source.path),
  );
  const names = [result.id, result.groupId, result.details?.image, ...fileNames, ...fileNames.map(removeExtension)];
  return [...new Set(names.filter((name) => typeof name === "string"))].sort((a, b) => b.length - a.length);
}

/** Returns a function that removes a case's identifiers from its question, or from a reply that quotes them. */
function createRedactor(result: CaseResult): (text: string) => string {
  const names = listIdentifiers(result).filter(({ length }) => length >= MIN_QUOTED_LENGTH);
  if (names.length === 0) return (text) => text;
  const alternatives = names.map((name) => name.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&"));
  const pattern = new RegExp(`(?<![a-z\\d])(${alternatives.join("|")})(?![a-z\\d])`, "gi");
  return (text) => text.replace(pattern, "[withheld]");
}

/** A reason is a fixed text, which may quote a label. A label may be the name of a patient's directory. */
function anonymizeReason(reason: string, createCode: CreateCode): string {
  const unquoted = reason.replace(/"(?:[^"\\]|\\.)*"|“.*”|(?<=^label )[\d.]+/g, (label) => createCode("label", label));
  const prefix = reason.startsWith(COMPARATOR_REASON_PREFIX) ? COMPARATOR_REASON_PREFIX : "";
  return /[\\/"]|\w\.[a-z]{2}/i.test(unquoted) ? prefix + createCode("reason", reason) : unquoted;
}

/** The subgroup columns whose values are mostly paths, or their own case's identifiers. */
function listIdentifyingColumns({ run, results }: ExportInput): string[] {
  const isIdentifying = (result: CaseResult, column: string) => {
    const value = result.metadata[column]?.toLowerCase() ?? "";
    return (
      removeExtension(value) !== value ||
      /[\\/].*[\\/]/.test(value) ||
      listIdentifiers(result).some((name) => name.toLowerCase() === value)
    );
  };
  return (run.evaluation?.subgroups ?? [])
    .filter(
      ({ column, cutPoints }) =>
        !cutPoints && results.filter((result) => isIdentifying(result, column)).length > results.length / 2,
    )
    .map(({ column }) => column);
}

function anonymizeRecord(run: RunRecord, skipped: Skipped[], createCode: CreateCode): RunRecord {
  const { evaluation } = run;
  return {
    ...run,
    skipped: Object.fromEntries(countEach(skipped.map(({ reason }) => reason))),
    arms: run.arms.map((arm) => ({
      ...arm,
      spec: { ...arm.spec, import: arm.spec.import && createCode("table", arm.spec.import) },
    })),
    evaluation: evaluation && {
      ...evaluation,
      mapping: evaluation.mapping
        ?.replace(evaluation.origin ?? /(?<=^In ).*?(?=, )/, "the data")
        .replace(/; no row has .*/s, "."),
      comparators: evaluation.comparators.map((each) => ({ ...each, fileName: createCode("table", each.fileName) })),
    },
  };
}

/** Codes are keyed by the store's secret `salt`: they are the same in each export, and cannot be checked against a guess. */
export function anonymizeInput(input: ExportInput, salt: string): ExportInput {
  const createCode: CreateCode = (kind, text) =>
    `${kind}-${createHmac("sha256", salt).update(`export ${kind} ${text}`).digest("hex").slice(0, CODE_LENGTH)}`;
  const identifyingColumns = listIdentifyingColumns(input);
  const anonymizeResult = (result: CaseResult): CaseResult => {
    const { id, groupId, images, imageHashes, fields, metadata, details, error } = result;
    // Any other column of the table may hold a name, a date or an accession number.
    const subgroupCells = (input.run.evaluation?.subgroups ?? []).map(({ column }) => {
      const cell = metadata[column] ?? "";
      return [column, cell && identifyingColumns.includes(column) ? createCode("group", cell) : cell] as const;
    });
    return {
      ...result,
      id: createCode("case", id),
      groupId: groupId === null ? null : createCode("patient", groupId),
      images: Object.fromEntries(Object.keys(images).map((name) => [name, { kind: "blank" as const }])),
      // Whoever has an image could compute its hash.
      imageHashes: imageHashes.map((hash) => createCode("picture", hash)),
      fields: details ? { question: createRedactor(result)(fields.question!) } : {},
      metadata: Object.fromEntries(subgroupCells),
      details: details && { ...details, image: createCode("image", details.image) },
      error: error === undefined ? undefined : describeError(result),
    };
  };
  async function* readCases() {
    for await (const { result, arms } of input.readCases()) {
      const redact = createRedactor(result);
      const anonymizeRead = (read: Read): Read => ({
        ...read,
        steps: read.steps.map((step) => ({
          ...step,
          text: redact(step.text),
          thoughts: step.thoughts && redact(step.thoughts),
        })),
        note: read.note && (read.status === "failed" ? describeError(result) : redact(read.note)),
      });
      yield { result: anonymizeResult(result), arms: arms.map((reads) => reads.map(anonymizeRead)) };
    }
  }
  const skipped = input.skipped.map(({ where, reason }) => ({
    where: createCode("record", where),
    reason: anonymizeReason(reason, createCode),
  }));
  const run = anonymizeRecord(input.run, skipped, createCode);
  const results = input.results.map(anonymizeResult);
  return {
    ...input,
    run,
    results,
    analysis: getEvaluator(run.task).analyze(run, results),
    skipped,
    stopReason: input.stopReason && "(message withheld).",
    readCases,
    marks: input.marks.map((mark) => ({ ...mark, caseId: createCode("case", mark.caseId) })),
    pinned: input.pinned.map((id) => createCode("case", id)),
    isAnonymized: true,
  };
}
