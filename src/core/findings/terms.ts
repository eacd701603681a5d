import { FINDING_SYNONYMS, SITE_FINDINGS, type TriggerRole, TRIGGERS } from "./lexicon";
import { tokenize, type Tokens } from "./tokenize";

/** A node of the phrase trie, with the meanings of the phrase that ends at it. */
export interface Term {
  children: Map<number, Term> | null;
  isPhrase: boolean;
  role: TriggerRole | null;
  finding: string | null;
  /** The site findings of which this phrase is the site, and the attribute. */
  siteFindings: string[];
  attributeFindings: string[];
}

export interface TermTrie {
  root: Term;
  /** 1 at the low 16 bits of each phrase's first token id. Most words fail this test, and need no map lookup. */
  firstTokenFilter: Uint8Array;
}

/** A phrase at the token indices from `start` up to, and excluding, `end`. */
export interface TermMatch {
  term: Term;
  start: number;
  end: number;
}

function createTerm(): Term {
  return { children: null, isPhrase: false, role: null, finding: null, siteFindings: [], attributeFindings: [] };
}

function expandBraces(pattern: string): string[] {
  const group = /\{([^}]*)\}/.exec(pattern);
  if (!group) return [pattern];
  return group[1]!.split(",").flatMap((option) => expandBraces(pattern.replace(group[0], option)));
}

const expandPattern = (pattern: string) => pattern.split("|").flatMap(expandBraces);

function addPlural(phrase: string): string[] {
  if (/[^aeiou]y$/i.test(phrase)) return [phrase, `${phrase.slice(0, -1)}ies`];
  return [phrase, /(?:s|x|ch|sh)$/i.test(phrase) ? `${phrase}es` : `${phrase}s`];
}

function insertPhrases(root: Term, phrases: string[], update: (term: Term) => void): void {
  for (const phrase of phrases) {
    const { ids, count } = tokenize(phrase);
    let term = root;
    for (const id of ids.subarray(0, count)) {
      term.children ??= new Map();
      if (!term.children.has(id)) term.children.set(id, createTerm());
      term = term.children.get(id)!;
    }
    term.isPhrase = true;
    update(term);
  }
}

/** The trie of all phrases. A word of `extraWords` that the lexicon lacks becomes a finding of its own name. */
export function buildTermTrie(extraWords: readonly string[]): TermTrie {
  const root = createTerm();
  for (const [role, pattern] of Object.entries(TRIGGERS)) {
    insertPhrases(root, expandPattern(pattern), (term) => (term.role = role as TriggerRole));
  }
  for (const [name, pattern] of Object.entries(FINDING_SYNONYMS)) {
    const synonyms = pattern ? expandPattern(pattern) : [];
    insertPhrases(root, [name, ...synonyms].flatMap(addPlural), (term) => (term.finding = name));
  }
  for (const { name, site, attribute } of SITE_FINDINGS) {
    insertPhrases(root, addPlural(name), (term) => (term.finding = name));
    insertPhrases(root, expandPattern(site).flatMap(addPlural), (term) => term.siteFindings.push(name));
    insertPhrases(root, expandPattern(attribute), (term) => term.attributeFindings.push(name));
  }
  for (const word of extraWords.filter((candidate) => /[\p{L}\p{N}]/u.test(candidate))) {
    insertPhrases(root, addPlural(word.trim()), (term) => (term.finding ??= word.trim().toLowerCase()));
  }
  const firstTokenFilter = new Uint8Array(2 ** 16);
  for (const id of root.children!.keys()) firstTokenFilter[id & 0xffff] = 1;
  return { root, firstTokenFilter };
}

/** The leftmost longest phrases in `tokens`. They do not overlap. */
export function matchTerms({ root, firstTokenFilter }: TermTrie, { ids, count }: Tokens): TermMatch[] {
  const matches: TermMatch[] = [];
  for (let start = 0; start < count;) {
    if (firstTokenFilter[ids[start]! & 0xffff] === 0) {
      start++;
      continue;
    }
    let longest: Term | null = null;
    let end = start + 1;
    let term: Term | undefined = root;
    for (let index = start; index < count && (term = term.children?.get(ids[index]!)); index++) {
      if (!term.isPhrase) continue;
      longest = term;
      end = index + 1;
    }
    if (longest) matches.push({ term: longest, start, end });
    start = end;
  }
  return matches;
}
