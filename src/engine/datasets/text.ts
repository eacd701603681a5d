/** The same for all spellings of one label or column name: "No_Finding" and "no finding", or "1,0" and 1. */
export function normalizeKey(text: string | number | boolean): string {
  if (typeof text === "string" && /^[1-9]\d*$/.test(text)) return text;
  const plain = String(text).normalize("NFKC").trim().toLowerCase().replace("\u2212", "-");
  // A comma before exactly three digits may mark thousands, so it is not a decimal comma.
  if (/^[+-]?\d{1,15}(\.\d+|,(?!\d{3}$)\d+)?(e[+-]\d\d?)?$/.test(plain)) return String(Number(plain.replace(",", ".")));
  return plain.replace(/(?<=[\p{L}\p{N}])[\s_-]+(?=[\p{L}\p{N}])/gu, " ").replace(/\.$/, "");
}

/** Orders by code unit, which no locale or platform changes. */
export function compareText(a: string, b: string): number {
  return a < b ? -1 : a > b ? 1 : 0;
}

/** Caches the result of `compute` for each key. A function without parameters is thus evaluated lazily, once. */
export function memoize<Value, Key = void>(compute: (key: Key) => Value): (key: Key) => Value {
  const cache = new Map<Key, Value>();
  return (key) => {
    let value = cache.get(key);
    if (value !== undefined || cache.has(key)) return value as Value;
    value = compute(key);
    cache.set(key, value);
    return value;
  };
}

/** Returns a function that maps every spelling of a name to the first one that it was given. */
export function createSpellingNormalizer(): (name: string) => string {
  const spellings = new Map<string, string>();
  return (name) => {
    const key = normalizeKey(name);
    if (!spellings.has(key)) spellings.set(key, name);
    return spellings.get(key)!;
  };
}

/** en-GB has no comma before "and". */
const getListFormat = memoize(() => new Intl.ListFormat("en-GB"));

/** Returns "a, b and c", truncated after `maxCount` items. */
export function formatList(items: readonly string[], maxCount = 20): string {
  const shown = items.length > maxCount ? [...items.slice(0, maxCount), `${items.length - maxCount} more`] : items;
  return shown.length > 0 ? getListFormat().format(shown) : "none";
}

/** Quotes and truncates user input for a one-line message. */
export function quoteText(text: string): string {
  return JSON.stringify(text.length > 80 ? `${text.slice(0, 80)}…` : text);
}

export function countEach<T>(items: Iterable<T>): Map<T, number> {
  const counts = new Map<T, number>();
  for (const item of items) counts.set(item, (counts.get(item) ?? 0) + 1);
  return counts;
}

export function groupBy<Item, Key>(items: Iterable<Item>, getKey: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) {
    const key = getKey(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}

/** Returns the first non-empty group of a match in `text`, or the whole match if there is none. */
export function findPatternMatch(pattern: RegExp | undefined, text: string): string | undefined {
  const match = pattern?.exec(text);
  return match ? (match.slice(1).find(Boolean) ?? match[0]) : undefined;
}
