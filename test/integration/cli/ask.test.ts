import { expect, test } from "vitest";
import { chainFixture } from "../../support/medcot";

test("the command prints every chain, the histogram and who answered", async () => {
  const { cli } = await chainFixture();
  const { stdout, status } = await cli("ask", "x.png", "Is there a mass?", "--samples", "3");
  expect(status).toBe(0);
  expect(stdout).toMatch(/initial: First thought \d+\.\n +review: ineffective.*\n +rewrite: Second thought/);
  expect(stdout).toMatch(
    /Answer: (yes|no), 2 of 3\n.*█.* 2\n.*█.* 1\n.*Share for .*\nNo trained specialist is in use, so vision:1b gives/,
  );
  const json = (await cli("ask", "x.png", "Is there a mass?", "--samples", "3", "--json")).json();
  expect(json.counts[json.answer]).toBe(2);
  expect(json.reads).toHaveLength(3);
  expect(Object.keys(json.reads[0])).toEqual(
    expect.arrayContaining(["initial", "effective", "rationale", "caption", "answer"]),
  );
});
