import { ScopeResolver } from "./scope";
import { buildTermTrie, matchTerms, type TermMatch, type TermTrie } from "./terms";
import { createTokens, LINE_END, SENTENCE_END, tokenize, type Tokens } from "./tokenize";

const POLARITIES = ["present", "uncertain", "negated"] as const;
export type Polarity = (typeof POLARITIES)[number];

/** One mention of a finding, at `text.slice(start, end)`. Synonyms have the same `name`. */
export interface Finding {
  name: string;
  start: number;
  end: number;
  polarity: Polarity;
}

export interface ParsedText {
  findings: Finding[];
  tokens: Tokens;
  /** Each token's polarity code. */
  polarities: Uint8Array;
}

/** The most tokens between an attribute and its site. */
const MAX_SITE_DISTANCE = 7;

/** The nearest site in the same sentence that forms a finding with the attribute `matches[attributeIndex]`. */
function findSite(matches: TermMatch[], attributeIndex: number, { ids }: Tokens) {
  const attribute = matches[attributeIndex]!;
  let nearest: { name: string; site: TermMatch; distance: number } | null = null;
  const endIndex = Math.min(matches.length, attributeIndex + MAX_SITE_DISTANCE + 1);
  for (let index = Math.max(0, attributeIndex - MAX_SITE_DISTANCE); index < endIndex; index++) {
    const site = matches[index]!;
    if (site.term.siteFindings.length === 0) continue;
    const name = site.term.siteFindings.find((candidate) => attribute.term.attributeFindings.includes(candidate));
    if (name === undefined) continue;
    const between = ids.subarray(Math.min(site.end, attribute.end), Math.max(site.start, attribute.start));
    if (between.length > MAX_SITE_DISTANCE || between.includes(SENTENCE_END) || between.includes(LINE_END)) continue;
    if (!nearest || between.length < nearest.distance) nearest = { name, site, distance: between.length };
  }
  return nearest;
}

export class FindingParser {
  private readonly trie: TermTrie;
  private tokens = createTokens(0);
  private polarities = new Uint8Array(0);

  /** `extraWords` are the task's disease words. */
  constructor(extraWords: readonly string[] = []) {
    this.trie = buildTermTrie(extraWords);
  }

  /** The result's `tokens` and `polarities` are buffers that the next call overwrites. */
  parseText(text: string): ParsedText {
    if (text.length > this.polarities.length) {
      this.tokens = createTokens(2 * text.length);
      this.polarities = new Uint8Array(2 * text.length);
    }
    const { polarities } = this;
    const tokens = tokenize(text, this.tokens);
    const matches = matchTerms(this.trie, tokens);
    new ScopeResolver(text, tokens, matches, polarities).resolveScopes();

    const findings: Finding[] = [];
    for (let index = 0; index < matches.length; index++) {
      const match = matches[index]!;
      let { start, end } = match;
      let name = match.term.finding;
      if (name === null && match.term.attributeFindings.length > 0) {
        const nearest = findSite(matches, index, tokens);
        if (!nearest) continue;
        name = nearest.name;
        if (nearest.site.start === end && nearest.site.term.finding === null) end = nearest.site.end;
        else if (nearest.site.end === start && (findings.at(-1)?.end ?? 0) <= tokens.starts[nearest.site.start]!) {
          start = nearest.site.start;
        }
      }
      if (name === null) continue;
      const polarity = POLARITIES[polarities[match.end - 1]!]!;
      findings.push({ name, start: tokens.starts[start]!, end: tokens.ends[end - 1]!, polarity });
    }
    return { findings, tokens, polarities };
  }
}

let cached: { key: string; parser: FindingParser } | undefined;

function getParser(extraWords: readonly string[]): FindingParser {
  const key = JSON.stringify(extraWords);
  if (cached?.key !== key) cached = { key, parser: new FindingParser(extraWords) };
  return cached.parser;
}

/** Every mention of a finding in `text`, in order and without overlap. `extraWords` are the task's disease words. */
export function extractFindings(text: string, extraWords: readonly string[] = []): Finding[] {
  return getParser(extraWords).parseText(text).findings;
}

/** Parses `text` once, and returns a predicate: whether the last word of `text.slice(start, end)` is negated. */
export function createNegationPredicate(
  text: string,
  extraWords: readonly string[] = [],
): (start: number, end: number) => boolean {
  const { tokens, polarities } = getParser(extraWords).parseText(text);
  const starts = tokens.starts.slice(0, tokens.count);
  const ends = tokens.ends.slice(0, tokens.count);
  const codes = polarities.slice(0, tokens.count);
  return (start, end) => {
    const index = starts.findLastIndex((tokenStart) => tokenStart < end);
    return index >= 0 && ends[index]! > start && POLARITIES[codes[index]!] === "negated";
  };
}
