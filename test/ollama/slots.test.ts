import { chmodSync } from "node:fs";
import path from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { ensureNoiseModel } from "../../scripts/setup/noise-model";
import { createToolModel, ensureOllama, hasToolModel } from "../../scripts/setup/ollama";
import { getAssetPath } from "../../src/engine/assets";
import { isAtLeast, PREFIX_SHARING_VERSION } from "../../src/engine/providers/versions";
import { getOllamaEnvironment, startOllama } from "../support/ollama";
import { spawnCli, createWorkspace } from "../support/workspace";

/** Real Ollama, whose log calls the CPU a GPU, so that a private server is set up as for one. */
const asGpu = (binary) => `#!/usr/bin/env bash
exec "${binary}" "$@" 2> >(while IFS= read -r line; do echo "\${line/library=cpu/library=CUDA}"; done >&2)
`;

// Before 0.30, many new pictures that arrive together crash the runner unless they are paced. Many reads of one picture do start together.
test.skipIf(process.platform === "win32").each([
  { cases: 16, samples: 1, words: 0 },
  { cases: 2, samples: 6, words: 0 },
  // Past the sliding window, a slot cannot copy the prompt and reads it all again.
  { cases: 1, samples: 4, words: 900 },
])(
  "gemma3's runner lasts through a study on the slots and shared cache that a GPU gets: %j",
  async ({ cases, samples, words }) => {
    await ensureNoiseModel("noise:tiny");
    const workspace = createWorkspace({
      "prompts/describe.prompt":
        "---\nconfig: { temperature: 0.7, maxOutputTokens: 3 }\n---\n{{media url=image}}Describe this image." +
        " image".repeat(words),
      "s.study.yaml": `data: { folder: data }\ntask: pneumonia\nsamples: ${samples}`,
    });
    onTestFinished(workspace.remove);
    await workspace.addCases(cases);
    chmodSync(workspace.write("bin/ollama", asGpu(await ensureOllama())), 0o755);
    const env = {
      ...(await getOllamaEnvironment()),
      PATH: [workspace.path("bin"), process.env.PATH].join(path.delimiter),
    };

    const study = await spawnCli(
      workspace.root,
      ["study", "s.study.yaml", "--model", "noise:tiny", "--json", "--verbose"],
      env,
    );
    expect(study.stderr).toMatch(/Slots: 16/);
    expect(study.stderr).not.toMatch(/Trying again/);
    expect(study.json().arms[0]).toMatchObject({ scored: cases, reads: { failed: 0, pending: 0, invalid: 0 } });
  },
);

async function diagnoseSample(model, flags) {
  await ensureNoiseModel("noise:tiny");
  const workspace = createWorkspace({
    "prompts/describe.prompt": "---\nconfig: { maxOutputTokens: 8 }\n---\n{{media url=image}}Describe this image.",
  });
  onTestFinished(workspace.remove);
  const args = ["diagnose", getAssetPath("media/sample-chest.png"), "--model", model, "--json", "--verbose", ...flags];
  return spawnCli(workspace.root, args, await getOllamaEnvironment());
}

test("an image is encoded once for its 16 reads", async ({ skip }) => {
  const { version, stop } = await startOllama();
  await stop();
  skip(!isAtLeast(version, PREFIX_SHARING_VERSION), `Ollama ${version} shares no prefixes on a CPU`);
  const { stderr, json } = await diagnoseSample("noise:tiny", []);
  expect(stderr).toMatch(/Slots: 16/);
  expect(stderr.match(/encoding mtmd batch/g)).toHaveLength(1);
  expect(new Set(json().arms[0].reads.map(({ description }) => description)).size).toBe(16);
});

test("a template that closes the turn gets the same verdicts as one that leaves it open", async () => {
  await ensureNoiseModel("noise:tiny");
  // The template of an imported gemma3 ends in the same way.
  const template =
    "{{ range .Messages }}<start_of_turn>user\n{{ .Content }}<end_of_turn>\n{{ end }}<start_of_turn>model\n";
  const files = createWorkspace({ Modelfile: `FROM noise:tiny\nTEMPLATE """${template}"""\n` });
  onTestFinished(files.remove);
  if (!hasToolModel("noise:closing")) await createToolModel("noise:closing", files.path("Modelfile"));
  const readVerdicts = async (model) => {
    const { json } = await diagnoseSample(model, ["--samples", "1"]);
    return json().arms[0].reads.map(({ description, reply, vote, soft }) => ({ description, reply, vote, soft }));
  };
  const expected = await readVerdicts("noise:tiny");
  expect(expected).toMatchObject([{ reply: "\\boxed{0}", vote: "normal" }]);
  expect(await readVerdicts("noise:closing")).toEqual(expected);
});
