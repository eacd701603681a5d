import { expect, test } from "vitest";
import { groupByValue } from "../../../src/engine/stats/grouping";
import { analyzeAccuracySubgroups } from "../../../src/engine/stats/subgroups";
import { createRandom } from "./fixtures";
import { buildSample } from "./metric-fixtures";

function analyzeQuestions(questions) {
  const sample = buildSample(
    questions.map(() => 0),
    questions.map(({ image }) => image),
    1,
  );
  const grouping = groupByValue(
    "type",
    questions.map(({ group }) => group),
  );
  return analyzeAccuracySubgroups(
    sample,
    Float64Array.from(questions, ({ outcome }) => outcome),
    grouping,
  );
}

/** Each text is a group, each word an image, and each digit a question's outcome. */
const parseGroups = (texts) =>
  texts.flatMap((text, group) =>
    text
      .split(" ")
      .flatMap((digits, image) =>
        [...digits].map((digit) => ({ group: `${group}`, image: `${group} ${image}`, outcome: Number(digit) })),
      ),
  );

const GROUPS = [
  "010 00 11 00 101 111 000 1 10 00 10 001",
  "111 11 0 1 1 00 01 110 01 1 111 1",
  "111 1 011 111 100 1 1 011 1 1 10 10",
];

test("the test equals Wald's on statsmodels' cluster-robust logits, and a small group does not enter it", () => {
  const { groups, test: result } = analyzeQuestions(parseGroups([...GROUPS, "0 0 0"]));
  expect(groups.map(({ isTooSmall }) => isTooSmall)).toEqual([false, false, false, true]);
  expect(result).toEqual({
    chiSquare: expect.closeTo(5.48446924964856, 9),
    degreesOfFreedom: 2,
    p: expect.closeTo(0.06442621749063547, 9),
  });
});

test("a group without an error is tested too", () => {
  const { groups, test: result } = analyzeQuestions(parseGroups([GROUPS[0], Array(30).fill("1").join(" ")]));
  expect(groups[1]).toMatchObject({ accuracy: 1, cases: 30, patients: 30 });
  expect(result.p).toBeLessThan(0.01);
});

test("equal groups that share their images differ in 3 to 7% of seeded runs", () => {
  const { drawUniform } = createRandom(1);
  const runCount = 1000;
  let rejectionCount = 0;
  for (let run = 0; run < runCount; run++) {
    const questions = Array.from({ length: 60 }, (_, image) => {
      const accuracy = 0.3 + 0.7 * drawUniform();
      return Array.from({ length: 3 }, () => ({
        image: `${image}`,
        group: `${Math.floor(3 * drawUniform())}`,
        outcome: Number(drawUniform() < accuracy),
      }));
    }).flat();
    if (analyzeQuestions(questions).test.p < 0.05) rejectionCount++;
  }
  expect(rejectionCount / runCount).toBeGreaterThan(0.03);
  expect(rejectionCount / runCount).toBeLessThan(0.07);
});
