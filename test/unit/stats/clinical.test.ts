import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { runSignTest } from "../../../src/core/binomial";
import { computePairedDifference } from "../../../src/engine/stats/paired-difference";
import { getEvaluator } from "../../../src/engine/tasks/evaluators";
import { selectCases } from "../../../src/figures/case-selection";
import { listFlowStages } from "../../../src/figures/flow";
import { present } from "../../../src/figures/presentation";
import { arrangeFigures } from "../../../src/figures/sections";
import { createRandom, createRun, createTask, simulate, toCaseResult } from "./fixtures";
import { buildSample, toFloats } from "./metric-fixtures";

describe("McNemar's test", () => {
  function compareCounts(gainedCount, lostCount, tiedCount, casesPerPatient = 1) {
    const signs = [gainedCount, lostCount, tiedCount].flatMap((count, kind) => Array(count).fill([1, -1, 0][kind]));
    const sample = buildSample(
      signs.map(() => 0),
      signs.map((_, index) => Math.floor(index / casesPerPatient)),
    );
    return computePairedDifference(
      sample,
      toFloats(signs.map((sign) => Number(sign > 0))),
      toFloats(signs.map((sign) => Number(sign < 0))),
    );
  }

  test("finds 4 discordant cases against 0 not significant", () => {
    const { p, interval } = compareCounts(4, 0, 36);
    expect(p).toBeCloseTo(0.125, 12);
    expect(interval[0]).toBeLessThan(0);
  });

  test("is exact, is never less strict with repeated patients, and agrees with its interval", () => {
    const count = fc.nat(40);
    const property = fc.property(
      count,
      count,
      fc.integer({ min: 1, max: 60 }),
      fc.integer({ min: 1, max: 3 }),
      (gained, lost, tied, size) => {
        const { p, interval } = compareCounts(gained, lost, tied, size);
        if (size === 1) expect(p).toBe(runSignTest(gained, lost));
        if (p < 0.05) expect(runSignTest(gained, lost)).toBeLessThan(0.05);
        expect(interval[0] > 0 || interval[1] < 0).toBe(p < 0.05);
      },
    );
    fc.assert(property, { seed: 1, numRuns: 500 });
  });
});

const TASKS = {
  binary: createTask(["normal", "pneumonia"], 1),
  "binary, disease first": createTask(["pneumonia", "normal"], 0),
  "three classes": createTask(["a", "b", "c"], null),
  "three classes, one positive": createTask(["a", "b", "c"], 2),
  ordinal: { ...createTask(["none", "mild", "severe"], null), kind: "ordinal", positives: [1, 2] },
  multilabel: { ...createTask(["edema", "effusion"], null), kind: "multilabel" },
};

/** A model, another model's scores and a reader who is always right. */
function createStudy(task, caseCount, evaluation = {}, split = "all") {
  const { drawUniform } = createRandom(3);
  const isMultilabel = task.kind === "multilabel";
  const cases = simulate(caseCount, [1], 4, task.classes.length);
  const results = cases.map((item) => {
    const toOneHot = (label) => task.classes.map((_, index) => Number(index === label));
    const truth = toOneHot(item.label);
    return {
      ...toCaseResult(item),
      ...(isMultilabel && {
        target: truth,
        arms: item.arms.map(({ votes, soft }) => ({
          votes: votes.map((vote) => (vote < 0 ? vote : toOneHot(vote))),
          soft,
        })),
      }),
      metadata: { Sex: drawUniform() < 0.5 ? "F" : "M" },
      comparators: [item.index === 0 ? null : truth.map((value) => (value + 2 * drawUniform()) / 6), truth],
    };
  });
  const comparators = ["scores", "decisions"].map((source) => ({ name: `their ${source}`, source }));
  const counts = { filteredCount: 0, eligibleCount: caseCount, partCount: caseCount };
  const record = createRun(cases, {
    task,
    split,
    evaluation: { subgroups: [{ column: "Sex" }], comparators, ...counts, ...evaluation },
  });
  const evaluator = getEvaluator(task);
  return { record, results, evaluator, analysis: evaluator.analyze(record, results) };
}

