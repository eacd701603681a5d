import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { generatePages, REGENERATE } from "../../../scripts/docs/pages";

test("the reference and the limits are those of the code", async () => {
  for (const [file, text] of await generatePages())
    expect(readFileSync(file, "utf8").replaceAll("\r\n", "\n"), `Run: ${REGENERATE}`).toBe(text);
});
