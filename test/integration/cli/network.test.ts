import { execFile } from "node:child_process";
import { chmodSync, readFileSync, statSync } from "node:fs";
import { createServer } from "node:http";
import { once } from "node:events";
import { promisify } from "node:util";
import { describe, expect, onTestFinished, test } from "vitest";
import { createProgram } from "../../../src/cli/program";
import { quoteShellWord } from "../../../src/engine/slurm/script";
import { createFixture } from "../../support/fixture";
import { listFilesBelow, createPatientDicom, formatStudyFile } from "../../support/proof";
import { runCli } from "../../support/in-process";
import { createRecorder } from "../../support/recorder";
import { replyByParity, MODELS, startScriptedOllama } from "../../support/scripted";
import { getScriptedCommand } from "../../support/scripted-process";
import { createTinyConfig } from "../../support/specialist";
import { spawnCli } from "../../support/workspace";

const FILES = {
  "Secret.dcm": createPatientDicom(1),
  "data/normal/Secret-1.dcm": createPatientDicom(2),
  "data/pneumonia/Secret-2.dcm": createPatientDicom(3),
  "s.study.yaml": formatStudyFile(2),
  "medmnist.study.yaml": "data: { medmnist: pneumoniamnist, size: 28 }\ntask: pneumonia\n",
  "questions.csv":
    "image,question,answer,split\nSecret.dcm,Is it?,yes,test\nSecret-1.dcm,Is it?,no,train\nSecret-2.dcm,Is it?,yes,validation\n",
  "q.study.yaml": "data: { vqa: questions.csv }\n",
  ...Object.fromEntries(
    Array.from({ length: 30 }, (_, index) => [
      `more/${index % 2 ? "normal" : "pneumonia"}/Secret-${index + 3}.dcm`,
      createPatientDicom(index + 4),
    ]),
  ),
  "o.study.yaml":
    "data: { folder: more, patientPattern: '\\d+' }\ntask: pneumonia\nsamples: 1\nsplit: { heldOut: 0.2 }\n",
  "bin/sbatch": "#!/bin/sh\necho 41\n",
};
const TASK = ["--shard", "1/1", "--server-command", getScriptedCommand(0, 1, "{port}").map(quoteShellWord).join(" ")];

/**
 * Each way to run each command. `talksTo` lists all that it may contact or start: "server" is the chosen model
 * server, "site" is where MedMNIST and weights come from, "own server" is one on a loopback port, and the rest are programs.
 * `after` runs first, unrecorded, and JOB is the job that it made. A command that has no use for the store says so.
 */
const COMMANDS = [
  { run: "diagnose Secret.dcm --samples 2 --compare", talksTo: ["server"] },
  { run: "diagnose Secret.dcm --model new:1b", talksTo: ["server"], fails: /no model named/ },
  { run: "study s.study.yaml --out report", talksTo: ["server"] },
  { run: "study s.study.yaml --dry-run", talksTo: ["server"] },
  { run: "study medmnist.study.yaml", talksTo: [], fails: /not on this machine/, store: false },
  { run: "study medmnist.study.yaml --download", talksTo: ["site"], fails: /404/, store: false },
  { run: "study s.study.yaml --slurm", talksTo: ["sbatch"], posix: true },
  {
    after: "study s.study.yaml --slurm --print-script --json",
    run: "slurm-task JOB",
    flags: TASK,
    talksTo: ["own server", "node", "bash"],
    posix: true,
  },
  { after: "study s.study.yaml", run: "report s.study.yaml", talksTo: [] },
  { after: "study s.study.yaml", run: "versions s.study.yaml", talksTo: [] },
  { after: "study s.study.yaml", run: "marks s.study.yaml", talksTo: [] },
  { run: "optimize o.study.yaml --budget 110", talksTo: ["server"] },
  { run: "ask Secret.dcm Which? --samples 2", talksTo: ["server"] },
  { run: "study q.study.yaml --out report", talksTo: ["server"] },
  {
    run: "train questions.csv --text-model ./tiny-t5 --image-model ./tiny-detr --epochs 1",
    talksTo: ["server", "node"],
  },
  { run: "train questions.csv", talksTo: ["server"], fails: /needs google\/flan-t5-small/ },
  { run: "train questions.csv --download", talksTo: ["server", "site"], fails: /404/ },
  { after: "diagnose Secret.dcm --samples 1", run: "forget Secret.dcm --yes", talksTo: [] },
  { after: "diagnose Secret.dcm --samples 1", run: "clear --yes", talksTo: [] },
  { run: "picture Secret.dcm --out picture.png", talksTo: [], store: false },
  { run: "init", talksTo: [], store: false },
  { run: "doctor", talksTo: ["server"] },
  { run: "doctor --model new:1b", talksTo: ["server"], fails: /no model named/ },
  { run: "doctor --model new:1b --pull", talksTo: ["server"], pulls: true },
];

