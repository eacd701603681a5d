import { UserError } from "../../core/errors";
import type { DataTask } from "./source";
import { formatList, normalizeKey, quoteText } from "./text";

/** Labels of well-known sets, and the class names that each may stand for. */
const SYNONYMS = new Map([
  ["no finding", ["normal"]],
  ["normal", ["no finding"]],
  ["normal, benign", ["normal", "benign"]],
  ["norm", ["normal colon mucosa"]],
  ["tum", ["colorectal adenocarcinoma"]],
  ["colorectal adenocarcinoma epithelium", ["colorectal adenocarcinoma"]],
  ["effusion", ["pleural effusion"]],
  ["pleural effusion", ["effusion"]],
  ["pleural", ["pleural thickening"]],
  ["airspace opacity", ["lung opacity"]],
  ["ild", ["interstitial lung disease"]],
  ["nodule/mass", ["nodule or mass"]],
]);

/** Short forms of a grade's name, after `removeSharedWords`. */
const GRADE_SYNONYMS = new Map([
  ["none", "no"],
  ["normal", "no"],
  ["no apparent", "no"],
  ["pdr", "proliferative"],
  ["proliferate", "proliferative"],
]);

/** Abbreviations and qualifiers that retinopathy sets add to a grade, as in "Mild NPDR" or "No_DR". */
const GRADE_SUFFIX = / (?:n?p?dr|non ?proliferative)\b/g;

/** Returns the index of a class that the study names under `key`, or throws. */
export function getClassIndex(name: string, key: string, task: DataTask): number {
  const index = task.classes.map(normalizeKey).indexOf(normalizeKey(name));
  if (index >= 0) return index;
  const message = `"${key}:" names the class ${quoteText(name)}, which the task ${quoteText(task.name)} does not have.`;
  throw new UserError("badData", message, `Its classes are ${formatList(task.classes.map(quoteText))}.`);
}

/** Returns a class's name and the labels of well-known sets that stand for it. */
export function listClassTerms(classIndex: number, task: DataTask): string[] {
  const synonyms = [...SYNONYMS.keys()].filter((label) => findClassByName(label, task) === classIndex);
  return [...new Set([normalizeKey(task.classes[classIndex]!), ...synonyms])];
}

/** Returns "mild" for "mild retinopathy" if every class has the word "retinopathy". */
function removeSharedWords(name: string, task: DataTask): string {
  const classWords = task.classes.map((className) => normalizeKey(className).split(" "));
  const words = normalizeKey(name).replace(GRADE_SUFFIX, "").split(" ");
  const shortName = words.filter((word) => !classWords.every((others) => others.includes(word))).join(" ");
  return GRADE_SYNONYMS.get(shortName) ?? shortName;
}

function findOnlyIndex(names: string[], name: string): number | undefined {
  const index = names.indexOf(name);
  return index >= 0 && index === names.lastIndexOf(name) ? index : undefined;
}

/** Returns the class that a label names, if it names exactly one. */
export function findClassByName(label: string, task: DataTask): number | undefined {
  const key = normalizeKey(label);
  const classes = task.classes.map(normalizeKey);
  const matches = (classes.includes(key) ? [key] : (SYNONYMS.get(key) ?? [])).filter((name) => classes.includes(name));
  if (matches.length === 1) return classes.indexOf(matches[0]!);
  if (task.kind !== "ordinal") return undefined;
  const shortNames = task.classes.map((name) => removeSharedWords(name, task));
  return findOnlyIndex(shortNames, removeSharedWords(label, task) || key);
}

/**
 * Returns the grade of an integer label. If any class name has a number, as "BI-RADS 3" does, only those numbers count.
 * Otherwise, grades are numbered from 0.
 */
export function findGradeByNumber(label: string, task: DataTask): number | undefined {
  const numbers = task.classes.map((name) => /\d+/.exec(name)?.[0] ?? "");
  const key = normalizeKey(label);
  if (!/^\d+$/.test(key)) return undefined;
  return findOnlyIndex(numbers.some(Boolean) ? numbers : numbers.map((_, index) => String(index)), key);
}
