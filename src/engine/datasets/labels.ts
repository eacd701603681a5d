import { stringify } from "yaml";
import type { DataSpec } from "../../core/data";
import { UserError } from "../../core/errors";
import { findClassByName, findGradeByNumber, getClassIndex } from "./class-names";
import { type CellReading, createCellReader, isNumber } from "./label-cell";
import { parseListLiteral } from "./list-cell";
import type { DataTask, Source } from "./source";
import { formatList, groupBy, memoize, normalizeKey, quoteText } from "./text";
import { removeSubtypeWords } from "./wording";

/** Labels that deny every finding, so a row with one contradicts a row with the disease. */
export const isNegative = (cell: string) =>
  /^(no|false|negative|absent|none|healthy|normal|no findings?)$/.test(normalizeKey(cell));

/** With more labels than this outside the classes, they share one reason for being skipped. */
const MAX_NAMED_REASONS = 12;

/** The labels stated for one class. One that is copied from a list cell, such as "['pneumonia']", also states its item. */
export function listStatedLabels(values: NonNullable<DataSpec["labels"]>[string]): string[] {
  return [values]
    .flat()
    .map(String)
    .flatMap((value) => {
      const items = parseListLiteral(value);
      return items?.length === 1 ? [value, ...items] : [value];
    });
}

/** Finds a label's class: from `labels` for the classes that it lists, and by name for the others. */
export function createLabelMatcher(labels: DataSpec["labels"] = {}, task: DataTask, names?: Source["names"]) {
  const stated = new Map<string, number>();
  const listed = new Set<number | undefined>();
  for (const [name, values] of Object.entries(labels)) {
    const index = getClassIndex(name, "labels", task);
    for (const value of listStatedLabels(values)) {
      if ((stated.get(normalizeKey(value)) ?? index) !== index)
        throw new UserError("badData", `"labels:" gives ${quoteText(value)} to two classes.`, "Keep it in one.");
      stated.set(normalizeKey(value), index);
      listed.add(index);
    }
  }
  // An archive's numbers are grades only if it has as many as the task, and stated numbers replace the default ones.
  const hasGradeNumbers =
    task.kind === "ordinal" &&
    (names?.size ?? task.classes.length) === task.classes.length &&
    ![...stated.keys()].some(isNumber);
  return (label: string): number | undefined => {
    const name = names?.get(label) ?? label;
    const byName = findClassByName(name, task) ?? (hasGradeNumbers ? findGradeByNumber(label, task) : undefined);
    return (
      stated.get(normalizeKey(label)) ?? stated.get(normalizeKey(name)) ?? (listed.has(byName) ? undefined : byName)
    );
  };
}

/** Some class has no label, while some labels have no class: only the user can pair them. */
export class LabelMappingError extends UserError {
  constructor(
    message: string,
    /** The labels of each class, as far as they are known. */
    readonly draft: Record<string, (string | number)[]>,
  ) {
    const lines = Object.entries(draft).map(
      ([name, labels]) => `\n    ${stringify(name).trim()}: ${JSON.stringify(labels)}`,
    );
    const remedy = `Add these lines under "data:", with each class's labels in its brackets:\n  labels:${lines.join("")}`;
    super("badData", message, remedy);
  }
}

type Rule = "blank" | "uncertain" | "other";

/** What one row's label says about its image. */
export interface Verdict {
  /** A class index, or the reason that the row has none. */
  outcome: number | string;
  /**
   * How the row combines with other rows of its image. "explicit": a label names the class. "fallback": the label is in
   * no class. "doubtful": the row may hide the disease. "contradictory": the row denies a class that it names.
   */
  evidence: "explicit" | "fallback" | "doubtful" | "contradictory";
  /** The cell, where the reason does not quote it and the user needs it for `labels`. */
  detail?: string;
}

const isAmbiguous = ({ kind }: CellReading) => kind === "qualified" || kind === "mention";

/** Reads each distinct label cell of the rows that have no error. */
function readCells(source: Source, spec: DataSpec, task: DataTask): CellReading[] {
  const statedLabels = source.labels ?? spec.labels ?? {};
  const match = createLabelMatcher(statedLabels, task, source.names);
  const termsByClass = task.classes.map((name) => [name]);
  for (const [name, values] of Object.entries(statedLabels))
    termsByClass[getClassIndex(name, "labels", task)]!.push(...listStatedLabels(values));
  // A subtype belongs to the disease unless `labels` lists the disease's labels.
  const acceptsSubtypes = task.classes.length === 2 && termsByClass[task.positive ?? -1]?.length === 1;
  const findClass = memoize((label: string) => {
    const isSubtype = acceptsSubtypes && match(removeSubtypeWords(label)) === task.positive;
    return match(label) ?? (isSubtype ? task.positive! : undefined);
  });
  const readCell = createCellReader({ findClass, termsByClass, positive: task.positive });
  const cells = new Set(source.rows.filter((row) => !row.error).map((row) => row.label));
  return [...cells].map((cell) => readCell(cell));
}

