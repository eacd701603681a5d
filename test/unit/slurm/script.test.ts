import { execFileSync } from "node:child_process";
import fc from "fast-check";
import { expect, test } from "vitest";
import { createArrayScript, createReportScript, quoteShellWord } from "../../../src/engine/slurm/script";

test.skipIf(process.platform === "win32")("any text is one word for bash, on one line", () => {
  const unit = fc.constantFrom(..."a1 '\"`$%\\\n\r\t\x1b\u202e#;&|<>(){}*?~!é");
  const texts = fc.sample(fc.string({ unit }), { seed: 1, numRuns: 500 });
  const words = texts.map(quoteShellWord).join(" ");
  expect(words).not.toMatch(/\p{Cc}/u);
  const printed = execFileSync("bash", ["-c", `printf '%s\\0' ${words}`], { encoding: "utf8" });
  expect(printed.split("\0").slice(0, -1)).toEqual(texts);
});

test("the array asks for GPUs, and the report only for what admits it", () => {
  const submission = {
    ...{ job: "job-1", shards: 4, workspace: "/w", program: ["node"], taskFlags: [], out: "r", partition: "gpu" },
    ...{ gpus: "a100:2", time: "2:00:00", mem: "32G", reportSbatch: ["--partition=cpu"] },
    sbatch: ["--account=lab", "--constraint=nvlink", '--comment=a "b" \\ #c'],
  };
  const inferOptions = (script) => script.match(/(?<=^#SBATCH ).*/gm).slice(3);
  const [limits, comment] = [["--time=2:00:00", "--mem=32G", "--account=lab"], '"--comment=a \\"b\\" \\\\ #c"'];
  expect(inferOptions(createArrayScript(submission))).toEqual([
    ...["--partition=gpu", "--job-name=second-read", "--array=1-4", "--nodes=1", "--gres=gpu:a100:2"],
    ...["--time=2:00:00", "--mem=32G", "--cpus-per-task=4", "--account=lab", "--constraint=nvlink", comment],
  ]);
  expect(inferOptions(createReportScript(submission))).toEqual([
    ...["--partition=gpu", "--job-name=second-read-report", ...limits, comment, "--partition=cpu"],
  ]);
});

test.each([
  [{}, ["--cpus-per-task=4", "--mem=16G"]],
  [{ gpus: "0" }, ["--cpus-per-task=8", "--mem=16G"]],
  [{ serverCommand: "vllm serve --port {port}" }, ["--cpus-per-task=8", "--mem=32G"]],
  [{ sbatch: ["--cpus-per-gpu=16", "--mem-per-gpu=40G"] }, ["--cpus-per-gpu=16", "--mem-per-gpu=40G"]],
])("a task with %j asks for its cores and memory once", (options, expected) => {
  const submission = {
    job: "job-1",
    shards: 4,
    workspace: "/w",
    program: ["node"],
    taskFlags: [],
    gpus: "1",
    sbatch: [],
  };
  expect(createArrayScript({ ...submission, ...options }).match(/--(cpus|mem).*/g)).toEqual(expected);
});
