/** A longer cell is not split, which bounds the work of the regular expressions below. */
const MAX_LIST_LENGTH = 10_000;

const OPENING_BRACKET = String.raw`[[{]|(?:c|list|set|frozenset|tuple|(?:np\.)?(?:array|str_))?\(`;
const QUOTED_ITEM = String.raw`'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[‘“][^’”]*[’”]`;
const BARE_ITEM = String.raw`(?:[^,()[\]{}]|\([^()]*\))+`;
const LIST_TOKEN = new RegExp(
  String.raw`\s*(?:(?<open>${OPENING_BRACKET})|(?<close>[\])}])|[,;]|u?(?<quoted>${QUOTED_ITEM})|(?<bare>${BARE_ITEM}))`,
  "gsy",
);

/** In order of precedence, so that "Nodule/Mass|Edema" yields "Nodule/Mass" before that is split. */
const SEPARATORS = [
  /\|/,
  /[\n\t]/,
  /[;；]/,
  /[,，、]/,
  / and |[&+](?= ?\p{L})/iu,
  // A slash between two single letters belongs to an abbreviation, such as "r/o" or "N/A".
  /(?<!\b[a-z])\/|\/(?![a-z]\b)/i,
];

/** Most labels have no separator, which one test shows. */
const PLAIN_WORDS = /^(?!.* and )[a-z_ -]+$/i;
const DECIMAL_COMMA_NUMBER = /^[+-]?\d+,\d+(e[+-]?\d+)?$/i;
const SPACE_SEPARATED_NUMBERS = /^\d+(\.\d*)?( +\d+(\.\d*)?)+$/;

function unquoteItem(quoted: string): string {
  return quoted
    .slice(1, -1)
    .replace(/\\(?:u([\da-f]{4})|(['"\\/]))/gi, (_, hex?: string, character?: string) =>
      hex === undefined ? character! : String.fromCharCode(parseInt(hex, 16)),
    );
}

/**
 * Returns the items of a list, tuple, set or array as Python, NumPy, JSON, R or PostgreSQL prints it, with nested lists
 * flattened. Returns undefined for any other text, including a dictionary, whose values may negate its keys.
 */
export function parseListLiteral(text: string): string[] | undefined {
  if (text === "character(0)") return [];
  if (text.length > MAX_LIST_LENGTH || !/[\])}]$/.test(text)) return undefined;
  const items: string[] = [];
  let depth = 0;
  let followsItem = false;
  for (const token of text.matchAll(LIST_TOKEN)) {
    const { open, close, quoted, bare } = token.groups!;
    if (open) depth++;
    if (depth === 0 || (bare && (followsItem || bare.includes(":")))) return undefined;
    if (close && --depth === 0) return token.index + token[0].length === text.length ? items : undefined;
    const item = quoted ? unquoteItem(quoted) : bare;
    if (item !== undefined) items.push(item.trim());
    followsItem = item !== undefined;
  }
  return undefined;
}

/** In "[0, 1, 0]" the positions carry the meaning, so its items are not labels. */
function isIndicatorVector(items: string[]): boolean {
  const values = items.flatMap((item) => item.split(/\s+/));
  return values.length > 1 && values.every((value) => /^([01](\.0*)?|true|false)$/i.test(value));
}

/** Splits `text` by one level. Returns undefined if it is a single label. */
function splitOnce(text: string): string[] | undefined {
  if (text.length > MAX_LIST_LENGTH || PLAIN_WORDS.test(text) || DECIMAL_COMMA_NUMBER.test(text)) return undefined;
  const items = parseListLiteral(text);
  if (items) return isIndicatorVector(items) ? undefined : items;
  if (SPACE_SEPARATED_NUMBERS.test(text)) return text.split(/ +/);
  const separator = SEPARATORS.find((candidate) => candidate.test(text));
  if (separator) return text.split(separator);
  return /^('.*'|".*")$/.test(text) ? [text.slice(1, -1)] : undefined;
}

/** Returns the non-empty labels in a cell, in order. Text for which `isKnownLabel` is true is never split. */
export function splitLabels(cell: string, isKnownLabel: (text: string) => boolean = () => false): string[] {
  const text = cell.trim();
  if (text === "") return [];
  const items = isKnownLabel(text) ? undefined : splitOnce(text);
  return items ? items.flatMap((item) => splitLabels(item, isKnownLabel)) : [text];
}