/** The distinct labels of the data, numbers in their order, each with its class. An ambiguous cell is listed whole. */
function listDistinctLabels(readings: CellReading[]) {
  const uses = readings.flatMap<{ text: string; key: string; classIndex?: number }>((reading) =>
    isAmbiguous(reading) ? { text: reading.cell, key: normalizeKey(reading.cell) } : reading.labels,
  );
  const { compare } = new Intl.Collator("en", { numeric: true });
  return [...groupBy(uses, ({ key }) => key)]
    .sort(([a], [b]) => compare(a, b))
    .map(([key, same]) => ({ text: isNumber(key) ? key : same[0]!.text, index: same[0]!.classIndex }));
}

/** Maps each label of a source to its class or skip reason, and describes the mapping in one sentence. */
export function classifyLabels(source: Source, spec: DataSpec, task: DataTask) {
  const readings = readCells(source, spec, task);
  const getRuleClass = (rule: Rule) => {
    const name = spec[rule];
    if (typeof name === "object")
      throw new UserError(
        "badData",
        `"${rule}:" takes a value for each finding only in a multilabel task.`,
        'Give one class, or "skip".',
      );
    return name === undefined || normalizeKey(name) === "skip" ? undefined : getClassIndex(name, rule, task);
  };
  const ruleClass = {
    blank: getRuleClass("blank"),
    uncertain: getRuleClass("uncertain"),
    other: getRuleClass("other"),
  };
  const labels = listDistinctLabels(readings);
  const listClassLabels = (index: number) => labels.filter((label) => label.index === index).map(({ text }) => text);
  const formatLabel = (label: string, className?: string) => {
    const name = source.names?.get(label);
    const text = isNumber(label) ? normalizeKey(label) : quoteText(label);
    return name && name !== className ? `${text} (${name})` : text;
  };

  const unmappedReadings = readings.filter((reading) => reading.kind === "other" || isAmbiguous(reading));
  const unmappedClasses = task.classes.filter(
    (_, index) => listClassLabels(index).length === 0 && ruleClass.other !== index,
  );
  if (unmappedClasses.length > 0 && unmappedReadings.length > 0 && normalizeKey(spec.other ?? "") !== "skip") {
    const found = formatList(labels.map(({ text }) => formatLabel(text)));
    const numberRule =
      task.kind === "ordinal" ? " Grades are numbered from 0." : " A number does not say which class it is.";
    const numbers = unmappedReadings.some(({ cell }) => isNumber(cell)) ? numberRule : "";
    throw new LabelMappingError(
      `In ${source.origin}, no label is known to mean ${unmappedClasses.map(quoteText).join(" or ")}. ` +
        `The labels are ${found}.${numbers}`,
      Object.fromEntries(
        task.classes.map((name, index) => [
          name,
          listClassLabels(index).map((text) => (isNumber(text) ? +text : text)),
        ]),
      ),
    );
  }

  const isBinaryColumn = labels.every(({ text }) => text === "0" || text === "1");
  const getVerdict = (reading: CellReading): Verdict => {
    const { cell, labels: cellLabels } = reading;
    const twoClasses: Verdict = { outcome: "labels of two classes", evidence: "contradictory" };
    switch (reading.kind) {
      case "class": {
        const hasOtherLabel = cellLabels.some(({ classIndex }) => classIndex === undefined);
        const isOtherDiseased = ruleClass.other === task.positive && reading.classIndex !== task.positive;
        return hasOtherLabel && isOtherDiseased ? twoClasses : { outcome: reading.classIndex, evidence: "explicit" };
      }
      case "twoClasses":
        return twoClasses;
      case "qualified":
        return { outcome: "label is negated or uncertain", evidence: "contradictory", detail: quoteText(cell) };
      case "mention": {
        const classes = cellLabels.flatMap(({ classIndex, mentionedClasses }) => classIndex ?? mentionedClasses);
        if (ruleClass.other !== undefined && classes.every((index) => index === ruleClass.other))
          return { outcome: ruleClass.other, evidence: isNegative(cell) ? "explicit" : "fallback" };
        return { outcome: "label has a class's name among other words", evidence: "doubtful", detail: quoteText(cell) };
      }
      case "blank":
        return { outcome: ruleClass.blank ?? "blank label", evidence: "fallback" };
      case "uncertain":
        return ruleClass.uncertain === undefined
          ? { outcome: `uncertain label (${cellLabels[0]!.key})`, evidence: "doubtful" }
          : { outcome: ruleClass.uncertain, evidence: "fallback" };
      case "other":
        if (ruleClass.other !== undefined)
          return { outcome: ruleClass.other, evidence: isBinaryColumn || isNegative(cell) ? "explicit" : "fallback" };
        return {
          outcome:
            unmappedReadings.length > MAX_NAMED_REASONS
              ? "label is in no class"
              : `label ${formatLabel(cell)} is in no class`,
          evidence: "fallback",
        };
    }
  };
  const clauses = task.classes.map((name, index) => {
    const rules = (["uncertain", "blank", "other"] as const).filter((rule) => ruleClass[rule] === index);
    const members = [
      ...listClassLabels(index).map((label) => formatLabel(label, name)),
      ...rules.map((rule) => `${rule} labels`),
    ];
    return `${members.length > 0 ? formatList(members) : "nothing"} became ${name}`;
  });
  if (task.positive !== null) clauses.push(`the disease is ${task.classes[task.positive]}`);
  return {
    verdicts: new Map(readings.map((reading) => [reading.cell, getVerdict(reading)])),
    mapping: `In ${source.origin}, ${clauses.join("; ")}.`,
  };
}
