import { expect, onTestFinished, test, vi } from "vitest";
import { formatError } from "../../../src/core/errors";
import { managedPorts } from "../../../src/engine/providers/address";
import { createFixture } from "../../support/fixture";
import { callRecords, createRecoveryFixture } from "../../support/proof";
import { replyByParity, MODELS, startScriptedOllama } from "../../support/scripted";

const POLL_OPTIONS = { timeout: 50_000, interval: 20 };

test("a study rides out a restart of its server", async () => {
  let left = Infinity;
  const script = (request) => (--left === 0 && void server.stop(), replyByParity(request));
  const { spawnCli, server, engine, expectWhole } = await createRecoveryFixture(script, { cases: 8, samples: 3 });
  left = 20;
  const running = spawnCli("study", "s.study.yaml");
  let log = "";
  running.child.stderr.on("data", (text) => (log += text));
  await expect.poll(() => log, POLL_OPTIONS).toMatch(/does not answer.*Waiting up to 30 minutes/);
  await server.restart();
  expect((await running).status).toBe(0);
  await expectWhole();
  expect(callRecords(engine.store.root)).toHaveLength(48);
}, 180_000);

/** A study whose server stops at its third request. It resolves once the study has a log line that matches. */
async function runWithOutage(awaited, prepare = () => {}) {
  const models = { ...MODELS };
  const script = (request, { count }) => (count === 3 && void made.server.stop(), replyByParity(request));
  const made = await createFixture(script, { models, settings: { parallel: 1 } });
  const log = vi.spyOn(made.engine.scheduler, awaited.test("Waiting") ? "warn" : "log");
  await made.workspace.addCases(4);
  prepare(made);
  const stop = new AbortController();
  const outcome = made.study("samples: 2", { signal: stop.signal });
  await expect.poll(() => log.mock.calls.join("\n"), POLL_OPTIONS).toMatch(awaited);
  return { ...made, models, outcome, stop };
}

test("a server that returns with other weights gets no call", async () => {
  const { server, models, outcome } = await runWithOutage(/Waiting/);
  models["vision:1b"] = MODELS["vision:2b"];
  await server.restart();
  expect([(await outcome).error?.code, server.state.count]).toEqual(["serverDown", 3]);
});

test("the wait ends after half an hour", async () => {
  const { outcome } = await runWithOutage(/Waiting/);
  vi.setSystemTime(Date.now() + 30 * 60_000);
  onTestFinished(() => void vi.useRealTimers());
  expect(formatError((await outcome).error)).toMatch(/does not answer.*Finished reads are kept/);
});

test("the wait can be cancelled", async () => {
  const { outcome, stop } = await runWithOutage(/Waiting/);
  stop.abort();
  expect(await outcome).toMatchObject({ cancelled: true, error: undefined });
});

test("a server that this process started is not waited for", async () => {
  onTestFinished(() => managedPorts.clear());
  const { outcome } = await runWithOutage(/does not/, ({ server }) =>
    managedPorts.add(Number(new URL(server.url).port)),
  );
  expect((await outcome).error.code).toBe("serverDown");
});

test("of two servers, one that returns is given work again", async () => {
  let back;
  const returned = new Promise((resolve) => (back = resolve));
  const { study, settings, workspace, engine } = await createFixture(
    (request) => returned.then(() => replyByParity(request)),
    {
      settings: { parallel: 1 },
    },
  );
  const other = await startScriptedOllama(
    (request, { count }) => (count === 1 ? other.stop() : back(), replyByParity(request)),
  );
  onTestFinished(other.stop);
  settings.host += `,${other.url}`;
  await workspace.addCases(8);
  const log = vi.spyOn(engine.scheduler, "warn");
  const outcome = study("samples: 2");
  await expect.poll(() => log.mock.calls.join("\n"), POLL_OPTIONS).toMatch(/does not answer .*The other servers take/);
  await other.restart();
  const { error, progress } = await outcome;
  expect([error, progress.calls]).toEqual([undefined, 32]);
});
