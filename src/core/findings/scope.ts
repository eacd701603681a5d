import type { TriggerRole } from "./lexicon";
import type { TermMatch } from "./terms";
import {
  CLOSE_PARENTHESIS,
  COMMA,
  isPunctuation,
  LINE_END,
  OPEN_PARENTHESIS,
  SENTENCE_END,
  SEPARATOR,
  type Tokens,
} from "./tokenize";

/** Polarity codes. Where scopes overlap, the larger code applies. */
export const PRESENT = 0;
export const UNCERTAIN = 1;
export const NEGATED = 2;

const LIST_ITEM = /^[ \t]*(?:[-*+•]|\d+[.)])\s/;
/** The most tokens to scan ahead of or behind a trigger, which keeps the time linear. */
const MAX_SCOPE_LENGTH = 60;

/** Assigns a polarity to each token of a text, by trigger phrases and their scopes, as NegEx and ConText do. */
export class ScopeResolver {
  private matchIndex = 0;
  /** The polarity of the open forward scope. */
  private polarity = PRESENT;
  /** The polarity to restore at the closing parenthesis. */
  private outerPolarity: number | null = null;
  /** The polarity that a heading such as "No evidence of:" gives to the list items below it. */
  private listPolarity = PRESENT;
  private clauseStart = 0;
  private hasVerb = false;
  /** The first token of the label whose value starts at `valueStart`; -1 with no label. */
  private labelStart = -1;
  private valueStart = -1;

  constructor(
    private readonly text: string,
    private readonly tokens: Tokens,
    private readonly matches: readonly TermMatch[],
    /** The output: one code for each token. */
    private readonly polarities: Uint8Array,
  ) {}

  resolveScopes(): void {
    const { ids, count } = this.tokens;
    for (let index = 0; index < count;) {
      const match = this.matches[this.matchIndex];
      if (match?.start === index) {
        for (; index < match.end; index++) this.polarities[index] = this.polarity;
        this.matchIndex++;
        if (match.term.role) index = this.applyTrigger(match.term.role, match);
      } else {
        this.polarities[index] = this.polarity;
        if (isPunctuation(ids[index]!)) this.applyPunctuation(index);
        index++;
      }
    }
  }

  private startClause(index: number, polarity = PRESENT): void {
    this.clauseStart = index;
    this.polarity = polarity;
    this.hasVerb = false;
  }

  private applyPunctuation(index: number): void {
    const { ids, ends } = this.tokens;
    switch (ids[index]!) {
      case COMMA:
        if (this.startsClause(index + 1, true)) this.startClause(index + 1);
        return;
      case OPEN_PARENTHESIS:
        this.outerPolarity = this.polarity;
        return;
      case CLOSE_PARENTHESIS:
        this.polarity = this.outerPolarity ?? this.polarity;
        this.outerPolarity = null;
        return;
      case SEPARATOR: {
        this.labelStart = this.clauseStart;
        this.valueStart = index + 1;
        const isColon = this.text[ends[index]! - 1] === ":";
        return this.startClause(index + 1, isColon ? this.polarity : PRESENT);
      }
      case LINE_END: {
        const isListItem = LIST_ITEM.test(this.text.slice(ends[index], ends[index]! + 12));
        if (this.valueStart === index) {
          this.valueStart++;
          this.listPolarity = this.polarity;
        } else if (!isListItem) this.listPolarity = PRESENT;
        return this.startClause(index + 1, isListItem ? this.listPolarity : PRESENT);
      }
      case SENTENCE_END: {
        const isListNumber = ids[index - 2] === LINE_END && /\d/.test(this.text[ends[index]! - 2]!);
        if (!isListNumber) this.startClause(index + 1);
      }
    }
  }

