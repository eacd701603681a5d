import { readFileSync } from "node:fs";
import { extractFindings } from "../../../src/core/findings/extract";

const POLARITIES = { "+": "present", "-": "negated", "?": "uncertain" };

/** One text per line, with `\n` for a line break. A mention is marked [+present], [-negated] or [?uncertain]. */
export function scoreSentences(fileName) {
  const lines = readFileSync(new URL(fileName, import.meta.url), "utf8").split("\n");
  return lines
    .filter((line) => line !== "" && !line.startsWith("//"))
    .map((line) => {
      const mentions = [];
      let removedCount = 0;
      const text = line.replaceAll("\\n", "\n").replace(/\[([-+?])([^\]]+)\]/g, (_, mark, phrase, offset) => {
        const start = offset - removedCount;
        removedCount += 3;
        mentions.push({ phrase, start, end: start + phrase.length, expected: POLARITIES[mark] });
        return phrase;
      });
      const findings = extractFindings(text);
      for (const mention of mentions) {
        const finding = findings.findLast(({ start, end }) => start < mention.end && end > mention.start);
        mention.actual = finding?.polarity ?? "missed";
      }
      return { text, mentions, errors: mentions.filter(({ expected, actual }) => expected !== actual) };
    });
}
