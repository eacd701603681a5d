import fc from "fast-check";
import { expect, test } from "vitest";
import { requireJsonLines } from "../../../src/engine/providers/json-lines";

async function readValues(text, cutOffsets = []) {
  const bytes = Buffer.from(text);
  const offsets = [0, ...cutOffsets.map((offset) => offset % (bytes.length + 1)).sort((a, b) => a - b)];
  async function* generateChunks() {
    for (const [index, offset] of offsets.entries()) yield bytes.subarray(offset, offsets[index + 1]);
  }
  const values = [];
  for await (const line of requireJsonLines(generateChunks())) values.push(JSON.parse(line.toString()));
  return values;
}

test("the lines do not depend on where the chunks end, even inside a character", async () => {
  const property = fc.asyncProperty(
    fc.array(fc.string({ unit: "grapheme" })),
    fc.constantFrom("\n", "\r\n", "\n\n"),
    fc.boolean(),
    fc.array(fc.nat()),
    async (values, separator, hasFinalSeparator, cutOffsets) => {
      const text = values.map((value) => JSON.stringify(value)).join(separator) + (hasFinalSeparator ? separator : "");
      expect(await readValues(text, cutOffsets)).toEqual(values);
    },
  );
  await fc.assert(property, { seed: 1 });
});

test.each(['{"a":1}\n<html>\n', '{"a":1}\n{"a"'])("%j is an error", async (text) => {
  await expect(readValues(text)).rejects.toThrow("the reply is not JSON");
});
