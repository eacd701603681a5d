import { createRandom } from "../../../src/engine/optimize/sampling";

/**
 * A scripted task where better wording exists. A prompt is a list of lines. Each case has a kind, and a kind's own
 * line raises the chance of a correct answer on it. Harmful lines lower that chance on every case, and any edit redraws
 * a tenth of the answers. The objective is accuracy.
 */
export const CASE_COUNT = 300;
export const INITIAL_PROMPT = "Classify the findings.";
/** The shares of the kinds that have a helpful line. The other cases are of no kind. */
const KIND_SHARES = [0.2, 0.14, 0.1, 0.07, 0.05, 0.04];
const ACCURACY = { withoutLine: 0.35, withLine: 0.9, noKind: 0.9, harmfulLine: -0.06 };

export function createUniform(...parts) {
  let hash = 0x811c9dc5;
  const text = parts.join("\0");
  for (let index = 0; index < text.length; index++) hash = Math.imul(hash ^ text.charCodeAt(index), 0x01000193);
  return createRandom(hash);
}

function getKindAccuracy(prompt, kind) {
  const lines = prompt.split("\n");
  const own = lines.includes(`Helpful line ${kind}`) ? ACCURACY.withLine : ACCURACY.withoutLine;
  const harmfulCount = lines.filter((line) => line.startsWith("Harmful")).length;
  return Math.max(0, (kind < 0 ? ACCURACY.noKind : own) + harmfulCount * ACCURACY.harmfulLine);
}

/** The accuracy on the population, which no optimizer sees: 0.57 at the start, and at most 0.90. */
export function getTrueAccuracy(prompt) {
  const noKindShare = 1 - KIND_SHARES.reduce((sum, share) => sum + share);
  const sum = KIND_SHARES.reduce((total, share, kind) => total + share * getKindAccuracy(prompt, kind), 0);
  return sum + noKindShare * getKindAccuracy(prompt, -1);
}

/** One seed's cases, objective and proposer. `getCallCount` counts proposals and distinct (prompt, case) pairs. */
export function createTask(seed) {
  const random = createUniform("cases", seed);
  const cases = Array.from({ length: CASE_COUNT }, (_, index) => {
    let remainder = random();
    const kind = KIND_SHARES.findIndex((share) => (remainder -= share) < 0);
    return { label: index % 2, patient: null, kind, difficulty: random() };
  });
  const evaluated = new Set();
  let proposalCount = 0;
  return {
    cases,
    getCallCount: () => evaluated.size + proposalCount,
    scoreCase(prompt, caseIndex) {
      evaluated.add(`${caseIndex} ${prompt}`);
      const draw = createUniform(seed, caseIndex, prompt);
      const { kind, difficulty } = cases[caseIndex];
      return Number((draw() < 0.1 ? draw() : difficulty) < getKindAccuracy(prompt, kind));
    },
    /** Addresses one of the errors 40% of the time; otherwise adds a neutral or a harmful line, or deletes a line. */
    proposeEdit(prompt, errorIndices) {
      const draw = createUniform("proposal", seed, proposalCount++);
      const lines = prompt.split("\n");
      const action = draw();
      const kind = cases[errorIndices[Math.floor(draw() * errorIndices.length)]]?.kind ?? -1;
      const helpful = `Helpful line ${kind}`;
      if (action < 0.4 && kind >= 0 && !lines.includes(helpful)) lines.push(helpful);
      else if (action >= 0.9 && lines.length > 1) lines.splice(1 + Math.floor(draw() * (lines.length - 1)), 1);
      else lines.push(`${action >= 0.7 ? "Harmful" : "Neutral"} line ${proposalCount}`);
      return lines.join("\n");
    },
  };
}
