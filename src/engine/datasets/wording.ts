import { distance } from "fastest-levenshtein";
import { normalizeKey } from "./text";

const createWordSet = (text: string) => new Set(text.trim().split(/\s+/));

/** Qualifiers that can precede a finding of their own, as in "no effusion". */
const PREFIX_QUALIFIERS = createWordSet(`
  no non without possible probable suspected suspicious questionable old prior previous post resolved healed`);

/** Words that negate a finding, make it uncertain, or put it in the past. The last line is not English. */
const QUALIFIERS = new Set([
  ...PREFIX_QUALIFIERS,
  ...createWordSet(`
    not none never nil neither nor negative neg negated absent absence false free denied denies rule ruled excluded
    cannot unlikely likely possibly probably maybe may might could perhaps suspect suspicion presumed query question
    uncertain unknown unsure unclear unconfirmed indeterminate equivocal inconclusive borderline doubt doubtful pending
    consider concern suggestive differential ddx versus vs or risk history hx past cleared recovered cured treated
    kein keine nicht ohne ausgeschlossen ausschluss verdacht fraglich pas sans exclue sin descartada sospecha posible`),
]);

/** Words that continue a qualifier instead of naming another finding, as in "no evidence". */
const CONTINUATION_WORDS = createWordSet(`
  evidence sign signs finding findings longer more seen present visible found detected identified on in at by to since
  diagnosis episode disease abnormality abnormalities`);

/** Words that select a subtype, site or grade of a disease and never negate it. */
const SUBTYPE_WORDS = createWordSet(`
  viral bacterial fungal atypical typical lobar aspiration interstitial organizing organising necrotizing round
  community hospital acquired acute chronic mild moderate severe proliferative small large left right bilateral
  unilateral upper middle lower lobe basal apical focal multifocal diffuse confirmed definite`);

/** A shorter class name also occurs inside unrelated words, as "normal" does in "abnormal". */
const MIN_FUZZY_MATCH_LENGTH = 7;

function splitWords(text: string): string[] {
  const unaccented = normalizeKey(text).normalize("NFKD").replace(/\p{M}/gu, "");
  return unaccented.match(/[\p{L}\p{N}]+/gu) ?? [];
}

/**
 * "self": the label qualifies a finding that it names itself ("no effusion").
 * "neighbor": it may qualify another label in the cell ("ruled out").
 */
export type QualifierScope = "self" | "neighbor";

/** Returns what a label negates or makes uncertain, or undefined if it has no qualifier. */
export function getQualifierScope(label: string): QualifierScope | undefined {
  if (/\b(r\/o|h\/o|s\/p|w\/o)\b|^-1?$/.test(normalizeKey(label))) return "neighbor";
  const words = splitWords(label);
  if (!label.includes("?") && !words.some((word) => QUALIFIERS.has(word))) return undefined;
  const subject = PREFIX_QUALIFIERS.has(words[0] ?? "") ? words.slice(1) : words;
  const namesFinding =
    subject.length > 0 && !subject.some((word) => QUALIFIERS.has(word) || CONTINUATION_WORDS.has(word));
  return namesFinding ? "self" : "neighbor";
}

/** Returns "pneumonia" for "atypical pneumonia" or "Pneumonia (viral)". */
export function removeSubtypeWords(label: string): string {
  const words = normalizeKey(label).split(/[\s()]+/);
  return words.filter((word) => word !== "" && !SUBTYPE_WORDS.has(word)).join(" ");
}

/** Maps British spellings to American ones: "oedema", "haemorrhage", "tumour". */
const normalizeSpelling = (word: string) => word.replace(/[ao]e/g, "e").replace(/our/g, "or");

const sortLetters = (text: string) => [...text].sort().join("");

/** One edit, or one transposition. Two arbitrary edits would equate "empyema" and "emphysema". */
function isMisspelling(text: string, term: string): boolean {
  const editCount = distance(text, term);
  return editCount <= 1 || (editCount === 2 && sortLetters(text) === sortLetters(term));
}

/** Returns a predicate for labels that contain `term`: among other words, in a compound, in the plural or misspelled. */
export function createMentionTest(term: string): (label: string) => boolean {
  const termWords = splitWords(term).map(normalizeSpelling);
  const joinedTerm = termWords.join("");
  const isFuzzy = joinedTerm.length >= MIN_FUZZY_MATCH_LENGTH && !/\d/.test(joinedTerm);
  const spellings = [joinedTerm, ...(joinedTerm.length > 2 ? [`${joinedTerm}s`, `${joinedTerm}es`] : [])];
  return (label) => {
    const words = splitWords(label).map(normalizeSpelling);
    if (isFuzzy && words.join("").includes(joinedTerm)) return true;
    return words.some((_, start) => {
      const phrase = words.slice(start, start + termWords.length).join("");
      return phrase !== "" && (spellings.includes(phrase) || (isFuzzy && isMisspelling(phrase, joinedTerm)));
    });
  };
}
