import { existsSync } from "node:fs";
import { setImmediate as nextTurn } from "node:timers/promises";
import fc from "fast-check";
import { expect, test } from "vitest";
import { callRecords, createRecoveryFixture } from "../../support/proof";
import { replyByParity } from "../../support/scripted";

const [CASES, SAMPLES, PARALLEL] = [10, 3, 2];

/** Every reply of the study differs, so a text names its call. */
function replyTo(request) {
  const reply = replyByParity(request);
  if (request.kind === "describe") return { text: reply };
  return { ...reply, text: `${/Finding \d+\./.exec(request.prompt)[0]} ${reply.text}` };
}

/** Phases are found by what the process does and not by the clock, so that a busy machine shifts none. */
const moment = fc.record({
  phase: fc.constantFrom("start", "start", "render", "call", "write", "write"),
  share: fc.integer({ min: 0, max: 999 }).map((thousandths) => thousandths / 1000),
  replies: fc.integer({ min: 1, max: 6 }),
});

test("a study killed at 24 random moments loses no finished call, repeats none, and ends with the undisturbed report", async () => {
  let interceptRequest;
  const script = (request) => interceptRequest?.(request) ?? replyTo(request);
  const { spawnCli, engine, server, expectWhole } = await createRecoveryFixture(script, {
    cases: CASES,
    samples: SAMPLES,
  });
  const readCallTexts = () =>
    existsSync(engine.store.root) ? callRecords(engine.store.root).map(({ text }) => text) : [];
  /** How long the phases took when they were last seen whole. */
  const lengths = { start: 250, render: 250 };
  let stored = [];

  for (const { phase, share, replies } of fc.sample(fc.noBias(moment), { seed: 9, numRuns: 24 })) {
    const running = spawnCli("study", "s.study.yaml", "--parallel", `${PARALLEL}`);
    const kill = () => running.child.kill("SIGKILL");
    const began = performance.now();
    let planned;
    if (phase === "start") setTimeout(kill, share * lengths.start);
    running.child.stderr.once("data", () => {
      lengths.start = (planned = performance.now()) - began;
      if (phase === "render") setTimeout(kill, share * lengths.render);
    });
    const answered = [];
    let asked = 0;
    interceptRequest = (request) => {
      if (asked++ === 0 && planned) lengths.render = performance.now() - planned;
      // Each life gets only a few replies, so the work lasts through all of them.
      if (phase === "start" || phase === "render" || asked > replies) return new Promise(() => {});
      answered.push(replyTo(request).text);
      if (asked < replies) return undefined;
      setTimeout(kill, share * 8);
      return { ...replyTo(request), restMs: phase === "call" ? 50 : 0 };
    };
    const { stderr } = await running;
    expect(running.child.signalCode, stderr).toBe("SIGKILL");
    // A request that was sent just before the kill must not count as the next process's.
    interceptRequest = () => new Promise(() => {});
    for (let turn = 0; turn < 10; turn++) await nextTurn();

    const now = readCallTexts();
    expect(stored.filter((text) => !now.includes(text))).toEqual([]);
    expect(answered.filter((text) => stored.includes(text))).toEqual([]);
    // Only a call that still held its slot can be missing.
    expect(answered.filter((text) => !now.includes(text)).length).toBeLessThanOrEqual(PARALLEL);
    stored = now;
  }

  const all = 2 * CASES * SAMPLES;
  expect(stored.length).toBeGreaterThan(all / 5);
  expect(stored.length).toBeLessThan(all);
  interceptRequest = undefined;
  server.take();
  await expectWhole();
  expect(server.requests).toHaveLength(all - stored.length);
  expect([readCallTexts().length, new Set(readCallTexts()).size]).toEqual([all, all]);
});
