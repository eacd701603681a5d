import { expect, test } from "vitest";
import { createFixture } from "../../support/fixture";
import { replyByParity } from "../../support/scripted";

test("a run's events begin with started, name each read once, and end with finished", async () => {
  const { engine } = await createFixture();
  const events = [];
  for await (const event of engine.runStudy(await engine.createCaseStudy({ path: "x.png", samples: 3 })))
    events.push(event);
  expect(events[0].type).toBe("started");
  expect(events.flatMap(({ type, read }) => (type === "readFinished" ? read.index : [])).sort()).toEqual([0, 1, 2]);
  expect(events.at(-1)).toMatchObject({ type: "finished", status: "completed" });
});

test("leaving the loop cancels the run, and keeps the finished read", async () => {
  const script = (request, { count }) => (count > 1 ? new Promise(() => {}) : replyByParity(request));
  const { engine, server } = await createFixture(script, { settings: { parallel: 1 } });
  const study = await engine.createCaseStudy({ path: "x.png", samples: 8, arms: { a: { method: "zero-shot" } } });
  for await (const { type } of engine.runStudy(study)) if (type === "readFinished") break;
  expect(server.requests.length).toBeLessThanOrEqual(2);
  const { arms } = await engine.listRuns()[0].readCase();
  expect(arms[0].map(({ status }) => status)).toEqual(["done", ...Array(7).fill("pending")]);
  // A run in progress would hold a lease, which makes this fail.
  await engine.clearStore();
});
