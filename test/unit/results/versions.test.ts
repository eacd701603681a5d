import { expect, test } from "vitest";
import { analyzeClassification } from "../../../src/engine/stats/analyze";
import { createFormat } from "../../../src/engine/store/run-format";
import { StoredRun } from "../../../src/engine/store/runs";
import { createFixture } from "../../support/fixture";
import { createRun, simulate, toCaseResult } from "../stats/fixtures";

test("arms of two runs are matched by case id, and refused if their labels differ", async () => {
  const { engine } = await createFixture();
  const storeRun = (id, results) => {
    const run = new StoredRun(engine.store, createFormat(createRun(results, { id })));
    run.start([]);
    for (const result of results)
      run.append(
        toCaseResult(result),
        result.arms.map(() => []),
      );
    return { run: id, armIndex: 0 };
  };
  const results = simulate(30, [0.3, 1], 4);
  const later = results.slice(5).map((result) => ({ ...result, index: 29 - result.index, arms: [result.arms[1]] }));
  const first = storeRun("first", results);
  const opened = await engine.openResults("first");
  const { rows, valueA, valueB, ...paired } = opened.compareVersions(first, storeRun("later", later));
  const [{ soft, adjustedP, ...expected }] = analyzeClassification(opened.record, results.slice(5)).comparisons;
  expect({ a: 0, b: 1, aucA: valueA, aucB: valueB, ...paired }).toEqual(expected);
  const row = opened.listRows()[5];
  expect(rows[0]).toMatchObject({ a: row, b: { id: "case-5.png", index: 24, scores: [row.scores[1]] } });
  const relabelled = storeRun(
    "relabelled",
    results.map((result) => ({ ...result, label: 0 })),
  );
  expect(() => opened.compareVersions(first, relabelled)).toThrow(/cannot be paired/);
});
