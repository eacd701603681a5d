import { execFile } from "node:child_process";
import { chmodSync, existsSync, mkdirSync, readdirSync, readFileSync, utimesSync } from "node:fs";
import path from "node:path";
import { promisify } from "node:util";
import { describe, expect, test } from "vitest";
import { quoteShellWord } from "../../../src/engine/slurm/script";
import { createFixture } from "../../support/fixture";
import { getScriptedCommand } from "../../support/scripted-process";
import { readExportedReads } from "../../support/scripted-store";
import { spawnCli } from "../../support/workspace";

const AWKWARD = "a 'b' \"c\" $(touch hit) %j\n#SBATCH --x";
const STUDY = "data: { folder: ../data }\ntask: pneumonia\nsamples: 2\nview: { size: 32 }\n";
const SERVER = getScriptedCommand(0, 1, "{port}").map(quoteShellWord).join(" ");

async function queue() {
  const { workspace, server } = await createFixture(undefined, { files: { [`${AWKWARD}/${AWKWARD}.yaml`]: STUDY } });
  await workspace.addCases(5);
  const root = workspace.path(AWKWARD);
  const run = (args, env) => spawnCli(root, [...args, "--model", "vision:1b"], { OLLAMA_HOST: server.url, ...env });
  const submit = (args, env) => run(["study", `${AWKWARD}.yaml`, "--json", "--slurm", ...args], env);
  const runBatchScript = ({ folder: directory }, script, task = "") =>
    promisify(execFile)("bash", [path.join(root, directory, `${script}.sbatch`)], {
      env: { ...process.env, OLLAMA_HOST: server.url, SLURM_ARRAY_TASK_ID: task },
    });
  return { workspace, server, root, run, submit, runBatchScript };
}

describe.skipIf(process.platform === "win32")("with bash in Slurm's place", () => {
  test("tasks make one run and its report, whatever is edited or run meanwhile", async () => {
    const { workspace, server, root, run, submit, runBatchScript } = await queue();
    const job = (await submit(["3", "--print-script", "--server-command", SERVER, "--out", AWKWARD])).json();
    expect(job.script).not.toMatch(/^#SBATCH --x/m);
    await runBatchScript(job, "array", "2");
    workspace.write(`${AWKWARD}/prompts/describe.prompt`, "{{media url=image}}Edited.");
    workspace.write(`${AWKWARD}/${AWKWARD}.yaml`, `${STUDY}seed: 5`);
    utimesSync(workspace.path("data/normal/0.png"), 1, 1);
    await Promise.all(["1", "3"].map((task) => runBatchScript(job, "array", task)));
    expect(server.requests).toEqual([]);
    expect(readFileSync(path.join(root, job.folder, "task-3.log"), "utf8")).toMatch(/^Shard 3 of 3/);
    expect(readdirSync(path.join(root, ".second-read/runs"))).toHaveLength(1);

    await run(["study", `${AWKWARD}.yaml`, "--samples", "1"]);
    await runBatchScript(job, "report");
    expect(readExportedReads(path.join(root, AWKWARD))).toHaveLength(10);
    expect(readFileSync(path.join(root, AWKWARD, "report.html"), "utf8")).not.toContain("Edited.");
    expect(existsSync(path.join(root, "hit"))).toBe(false);
  }, 180_000);

  test("a task whose server has other weights, or does not start, fails and says why", async () => {
    const { run, submit } = await queue();
    const { job } = (await submit(["--print-script"])).json();
    const runTask = (...args) => run(["slurm-task", job, "--shard", "1/5", "--server-command", ...args]);
    expect((await runTask("echo no memory on {port}")).stderr).toMatch(/no memory on \d+\nThe server command ended/);
    expect((await run(["report", job])).stderr).toMatch(/No task .* has reached a model/);
    expect((await runTask(SERVER)).status).toBe(0);
    expect((await runTask(SERVER, "--model-revision", "2")).stderr).toMatch(/other weights/);
  }, 180_000);

  test("the report waits for the array, Slurm gets no key, and a bad prompt is never queued", async () => {
    const { workspace, submit } = await queue();
    const log = workspace.path("sbatch.log");
    chmodSync(workspace.write("bin/sbatch", `#!/bin/sh\necho "$2 $SECOND_READ_API_KEY" >> ${log}\necho '41;c'`), 0o755);
    const env = { PATH: workspace.path("bin"), SECOND_READ_API_KEY: "s3cret" };
    expect((await submit([], env)).json()).toMatchObject({ shards: 5, array: "41" });
    mkdirSync(workspace.path("empty"));
    expect((await submit([], { PATH: workspace.path("empty") })).stderr).toMatch(/no sbatch/);
    workspace.write(`${AWKWARD}/prompts/diagnose.prompt`, "{{descripton}}");
    expect((await submit([], env)).stderr).toMatch(/descripton/);
    expect(readFileSync(log, "utf8")).toMatch(/^\S+array.sbatch \n--dependency=afterany:41 \n$/);
  });
});
