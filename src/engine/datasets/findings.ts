import type { DataSpec } from "../../core/data";
import { UserError } from "../../core/errors";
import { getClassIndex, listClassTerms } from "./class-names";
import { ABSENT_VALUES, createCellReader, isBlank, isNumber, isUncertain, PRESENT_VALUES } from "./label-cell";
import { isNegative, LabelMappingError, listStatedLabels } from "./labels";
import { splitLabels } from "./list-cell";
import { CELL_SEPARATOR, type DataTask, type Source } from "./source";
import { formatList, groupBy, memoize, normalizeKey, quoteText } from "./text";
import { removeSubtypeWords } from "./wording";

/** Present, absent, or not known. */
export type Finding = 0 | 1 | null;

/** A row's findings in the task's order, or the reason that it has none. */
export interface FindingVerdict {
  outcome: Finding[] | string;
  detail?: string;
}

interface FindingReader {
  readLabel: (label: string) => FindingVerdict;
  /** Returns clauses about the labels read so far. */
  describe: () => string[];
}

type Rules = Record<"uncertain" | "blank", Finding[]>;

const RULE_VALUES = new Map<string, Finding>([
  ["present", 1],
  ["absent", 0],
  ["skip", null],
]);

/** PadChest gives these labels to a report that states no findings. They do not mean that there are none. */
const UNINFORMATIVE_LABELS = new Set(["exclude", "unchanged", "suboptimal study"]);

/** VinDr's label for a lesion of either size. Split at its slash, it would assert both. */
const NODULE_OR_MASS = "nodule/mass";

/** Present if any value is, and otherwise unknown if any value is. */
export const mergeFindings = (values: Finding[]): Finding =>
  values.includes(1) ? 1 : values.includes(null) ? null : 0;

/** Returns each finding's terms: those in `labels`, or else its name and synonyms. */
export function listFindingTerms({ labels = {} }: DataSpec, task: DataTask) {
  const findings = task.classes.map((_, index) => ({ terms: listClassTerms(index, task), isStated: false }));
  for (const [name, values] of Object.entries(labels)) {
    const terms = listStatedLabels(values).map(normalizeKey);
    if (terms.length > 0) findings[getClassIndex(name, "labels", task)] = { terms, isStated: true };
  }
  return findings;
}

function resolveRule(key: keyof Rules, spec: DataSpec, task: DataTask, defaultValue: Finding): Finding[] {
  const parseValue = (text: string) => {
    const value = RULE_VALUES.get(normalizeKey(text));
    if (value !== undefined) return value;
    const message = `Invalid "${key}:" for a multilabel task: expected present, absent or skip, got ${quoteText(text)}.`;
    throw new UserError("badData", message, `For one finding, write "${key}: { ${task.classes[0]}: present }".`);
  };
  const rule = spec[key] ?? {};
  if (typeof rule === "string") return task.classes.map(() => parseValue(rule));
  const values = task.classes.map(() => defaultValue);
  for (const [name, text] of Object.entries(rule)) values[getClassIndex(name, key, task)] = parseValue(text);
  return values;
}

function describeRule(key: keyof Rules, values: Finding[], task: DataTask): string {
  const groups = [...groupBy(task.classes.keys(), (index) => values[index]!)].sort((a, b) => a[1].length - b[1].length);
  const phrases = groups.map(([value, indices], position) => {
    const result = value === null ? "unknown" : value === 1 ? "present" : "absent";
    if (position < groups.length - 1)
      return `${result} for ${formatList(indices.map((index) => task.classes[index]!))}`;
    return position === 0 ? result : `otherwise ${result}`;
  });
  return `${key} labels became ${phrases.join(", ")}`;
}

/** Reads rows with one column for each finding, as CheXpert has. */
function createColumnReader(columnClasses: number[], rules: Rules): FindingReader {
  const parseCell = memoize((cell: string) => {
    if (PRESENT_VALUES.includes(normalizeKey(cell))) return 1;
    if (ABSENT_VALUES.includes(normalizeKey(cell))) return 0;
    return isBlank(cell) ? "blank" : isUncertain(cell) ? "uncertain" : undefined;
  });
  const readLabel = (label: string): FindingVerdict => {
    const outcome = rules.blank.map((): Finding => 0);
    for (const [position, cell] of label.split(CELL_SEPARATOR).entries()) {
      const classIndex = columnClasses[position]!;
      const value = parseCell(cell);
      if (value === undefined)
        return { outcome: "a finding's value is not 1, 0, -1 or blank", detail: quoteText(cell) };
      const finding = typeof value === "string" ? (rules[value][classIndex] ?? null) : value;
      outcome[classIndex] = mergeFindings([outcome[classIndex] ?? null, finding]);
    }
    return { outcome };
  };
  return { readLabel, describe: () => ["1 became present and 0 absent"] };
}

