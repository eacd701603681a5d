import { parseListLiteral, splitLabels } from "./list-cell";
import { memoize, normalizeKey } from "./text";
import { createMentionTest, getQualifierScope, type QualifierScope } from "./wording";

const BLANK = new Set(["", "-", "na", "n/a", "#n/a", "nan", "null"]);
const UNCERTAIN = new Set(["-1", "?", "uncertain", "unknown"]);

/** The values of a column that says whether one finding is present. */
export const PRESENT_VALUES = ["1", "true", "yes", "y", "present", "positive"];
export const ABSENT_VALUES = ["0", "false", "no", "n", "absent", "negative"];

export const isUncertain = (cell: string) => UNCERTAIN.has(normalizeKey(cell));

export const isBlank = (cell: string) => BLANK.has(normalizeKey(cell));

export const isNumber = (label: string) => /^-?\d+(\.\d+)?$/.test(normalizeKey(label));

export interface Label {
  text: string;
  /** The label's `normalizeKey`. */
  key: string;
  classIndex?: number;
  /** For a label in no class: the classes whose name or stated label it contains. */
  mentionedClasses: number[];
  qualifierScope?: QualifierScope;
}

/** What a label cell says, before the `blank`, `uncertain` and `other` keys are applied. */
export type CellReading = { cell: string; labels: Label[] } & (
  | { kind: "class"; classIndex: number }
  | { kind: "blank" | "uncertain" | "other" | "twoClasses" }
  // A class is named with a negation or an uncertainty ("qualified"), or among other unknown words ("mention").
  | { kind: "qualified" | "mention" }
);

interface ClassVocabulary {
  findClass: (label: string) => number | undefined;
  /** For each class, its name and its stated labels. */
  termsByClass: string[][];
  positive: number | null;
}

/** Whether another label in the cell may negate, or cast doubt on, the class that `classLabel` names. */
function isQualified(cell: string, labels: Label[], classLabel: Label): boolean {
  const classPosition = labels.lastIndexOf(classLabel);
  return labels.some((label, position) => {
    if (label.classIndex !== undefined) return false;
    // A number beside a name is a value for it, as in "Pneumonia, 0".
    if (isNumber(label.key) && !isNumber(classLabel.key)) return true;
    if (label.qualifierScope === undefined) return false;
    if (label.qualifierScope === "neighbor" || label.mentionedClasses.length > 0) return true;
    // In prose a qualifier extends over later items: "no effusion, pneumonia, edema".
    return position < classPosition && !cell.includes("|") && !parseListLiteral(cell);
  });
}

/** Returns a function that reads one cell, which the caller may have split into `texts`. Each label is cached. */
export function createCellReader({ findClass, termsByClass, positive }: ClassVocabulary) {
  const mentionTests = termsByClass.map((terms) => terms.map(createMentionTest));
  const readLabel = memoize((text: string): Label => {
    const label: Label = { text, key: normalizeKey(text), classIndex: findClass(text), mentionedClasses: [] };
    if (label.classIndex === undefined) {
      label.mentionedClasses = mentionTests.flatMap((tests, index) => (tests.some((test) => test(text)) ? index : []));
      label.qualifierScope = getQualifierScope(text);
    }
    return label;
  });

  return (cell: string, texts = splitLabels(cell, (text) => findClass(text) !== undefined)): CellReading => {
    const labels = texts.map(readLabel).filter(({ key, classIndex }) => classIndex !== undefined || !BLANK.has(key));
    if (labels.length === 0) return { cell, labels, kind: "blank" };
    const mentionedClasses = labels.flatMap((label) => label.mentionedClasses);
    const classLabel = labels.findLast(({ classIndex }) => classIndex !== undefined);
    if (classLabel) {
      const classIndex = classLabel.classIndex!;
      if (labels.some((label) => (label.classIndex ?? classIndex) !== classIndex))
        return { cell, labels, kind: "twoClasses" };
      if (isQualified(cell, labels, classLabel)) return { cell, labels, kind: "qualified" };
      // "Pneumonia, normal heart size" has the disease, but "Normal, early pneumonia" is not normal.
      if (classIndex !== positive && mentionedClasses.some((index) => index !== classIndex))
        return { cell, labels, kind: "mention" };
      return { cell, labels, kind: "class", classIndex };
    }
    if (labels.every(({ key }) => UNCERTAIN.has(key))) return { cell, labels, kind: "uncertain" };
    if (mentionedClasses.length === 0) return { cell, labels, kind: "other" };
    return { cell, labels, kind: labels.some(({ qualifierScope }) => qualifierScope) ? "qualified" : "mention" };
  };
}
