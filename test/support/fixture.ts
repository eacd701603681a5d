import { onTestFinished } from "vitest";
import { Settings } from "../../src/core/settings";
import { createEngine } from "../../src/engine/engine";
import { getReadFields } from "../../src/engine/pipeline/read-fields";
import { isInShard } from "../../src/engine/run/work";
import { runCli } from "./in-process";
import { startScriptedOllama } from "./scripted";
import { enqueueSharedJob } from "./shared-renderer";
import { spawnCli, createPng, createWorkspace } from "./workspace";

/** A new engine, as a second process or a later session has. */
export function openEngine(workspaceDirectory, settings) {
  const engine = createEngine({ workspaceDirectory, getSettings: () => settings });
  engine.renderer.enqueueJob = enqueueSharedJob;
  onTestFinished(() => engine.dispose());
  return engine;
}

/** Runs a study or a plan, and resolves to its `finished` event. */
export async function finishRun(engine, studyOrPlan) {
  let lastEvent;
  for await (const event of engine.runStudy(studyOrPlan)) lastEvent = event;
  return lastEvent;
}

/** A workspace with one image, a scripted server and an engine, all removed when the test ends. */
export async function createFixture(script, { files, settings, ...serverOptions } = {}) {
  const server = await startScriptedOllama(script, serverOptions);
  const workspace = createWorkspace({ "x.png": await createPng(1e6), ...files });
  const current = Settings.parse({ host: server.url, model: "vision:1b", ...settings });
  const engine = openEngine(workspace.root, current);
  onTestFinished(async () => {
    await Promise.all([engine.dispose(), server.stop()]);
    workspace.remove();
  });
  /** Resolves to the `finished` event with the plan and the results, whatever the run's status. */
  async function run(study, { signal, shard, onRead, onProgress, onActivity } = {}) {
    const plan = await engine.planStudy(study);
    for await (const event of engine.runStudy(plan, { signal, shard })) {
      if (event.type === "readFinished") onRead?.(event.read);
      if (event.type === "progress") onProgress?.(event.progress);
      if (event.type === "activity") onActivity?.(event.activity);
      if (event.type !== "finished") continue;
      const results = plan.run.listResults().filter(({ index }) => isInShard(index, shard));
      return { error: undefined, ...event, plan, results, cancelled: event.status === "cancelled" };
    }
  }
  const addServerFlags = (args) => [...args, "--host", current.host, "--model", current.model];
  return {
    server,
    workspace,
    engine,
    settings: current,
    run,
    cli: (...args) => runCli(workspace.root, addServerFlags(args)),
    spawnCli: (...args) => spawnCli(workspace.root, addServerFlags(args)),
    async diagnose({ image = "x.png", ...request } = {}, options) {
      const outcome = await run(
        await engine.createCaseStudy({ path: image, samples: 4, arms: { a: {} }, ...request }),
        options,
      );
      const { result, arms } = await outcome.plan.run.readCase();
      const addFields = (reads, index) =>
        reads.map((read) => ({ ...read, ...getReadFields(outcome.plan.arms[index], read) }));
      return { ...outcome, arms: result && arms.map(addFields) };
    },
    async study(yaml, options) {
      const file = workspace.write("s.study.yaml", `data: { folder: data }\ntask: pneumonia\n${yaml}`);
      return run((await engine.loadStudies(file, { heldOut: options?.heldOut }))[0], options);
    },
  };
}