/** Reads cells that list the findings that are present, as NIH, PadChest and VinDr have. */
function createListReader(source: Source, spec: DataSpec, task: DataTask, rules: Rules): FindingReader {
  const findingTerms = listFindingTerms(spec, task);
  const findClasses = memoize((label: string) => {
    const keys = [label, source.names?.get(label) ?? label].map(normalizeKey);
    const findByKeys = (candidates: string[], allowsStated: boolean) =>
      findingTerms.flatMap(({ terms, isStated }, index) =>
        (allowsStated || !isStated) && candidates.some((key) => terms.includes(key)) ? index : [],
      );
    const exact = findByKeys(keys, true);
    return exact.length > 0 ? exact : findByKeys([removeSubtypeWords(label)], false);
  });
  const isKnownLabel = memoize((text: string) => findClasses(text).length > 0 || normalizeKey(text) === NODULE_OR_MASS);
  const cellReaders = findingTerms.map(({ terms }, index) => {
    const findClass = (label: string) => (findClasses(label).includes(index) ? 0 : undefined);
    const name = normalizeKey(task.classes[index]!);
    // A truncated name, such as ChestMNIST's "pleural", also occurs in other findings.
    const specificTerms = terms.filter((term) => !name.startsWith(`${term} `));
    return createCellReader({ findClass, termsByClass: [[name, ...specificTerms]], positive: 0 });
  });
  const seenLabels = new Set<string>();
  const ambiguousLabels = new Set<string>();

  const readLabel = (cell: string): FindingVerdict => {
    const labels = splitLabels(cell, isKnownLabel);
    for (const label of labels) seenLabels.add(label);
    const isUninformative = (label: string) => UNINFORMATIVE_LABELS.has(label.toLowerCase()) && !isKnownLabel(label);
    if (labels.length > 0 && labels.every(isUninformative)) return { outcome: rules.uncertain };
    const outcome = cellReaders.map((readCell, index): Finding => {
      const reading = readCell(cell, labels);
      if (reading.kind === "class" || reading.kind === "other") return reading.kind === "class" ? 1 : 0;
      if (reading.kind === "blank" || reading.kind === "uncertain") return rules[reading.kind][index] ?? null;
      ambiguousLabels.add(reading.labels.find(({ mentionedClasses }) => mentionedClasses.length > 0)?.text ?? cell);
      return null;
    });
    return { outcome };
  };

  const describe = () => {
    // An archive's label names are exhaustive, so a finding that is not among them was never assessed.
    const labels = [...(source.names?.keys() ?? seenLabels)].filter((label) => !isBlank(label));
    const unlisted = task.classes.filter((_, index) => !labels.some((label) => findClasses(label).includes(index)));
    const unused = labels.filter((label) => findClasses(label).length === 0 && !isNegative(label));
    const formatLabel = (label: string) =>
      isNumber(label) && !source.names ? label : quoteText(source.names?.get(label) ?? label);
    if (source.names ? unlisted.length > 0 : unlisted.length === task.classes.length && unused.length > 0)
      throw new LabelMappingError(
        `In ${source.origin}, no label is known to mean ${formatList(unlisted.map(quoteText))}. ` +
          `The labels are ${formatList(labels.map(formatLabel))}.`,
        Object.fromEntries(unlisted.map((name) => [name, []])),
      );
    const clauses = ["a listed finding became present and any other absent"];
    if (unlisted.length > 0) clauses.push(`no row lists ${formatList(unlisted)}`);
    if (unused.length > 0) clauses.push(`the task has no class for ${formatList(unused.map(formatLabel), 5)}`);
    if (ambiguousLabels.size > 0)
      clauses.push(
        `a finding is unknown where it is named as in ${formatList([...ambiguousLabels].map(quoteText), 5)}`,
      );
    return clauses;
  };
  return { readLabel, describe };
}

/** Maps each label of a source to the findings of a multilabel task, and describes the mapping in one sentence. */
export function readFindings(source: Source, spec: DataSpec, task: DataTask) {
  if (spec.other !== undefined)
    throw new UserError(
      "badData",
      '"other:" does not apply to a multilabel task, which ignores other labels.',
      "Remove it.",
    );
  const { columnClasses } = source;
  // In CheXpert's columns, a blank means that the report does not mention the finding.
  const rules = {
    uncertain: resolveRule("uncertain", spec, task, null),
    blank: resolveRule("blank", spec, task, columnClasses ? 0 : null),
  };
  const findingReader = columnClasses
    ? createColumnReader(columnClasses, rules)
    : createListReader(source, spec, task, rules);
  const verdicts = new Map<string, FindingVerdict>();
  for (const { label, error } of source.rows)
    if (!error && !verdicts.has(label)) verdicts.set(label, findingReader.readLabel(label));
  const clauses = findingReader.describe();
  for (const key of ["uncertain", "blank"] as const)
    if (columnClasses || spec[key]) clauses.push(describeRule(key, rules[key], task));
  if (source.rows.some(({ reader }) => reader))
    clauses.push(`readers were combined by "consensus: ${spec.consensus ?? "majority"}"`);
  return { verdicts, mapping: `In ${source.origin}, ${clauses.join("; ")}.` };
}
