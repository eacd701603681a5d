import { expect, onTestFinished, test } from "vitest";
import { canHaveLlamaServer, getLlamaServerCommand } from "../../scripts/setup/llama";
import { quoteShellWord } from "../../src/engine/slurm/script";
import { startTaskServer } from "../../src/engine/slurm/task-server";
import { expectEveryReadOnce, createTinyStudy } from "../support/scripted-store";
import { spawnCli } from "../support/workspace";

/** The converted weights carry no chat template. */
const TEMPLATE = `<|im_start|>{% for m in messages %}{{ m.role | capitalize }}: {{ m.content }}<end_of_utterance>
{% endfor %}{% if add_generation_prompt %}Assistant:{% endif %}`;

if (!canHaveLlamaServer())
  console.warn("Without micromamba or conda there is no llama-server, so its test is skipped.");

test.skipIf(!canHaveLlamaServer())("a study runs through llama-server, with soft votes", async () => {
  const program = (await getLlamaServerCommand()).map(quoteShellWord).join(" ");
  const template = `--chat-template ${quoteShellWord(TEMPLATE)}`;
  const options = `--alias small ${template} -c 2048 -np 2 -t 2 --no-warmup --host 127.0.0.1 --port {port}`;
  const start = { timeoutSeconds: 300, signal: new AbortController().signal, log: () => {} };
  const { host, apiKey, stop } = await startTaskServer(`${program} ${options}`, start);
  onTestFinished(stop);
  const workspace = await createTinyStudy(2);
  // So small a model keeps to the box only if it has one to copy.
  const turns = `{{description}} {{classes}}\nRepeat this three times: \\boxed{1}\n{{role "model"}}\\boxed{`;
  workspace.write("prompts/diagnose.prompt", `---\nconfig: { temperature: 0, maxOutputTokens: 12 }\n---\n${turns}`);
  const study = (key) =>
    spawnCli(workspace.root, ["study", "s.study.yaml", "--host", host, "--model", "small", "--out", "report"], {
      SECOND_READ_API_KEY: key,
    });

  expect((await study("wrong")).stderr).toMatch(/refuses the API key/);
  expect((await study(apiKey)).stderr).toMatch(/Wrote \d+ files/);
  const reads = expectEveryReadOnce(workspace, 2);
  expect(new Set(reads.map(({ description }) => description)).size).toBeGreaterThan(2);
  for (const { reply, probability_pneumonia } of reads) {
    expect(reply).toBe("\\boxed{1}");
    expect(probability_pneumonia).toBeGreaterThan(0.5);
  }
  expect((await study(apiKey)).stderr).toMatch(/No call is left/);
});
