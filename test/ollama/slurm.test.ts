import { readdirSync, readFileSync, renameSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { startSlurm, explainMissingSlurm } from "../../scripts/setup/slurm";
import { getOllamaEnvironment, SMALL_MODEL } from "../support/ollama";
import { startScriptedOllama } from "../support/scripted";
import { expectEveryReadOnce, readStoredCalls, createTinyStudy } from "../support/scripted-store";
import { spawnCli, createWorkspace } from "../support/workspace";

const obstacle = await explainMissingSlurm();
if (obstacle) console.warn(`The Slurm test is skipped: ${obstacle}.`);

const POLL_OPTIONS = { timeout: 900_000, interval: 250 };

test.skipIf(obstacle)(
  "an array runs a study on servers of its own, and a requeued task loses nothing",
  async () => {
    const [slurm, decoy, outer] = [await startSlurm(), await startScriptedOllama(), createWorkspace()];
    const listQueuedJobs = () => slurm.runCommand("squeue", "--noheader");
    onTestFinished(async () => {
      await slurm.runCommand("scancel", "--partition=p");
      await expect.poll(listQueuedJobs, { timeout: 60_000 }).toBe("").finally(slurm.stop);
      await decoy.stop();
      outer.remove();
    });
    const name = `it's "$HOME" %j`;
    renameSync((await createTinyStudy(2)).root, outer.path(name));
    const workspace = { path: (...parts) => outer.path(name, ...parts) };

    const comment = 'a "b" \\ #c $d';
    const flags = ["--gpus", "0", "--partition", "p", "--time", "30", `--sbatch=--comment=${comment}`, "--json"];
    const env = { ...(await getOllamaEnvironment()), ...slurm.env, OLLAMA_HOST: decoy.url };
    const submitted = await spawnCli(
      workspace.path(),
      ["study", "s.study.yaml", "--slurm", "2", "--model", SMALL_MODEL, ...flags],
      env,
    );
    expect(submitted).toMatchObject({ status: 0 });
    const { array, report, folder: directory } = submitted.json();
    expect(await slurm.runCommand("squeue", "--noheader", `--jobs=${report}`, "--format=%k")).toBe(comment);

    await expect
      .poll(async () => !(await listQueuedJobs()) || readStoredCalls(workspace).length > 0, POLL_OPTIONS)
      .toBe(true);
    expect(readStoredCalls(workspace)).not.toEqual([]);
    await slurm.runCommand("scontrol", "requeue", `${array}_1`);
    await expect.poll(listQueuedJobs, POLL_OPTIONS).toBe("");

    const [first, second] = [1, 2].map((task) => readFileSync(workspace.path(directory, `task-${task}.log`), "utf8"));
    expect(first).toMatch(/Shard 1 of 2[^]*REQUEUE[^]*Shard 1 of 2/);
    expect(second).toMatch(/Started Ollama/);
    expect(decoy.requests).toEqual([]);
    expect(readdirSync(workspace.path(".second-read/runs"))).toHaveLength(1);
    expectEveryReadOnce(workspace, 2);
  },
  1_800_000,
);
