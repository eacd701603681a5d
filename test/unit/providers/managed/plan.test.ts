import fc from "fast-check";
import { expect, test } from "vitest";
import { planServer } from "../../../../src/engine/providers/managed/plan";
import { isAtLeast } from "../../../../src/engine/providers/versions";
import { MEDGEMMA_INFO } from "../../../support/scripted";

const GIB = 2 ** 30;
const medgemma = { name: "m", bytes: 3.3e9, families: ["gemma3"], modelInfo: MEDGEMMA_INFO, contextTokens: 2304 };
const createCard = (freeGib) => ({
  device: { isGpu: true, usesHostMemory: false, freeBytes: freeGib * GIB },
  hostBytes: 24 * GIB,
});
const MACHINES = {
  "24 GB card": createCard(23),
  "8 GB card": createCard(7.2),
  // Metal reports 10.7 GiB as free, and `measureHostBytes` gives half of the 16.
  "16 GB Mac": { device: { isGpu: true, usesHostMemory: true, freeBytes: 10.7 * GIB }, hostBytes: 8 * GIB },
  CPU: { device: { isGpu: false, usesHostMemory: true, freeBytes: 22 * GIB }, hostBytes: 22 * GIB },
};
const plan = (version, machine, models = [medgemma], maxSlots = undefined) =>
  planServer(models, { version, ...MACHINES[machine] }, maxSlots);

test.each([
  ["0.40.25", "24 GB card", 16, true],
  ["0.40.25", "8 GB card", 6, true],
  ["0.40.25", "16 GB Mac", 6, true],
  ["0.40.25", "CPU", 16, true],
  ["0.40.23", "24 GB card", 16, false],
  ["0.32.15", "8 GB card", 8, false],
  ["0.32.15", "16 GB Mac", 8, false],
  ["0.32.15", "CPU", 16, false],
  ["0.24.0", "24 GB card", 16, true],
  ["0.24.0", "8 GB card", 8, true],
  ["0.24.0", "16 GB Mac", 8, true],
  ["0.24.0", "CPU", 1, false],
])("MedGemma on Ollama %s and a %s gets %i slots (shared prefixes: %s)", (version, machine, slots, sharesPrefixes) => {
  expect(plan(version, machine)).toMatchObject({ slots, sharesPrefixes, env: { OLLAMA_NUM_PARALLEL: String(slots) } });
});

test("a current Ollama gets the variables for prefix sharing, and a bounded RAM cache", () => {
  expect(plan("0.40.25", "24 GB card").env).toMatchObject({
    LLAMA_ARG_KV_UNIFIED: "1",
    LLAMA_ARG_SWA_FULL: "1",
    LLAMA_ARG_CACHE_RAM: "1024",
  });
  expect(plan("0.40.25", "24 GB card").env).not.toHaveProperty("OLLAMA_MULTIUSER_CACHE");
  expect(plan("0.40.23", "24 GB card").env).not.toHaveProperty("LLAMA_ARG_SWA_FULL");
});

test("before 0.30, only a model on the Go engine gets the shared cache", () => {
  expect(plan("0.24.0", "24 GB card").env.OLLAMA_MULTIUSER_CACHE).toBe("1");
  const withProjector = plan("0.24.0", "24 GB card", [{ ...medgemma, projectorInfo: {} }]);
  expect(withProjector.env).not.toHaveProperty("OLLAMA_MULTIUSER_CACHE");
});

test("on a 16 GB Mac, weights, slots and the RAM cache stay under half of the memory", () => {
  const { slots, env } = plan("0.40.25", "16 GB Mac");
  // 34 layers of 4 heads hold 512 16-bit values for each token.
  const slotBytes = 34 * 4 * 512 * 2 * medgemma.contextTokens;
  const computeBytes = GIB;
  expect(medgemma.bytes + computeBytes + slots * slotBytes + env.LLAMA_ARG_CACHE_RAM * 2 ** 20).toBeLessThan(8 * GIB);
});

test.each([
  ["qwen25vl", "0.24.0", 1],
  ["qwen25vl", "0.30.0", 16],
  ["qwen3vl", "0.40.14", 1],
  ["qwen3vl", "0.40.15", 16],
  ["qwen35", "0.40.25", 16],
])("%s on Ollama %s gets %i slots", (family, version, slots) => {
  expect(plan(version, "24 GB card", [{ ...medgemma, families: [family] }]).slots).toBe(slots);
});

test("a second model, an unknown shape and a slot limit each lower the slots", () => {
  expect(plan("0.40.25", "8 GB card", [medgemma, medgemma]).slots).toBe(1);
  expect(plan("0.40.25", "24 GB card", [{ ...medgemma, modelInfo: {} }]).slots).toBe(1);
  expect(plan("0.40.25", "24 GB card", [medgemma], 8).slots).toBe(8);
});

test("a job that may use few of the machine's cores gets as many threads", () => {
  expect(planServer([medgemma], { version: "0.40.25", ...MACHINES.CPU, threadLimit: 8 }).env.LLAMA_ARG_THREADS).toBe(
    "8",
  );
});

test("more memory never gives fewer slots", () => {
  const countSlots = (version, freeGib) => planServer([medgemma], { version, ...createCard(freeGib) }).slots;
  const gib = fc.double({ min: 0, max: 20, noNaN: true });
  const property = fc.property(fc.constantFrom("0.24.0", "0.32.1", "0.40.25"), gib, gib, (version, free, extra) => {
    expect(countSlots(version, free + extra)).toBeGreaterThanOrEqual(countSlots(version, free));
  });
  fc.assert(property, { seed: 1 });
});

test.each([
  ["0.40.24", true],
  ["0.40.9", false],
  ["0.40.24-rc1", true],
  ["0.41.0", true],
  ["1.0", true],
  ["0.5.30", false],
  ["0.0.0", true],
])("%s is at least 0.40.24: %s", (version, expected) => {
  expect(isAtLeast(version, "0.40.24")).toBe(expected);
});
