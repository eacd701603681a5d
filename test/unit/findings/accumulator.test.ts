import { expect, test } from "vitest";
import { describeStageComparison } from "../../../src/core/findings/stage-comparison";
import { createRandom } from "../../../src/engine/optimize/sampling";
import { FindingsAccumulator } from "../../../src/engine/stats/findings";
import { assignFolds } from "../../../src/engine/stats/text-classifier";

function accumulateReads(reads) {
  const accumulator = new FindingsAccumulator();
  reads.forEach(([text, isPositiveVote, isPositiveCase, caseIndex = 0], readIndex) =>
    accumulator.addRead(text, { isPositiveVote, isPositiveCase, caseIndex, readIndex }),
  );
  return accumulator;
}

test("a read counts once for a finding, by its strongest mention", () => {
  const accumulator = accumulateReads([
    ["No left effusion. Right effusion, and more pleural fluid.", true, true, 0],
    ["Possible effusion. No large effusion.", false, true, 0],
    ["Effusion.", true, false, 1],
    ["No effusion.", false, false, 1],
    ["Clear.", true, false, 1],
    ["Effusion.", null, false, 1],
  ]);
  expect(accumulator.getSummary().findings).toEqual([
    {
      name: "pleural effusion",
      counts: {
        reads: 4,
        positiveVotes: 2,
        negativeVotes: 1,
        onNormalCases: 2,
        onDiseasedCases: 2,
        falsePositives: 1,
        falseNegatives: 1,
      },
      uncertainCount: 1,
      negatedCount: 1,
      reportRate: 4 / 6,
      reportRateOnNormal: 2 / 4,
      reportRateOnDiseased: 1,
      voteShareWith: 2 / 3,
      voteShareWithout: 1 / 2,
    },
  ]);
  expect(accumulator.getSummary().totals).toMatchObject({ reads: 6, falsePositives: 2, falseNegatives: 1 });
  expect(accumulator.getReads("pleural effusion").map(({ readIndex }) => readIndex)).toEqual([0, 1, 2, 5]);
  expect(accumulator.getReads("nodule")).toEqual([]);
});

test("one image without a label has vote shares, no rates by label and no stage comparison", () => {
  const accumulator = accumulateReads([
    ["Consolidation.", true, null],
    ["No consolidation.", false, null],
  ]);
  expect(accumulator.getSummary().findings).toMatchObject([
    { voteShareWith: 1, voteShareWithout: 0, reportRateOnNormal: null, reportRateOnDiseased: null },
  ]);
  expect(accumulator.compareStages(() => null)).toBeNull();
  expect(describeStageComparison(null)).toContain("at least 10 patients");
});

/** The classes differ only in the polarity of one finding, so the classifier depends on negation. */
function simulateReads(caseCount, descriptionAccuracy, getVote) {
  const random = createRandom(3);
  return Array.from({ length: caseCount * 4 }, (_, index) => {
    const caseIndex = index >> 2;
    const isPositiveCase = caseIndex >= caseCount / 2;
    const isReported = random() < descriptionAccuracy === isPositiveCase;
    const text = isReported ? "No fracture. Consolidation." : "Fracture. No consolidation.";
    return [`${text} Word${Math.floor(random() * 20)}.`, getVote(isReported, random), isPositiveCase, caseIndex];
  });
}

test.each([
  ["verdict", 200, 0.8, (_, random) => random() < 0.5, "The verdicts limit"],
  ["description", 1500, 0.65, (isReported) => isReported, "The descriptions appear to limit"],
  ["neither", 100, 1, (isReported) => isReported, "Neither stage"],
  ["unknown", 24, 0.5, (_, random) => random() < 0.5, "cannot tell"],
])("the limiting stage is %s", (limitingStage, caseCount, accuracy, getVote, sentence) => {
  const comparison = accumulateReads(simulateReads(caseCount, accuracy, getVote)).compareStages(() => null);
  expect(comparison).toMatchObject({ limitingStage, caseCount });
  expect(describeStageComparison(comparison)).toContain(sentence);
});

test("the comparison does not depend on the order of the reads", () => {
  const reads = simulateReads(60, 0.7, (isReported) => isReported);
  const interleaved = [0, 1, 2, 3].flatMap((offset) => reads.filter((_, index) => index % 4 === offset));
  expect(accumulateReads(interleaved).compareStages(() => null)).toEqual(
    accumulateReads(reads).compareStages(() => null),
  );
});

test("a word that identifies the patient helps only if patients are ignored", () => {
  const getPatient = (caseIndex) => `patient${caseIndex >> 2}`;
  const accumulator = accumulateReads(
    Array.from({ length: 400 }, (_, index) => [getPatient(index), true, index < 200, index]),
  );
  expect(accumulator.compareStages(() => null).classifierAuc).toBeGreaterThan(0.95);
  expect(accumulator.compareStages(getPatient).classifierAuc).toBeLessThan(0.65);
});

test("identical descriptions have an AUC of one half", () => {
  const reads = Array.from({ length: 43 }, (_, index) => ["Clear lungs.", false, index < 20, index]);
  expect(accumulateReads(reads).compareStages(() => null).classifierAuc).toBe(0.5);
});

test("a patient with both labels is in one fold", () => {
  const examples = [
    { label: 0, patient: "a" },
    { label: 0, patient: "b" },
    { label: 1, patient: "b" },
  ];
  expect(assignFolds(examples)).toEqual([0, 1, 1]);
});