describe.each(Object.entries(TASKS))("a study of the kind %s", (_, task) => {
  const thresholdRule = task === TASKS["three classes"] ? undefined : "youden";

  test.each([1, 150])("has whole tables for %i cases", (caseCount) => {
    for (const { id, head, rows } of present(createStudy(task, caseCount, { thresholdRule }).analysis).getTables()) {
      expect(new Set(rows.map(({ length }) => length)), id).toEqual(new Set([head.length]));
      expect(rows.join(), id).not.toMatch(/NaN|undefined|null/);
    }
  });

  test("ranks the scores but not the reader, and lists the cases that each group and cell counts", () => {
    const { record, results, evaluator, analysis } = createStudy(task, 150, { thresholdRule });
    const rows = evaluator.listRows(record, results);
    expect(analysis.arms[1].auc).toBeGreaterThan(0.6);
    expect(analysis.arms[2].auc).toBeNull();
    expect(analysis.comparisons).toMatchObject([{ a: 0, b: 1, cases: 149 }]);
    const countCases = (selection) => selectCases(analysis, rows, selection).rows.length;
    analysis.arms.forEach(({ subgroups, confusion = [] }, armIndex) => {
      for (const { value, cases } of subgroups[0]?.groups ?? [])
        expect(countCases({ kind: "subgroup", armIndex, columnIndex: 0, value })).toBe(cases);
      const listed = confusion.map((counts, trueClass) =>
        counts.map((_, predictedClass) => countCases({ kind: "cell", armIndex, trueClass, predictedClass })),
      );
      expect(listed).toEqual(confusion);
    });
    const reader = analysis.arms[2];
    expect((reader.accuracy ?? reader.classes[0].sensitivity).value).toBe(1);
    expect(arrangeFigures(present(analysis).getFigures()).headline.map(({ kind }) => kind)).toEqual(["table", "plot"]);
  });

  test.runIf(thresholdRule)("takes a held-out threshold from the tuning fit alone", () => {
    const tuning = createStudy(task, 90, { thresholdRule }, "tuning");
    const fits = [0, 1].map((armIndex) => tuning.evaluator.fitArm({ ...tuning, armIndex }, thresholdRule));
    const listThresholds = ({ analysis }) =>
      analysis.arms.flatMap((arm) => arm.classes ?? arm).map(({ threshold }) => threshold);
    expect(listThresholds(createStudy(task, 30, { thresholdRule, fits }, "held-out"))).toEqual(listThresholds(tuning));
    expect(new Set(listThresholds(createStudy(task, 30, { thresholdRule }, "held-out")))).toEqual(new Set([null]));
  });
});

test("without a split, every table at a selected threshold says that it was selected on the reported cases", () => {
  const tables = present(createStudy(TASKS.binary, 40, { thresholdRule: { sensitivity: 0.9 } }).analysis).getTables();
  expect(tables.filter(({ caption }) => caption.includes("same cases that are reported")).map(({ id }) => id)).toEqual([
    "decisions",
    "predictive-values",
    "decision-comparisons",
  ]);
});

test("each stage of the flow diagram is the one before it less its exclusions", () => {
  const { record, analysis } = createStudy(
    TASKS.binary,
    20,
    { filteredCount: 7, eligibleCount: 100, partCount: 45 },
    "tuning",
  );
  const skipped = { "blank label": 3, "comparator their scores: row matches no case": 9 };
  const stages = listFlowStages({ ...record, skipped }, analysis);
  expect(stages.map(({ count }) => count)).toEqual([110, 100, 20, 20]);
  stages.slice(1).forEach((stage, index) => {
    expect(stages[index].exclusions.reduce((rest, { count }) => rest - count, stages[index].count)).toBe(stage.count);
  });
});
