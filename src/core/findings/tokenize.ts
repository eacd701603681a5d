/** Token ids of punctuation. A word's id is its hash. */
export const SENTENCE_END = 1;
export const LINE_END = 2;
export const COMMA = 3;
/** Separates a label from its value: a colon, a question mark, a table's cell border or a dash between spaces. */
export const SEPARATOR = 4;
export const OPEN_PARENTHESIS = 5;
export const CLOSE_PARENTHESIS = 6;

export const isPunctuation = (id: number) => id > 0 && id <= CLOSE_PARENTHESIS;

const ASCII_IDS = new Uint8Array(128);
for (const [characters, id] of [
  [".!;", SENTENCE_END],
  ["\n", LINE_END],
  [",", COMMA],
  [":?|=", SEPARATOR],
  ["(", OPEN_PARENTHESIS],
  [")", CLOSE_PARENTHESIS],
] as const) {
  for (const character of characters) ASCII_IDS[character.charCodeAt(0)] = id;
}

/** The lower-case code of each ASCII letter and digit; 0 for other characters. */
const ASCII_WORD_CODES = Uint8Array.from({ length: 128 }, (_, code) => {
  const character = String.fromCharCode(code);
  return /[a-z\d]/i.test(character) ? character.toLowerCase().charCodeAt(0) : 0;
});

function getWordCode(code: number): number {
  if (code < 128) return ASCII_WORD_CODES[code]!;
  const character = String.fromCharCode(code);
  return /[\p{L}\p{N}]/u.test(character) ? character.toLowerCase().charCodeAt(0) : 0;
}

const INNER_PERIOD = /\.(?:\d|(?<=\b(?:e\.g|i\.e|vs)\.)|(?<=\be\.)g|(?<=\bi\.)e)/iy;

/** The id of the punctuation at `index`; 0 for white space, Markdown markup and a period that ends no sentence. */
function getPunctuationId(text: string, index: number): number {
  const character = text[index];
  if (character === ".") {
    INNER_PERIOD.lastIndex = index;
    return INNER_PERIOD.test(text) ? 0 : SENTENCE_END;
  }
  if (character === "—") return SEPARATOR;
  if (character === "-" || character === "–") return text[index - 1] === " " && text[index + 1] === " " ? SEPARATOR : 0;
  return ASCII_IDS[text.charCodeAt(index)] ?? 0;
}

/** Parallel arrays, of which the first `count` entries are valid. */
export interface Tokens {
  count: number;
  ids: Int32Array;
  starts: Int32Array;
  ends: Int32Array;
}

export function createTokens(capacity: number): Tokens {
  return { count: 0, ids: new Int32Array(capacity), starts: new Int32Array(capacity), ends: new Int32Array(capacity) };
}

/**
 * Splits `text` into words and punctuation, and skips `\boxed{…}`. Words are case-folded FNV-1a hashes, so no
 * substring is allocated. `tokens` is overwritten, and needs a capacity of `text.length`.
 */
export function tokenize(text: string, tokens = createTokens(text.length)): Tokens {
  const { ids, starts, ends } = tokens;
  let count = 0;
  let index = 0;
  const { length } = text;
  while (index < length) {
    const start = index;
    const code = text.charCodeAt(index++);
    if (code === 32) continue;
    let id = getWordCode(code);
    if (id !== 0) {
      id = Math.imul(0x811c9dc5 ^ id, 0x01000193);
      for (; index < length; index++) {
        const wordCode = getWordCode(text.charCodeAt(index));
        if (wordCode === 0) break;
        id = Math.imul(id ^ wordCode, 0x01000193);
      }
    } else if (code === 92 && text.startsWith("boxed{", index)) {
      index = text.indexOf("}", index) + 1 || text.length;
      id = SENTENCE_END;
    } else {
      id = getPunctuationId(text, start);
      // A separator at the start of a line is a list marker or a table's left border.
      if (id === 0 || (id === SEPARATOR && (count === 0 || ids[count - 1] === LINE_END))) continue;
    }
    ids[count] = id;
    starts[count] = start;
    ends[count++] = index;
  }
  tokens.count = count;
  return tokens;
}
