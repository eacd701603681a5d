import jStat from "jstat";
import { createAucMetric } from "../../../src/engine/optimize/metrics";
import { raceArms } from "../../../src/engine/optimize/race";
import { createRandom } from "../../../src/engine/optimize/sampling";

const CASE_COUNT = 600;
const AUCS = Array.from({ length: 8 }, (_, index) => 0.65 + (0.2 * index) / 7);

/**
 * Races 8 binormal arms on 600 balanced cases. `correlation` is that of two arms' scores within a class.
 */
export async function simulateRaces(firstSeed, runCount, correlation) {
  const cases = Array.from({ length: CASE_COUNT }, (_, index) => ({ label: index % 2, patient: null }));
  const metric = createAucMetric(cases, 1);
  const allIndices = [...cases.keys()];
  const runs = [];
  for (let seed = firstSeed; seed < firstSeed + runCount; seed++) {
    const random = createRandom(~seed);
    const drawNormal = () => Math.sqrt(-2 * Math.log(random())) * Math.cos(2 * Math.PI * random());
    const shared = cases.map(() => Math.sqrt(correlation) * drawNormal());
    const scores = AUCS.map((auc) => {
      const shift = Math.SQRT2 * jStat.normal.inv(auc, 0, 1);
      return cases.map(({ label }, index) => label * shift + shared[index] + Math.sqrt(1 - correlation) * drawNormal());
    });
    const evaluate = async (arms, indices) => arms.map((arm) => indices.map((index) => scores[arm][index]));
    const result = await raceArms({ armCount: AUCS.length, cases, metric, evaluate, seed });
    const sweep = scores.map((row) => metric.estimate(row, allIndices).value);
    // A study also evaluates the last remaining arm on the cases that the race did not reach.
    const finalCount = CASE_COUNT - result.arms[result.leaderIndex].caseCount;
    runs.push({
      isSuccess: Math.max(...sweep) - sweep[result.leaderIndex] <= 0.01,
      callShare: (result.evaluationCount + finalCount) / (AUCS.length * CASE_COUNT),
    });
  }
  const computeMean = (getValue) => runs.reduce((sum, run) => sum + Number(getValue(run)), 0) / runCount;
  return {
    successRate: computeMean((run) => run.isSuccess),
    meanCallShare: computeMean((run) => run.callShare),
    successRateWithin40Percent: computeMean((run) => run.isSuccess && run.callShare <= 0.4),
  };
}