async function createNetworkFixture(files = {}) {
  const models = { ...MODELS };
  const { workspace, server } = await createFixture(replyByParity, { files: { ...FILES, ...files }, models });
  await createTinyConfig(workspace.root);
  chmodSync(workspace.path("bin/sbatch"), 0o755);
  const site = createServer((_, response) => response.writeHead(404).end()).listen(0, "127.0.0.1");
  await once(site, "listening");
  onTestFinished(() => void site.close());
  const addresses = { [new URL(server.url).host]: "server", [`127.0.0.1:${site.address().port}`]: "site" };
  const env = {
    OLLAMA_HOST: server.url,
    SECOND_READ_MEDMNIST_URL: `http://127.0.0.1:${site.address().port}`,
    HF_ENDPOINT: `http://127.0.0.1:${site.address().port}`,
    SECOND_READ_CACHE_DIR: workspace.path("cache"),
    SECOND_READ_MEDMNIST_DIR: workspace.path("medmnist"),
    ...(process.platform !== "win32" && { PATH: workspace.path("bin") }),
  };
  /** Only a command that is recorded, or whose job script names the program, needs a process of its own. */
  function run(line, flags = [], recorderEnv = undefined) {
    const [command, ...words] = line.split(" ");
    const execute = recorderEnv || line.includes("slurm") ? spawnCli : runCli;
    return execute(workspace.root, [command, "--model", "vision:1b", ...words, ...flags], { ...env, ...recorderEnv });
  }
  const describeTarget = ({ kind, target }) =>
    kind === "program"
      ? target.replace(process.execPath, "node").replace("/bin/", "")
      : (addresses[target] ?? (/^127\.0\.0\.1:(?!11434$)/.test(target) ? "own server" : `${kind} ${target}`));
  return { workspace, server, models, run, describeTarget };
}

test("the table has every command of the program", () => {
  const covered = COMMANDS.map(({ run }) => run.split(" ")[0]);
  const commands = createProgram().commands.map((command) => command.name());
  expect(commands.filter((name) => !covered.includes(name))).toEqual([]);
});

test("the recorder sees fetch, look-ups, datagrams, workers, and children that get no environment", async () => {
  const servers = await Promise.all([startScriptedOllama(), startScriptedOllama(), startScriptedOllama()]);
  onTestFinished(() => Promise.all(servers.map(({ stop }) => stop())));
  const [own, worker, child] = servers.map(({ url }) => `fetch("${url}").then((reply) => reply.text())`);
  const code = `${own};
    new worker_threads.Worker(${JSON.stringify(worker)}, { eval: true, execArgv: [] });
    child_process.spawn(process.execPath, ["-e", ${JSON.stringify(child)}], { env: {} });
    try { dns.lookup("localhost", () => {}) } catch {}
    try { dgram.createSocket("udp4").bind(0, "127.0.0.1") } catch {}`;
  const { env, seen } = createRecorder();
  await promisify(execFile)(process.execPath, ["-e", code], { env: { ...process.env, ...env } });
  const connections = servers.map(({ url }) => `connect ${new URL(url).host}`).sort();
  expect(seen()).toEqual([...connections, "datagram UDP", "look-up localhost", `program ${process.execPath}`]);
});

const RUNNABLE = COMMANDS.filter(({ posix }) => !posix || process.platform !== "win32");

describe.each(RUNNABLE)("$run", (row) => {
  test(`talks to ${row.talksTo.join(", ") || "nothing"}, and sends no name or tag`, async () => {
    const { server, models, run, describeTarget, workspace } = await createNetworkFixture();
    const first = row.after && (await run(row.after));
    const { env, events } = createRecorder();
    const { status, stdout, stderr } = await run(
      row.run.replace("JOB", () => first.json().job),
      row.flags,
      env,
    );
    expect([status, stdout + stderr]).toEqual([row.fails ? 1 : 0, expect.stringMatching(row.fails ?? "")]);
    // The stand-in for the user's server command starts a compiler.
    const ours = events().filter(({ target }) => !target.includes("@esbuild"));
    expect(new Set(ours.map(describeTarget))).toEqual(new Set(row.talksTo));
    expect("new:1b" in models).toBe(row.pulls ?? false);
    for (const { body, image = "" } of server.requests) {
      const sent = JSON.stringify(body).replaceAll(image || "\0", "") + atob(image);
      expect(sent).not.toMatch(/secret|\.dcm/i);
      expect(sent).not.toContain(workspace.root);
    }
  });
});

// A row that fails or pulls has the same command, and the same path to the store, as one that does not.
describe.each(RUNNABLE.filter(({ fails, pulls }) => !fails && !pulls))("$run", (row) => {
  test("leaves a store of a newer release as it is", async () => {
    const { workspace, run } = await createNetworkFixture({
      ".second-read/store.json": '{"format":3}',
      ".second-read/runs/a/run.json": '{"format":3}',
    });
    const readStoreState = () =>
      listFilesBelow(workspace.path(".second-read")).map((file) => [file, statSync(file).mtimeMs, readFileSync(file)]);
    const before = readStoreState();
    const { status, stdout, stderr } = await run(row.run.replace("JOB", "job-1"), row.flags);
    expect(readStoreState()).toEqual(before);
    if (row.store !== false)
      expect([status, stdout + stderr]).toEqual([1, expect.stringMatching(/newer Second Read.*Update Second Read/)]);
  });
});