  /** Returns the index of the next token to resolve. */
  private applyTrigger(role: TriggerRole, { start, end }: TermMatch): number {
    switch (role) {
      case "negateForward":
        this.openScope(start, NEGATED);
        break;
      case "hedgeForward":
        this.openScope(start, UNCERTAIN);
        break;
      case "negateBackward":
        this.closeScope(start, end, NEGATED);
        break;
      case "hedgeBackward":
        this.closeScope(start, end, UNCERTAIN);
        break;
      case "negateEither": {
        const isAttributive = this.matches[this.matchIndex]?.start === end && !this.endsPhrase(end);
        const isHeading = start === this.clauseStart && start !== this.valueStart;
        if (isAttributive || isHeading) this.openScope(start, NEGATED);
        else this.closeScope(start, end, NEGATED);
        break;
      }
      case "hedgeBoth":
        this.markRange(Math.max(this.clauseStart, start - 2), start, UNCERTAIN);
        this.openScope(start, UNCERTAIN);
        break;
      case "negateNextWord":
        if (end === this.tokens.count || this.endsPhrase(end)) break;
        if (this.matches[this.matchIndex]?.start === end) {
          const next = this.matches[this.matchIndex++]!;
          this.polarities.fill(NEGATED, end, next.end);
          return next.end;
        }
        this.polarities[end] = NEGATED;
        return end + 1;
      case "negatePreviousWord":
        if (this.text[this.tokens.starts[start]! - 1] === "-") this.markRange(start - 1, start, NEGATED);
        break;
      case "terminator":
        this.startClause(end);
        break;
      case "and":
        if (this.startsClause(end, false)) this.startClause(end);
        break;
      case "verb":
        this.hasVerb = true;
        break;
      case "determiner":
      case "link":
      case "or":
      case "qualifier":
      case "pseudo":
        break;
    }
    return end;
  }

  private endsPhrase(index: number): boolean {
    const match = this.matches[this.matchIndex];
    return isPunctuation(this.tokens.ids[index]!) || (match?.start === index && match.term.role !== null);
  }

  private markRange(start: number, end: number, polarity: number): void {
    for (let index = Math.max(0, start, end - MAX_SCOPE_LENGTH); index < end; index++) {
      this.polarities[index] = Math.max(this.polarities[index]!, polarity);
    }
  }

  /** A trigger that starts a value also applies to its label: "Effusion: none", "Effusion: there is no fluid". */
  private markLabel(triggerStart: number, polarity: number): void {
    const offset = triggerStart - this.valueStart;
    if (this.labelStart >= 0 && this.clauseStart === this.valueStart && offset <= (this.hasVerb ? 2 : 0)) {
      this.markRange(this.labelStart, this.valueStart, polarity);
    }
  }

  private openScope(start: number, polarity: number): void {
    this.markLabel(start, polarity);
    this.polarity = Math.max(this.polarity, polarity);
  }

  /** Applies a trigger that follows its subject. The subject may be a list: "A, B and C are not seen". */
  private closeScope(start: number, end: number, polarity: number): void {
    this.markLabel(start, polarity);
    const { ids } = this.tokens;
    let matchIndex = this.matchIndex - 2;
    let isList = false;
    let index = start - 1;
    for (; index >= Math.max(this.clauseStart, start - MAX_SCOPE_LENGTH); index--) {
      if (ids[index] === COMMA && !isList) break;
      if (this.matches[matchIndex]?.start !== index) continue;
      const { role } = this.matches[matchIndex--]!.term;
      if (role === "link") break;
      if (role === "and" || role === "or") isList = true;
    }
    this.markRange(index + 1, start, polarity);
    // "Not seen: A, B" is a heading, whose scope is what follows.
    const isHeading = start === this.clauseStart && start !== this.valueStart && ids[end] === SEPARATOR;
    this.polarity = isHeading ? polarity : PRESENT;
    this.hasVerb = true;
  }

  /** Whether the tokens from `start`, after a comma or "and", are a new statement and not the next item of a list. */
  private startsClause(start: number, isAfterComma: boolean): boolean {
    const { ids, count } = this.tokens;
    const first = this.matches[this.matchIndex];
    const firstRole = first?.start === start ? first.term.role : null;
    if (firstRole === "or") return false;
    if (firstRole === "negateForward" || firstRole === "verb") return true;
    if (isAfterComma && (firstRole === "link" || firstRole === "hedgeForward")) return true;

    let hasVerbAhead = false;
    let hasOrAhead = false;
    let isFirstItem = true;
    let matchIndex = this.matchIndex;
    for (let index = start; index < Math.min(count, start + MAX_SCOPE_LENGTH); index++) {
      const id = ids[index];
      if (id === SENTENCE_END || id === LINE_END || id === SEPARATOR) break;
      if (id === COMMA && !this.hasVerb) isFirstItem = false;
      if (this.matches[matchIndex]?.start !== index) continue;
      const { role } = this.matches[matchIndex++]!.term;
      if (role === "terminator" || role === "negateForward") break;
      if (role === "or") hasOrAhead = true;
      if (role === "verb" || role === "negateBackward" || role === "hedgeBackward") {
        hasVerbAhead = isFirstItem;
        break;
      }
    }
    if (hasVerbAhead && (firstRole === "determiner" || (this.hasVerb && !hasOrAhead))) return true;
    return this.polarity !== PRESENT && !hasOrAhead && (firstRole === "qualifier" || firstRole === "determiner");
  }
}
