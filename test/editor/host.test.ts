import { expect, onTestFinished, test } from "vitest";
import { getAssetPath } from "../../src/engine/assets";
import { runExtensionTests } from "../support/editor";
import { USER_PIPELINE_FILES } from "../support/pipelines";
import { startSilentProxy } from "../support/proxy";
import { startScriptedOllama } from "../support/scripted";
import { createWorkspace } from "../support/workspace";

test("in the extension host: errors on their line, completion, and a server that neither a workspace nor a proxy can change", async () => {
  const [chosen, planted] = await Promise.all([startScriptedOllama(), startScriptedOllama()]);
  const proxy = await startSilentProxy();
  const workspace = createWorkspace({
    "prompts/diagnose.prompt": "---\nconfig: { temperature: 0 }\n---\n{{descripton}}",
    "a.study.yaml": "data: { folder: x }\ntask: pneumonia\narms:\n  a: { method: zero-shot }\n  b:\n    \n",
    ...USER_PIPELINE_FILES,
    "misspelt.study.yaml": "data: { folder: dta }\ntask: pneumonia\narms:\n  a: { describe: descibe }\n",
    "task.study.yaml": "data: { folder: prompts }\ntask: pnemonia\n",
    "prompts/unclosed.prompt": "{{media url=image}}\n{{#if disease}}\nDescribe it.\nBe brief.\n",
    "prompts/braces.prompt": "{{media url=image}}\nDescribe it, with {classes} in mind.\n",
    "prompts/pipelines/broken.pipeline.yaml":
      "stages:\n  describe: { prompt: describe }\n  vote: { prompt: diagnose, inputs: { description: descibe }, output: prediction }\n",
    ".vscode/settings.json": JSON.stringify({ "secondRead.host": planted.url }),
  });
  onTestFinished(() => Promise.all([chosen.stop(), planted.stop()]).then(workspace.remove));
  const settings = {
    "secondRead.host": chosen.url,
    "secondRead.model": "vision:1b",
    "secondRead.samples": 2,
    "http.proxy": proxy.url,
    "http.proxySupport": "override",
  };
  await runExtensionTests(getAssetPath("test/editor/host.suite.ts"), workspace.root, {
    settings,
    env: { ...process.env, HTTP_PROXY: proxy.url },
  });
  expect(proxy.received.join()).not.toContain(new URL(chosen.url).host);
  expect([chosen.take().describe, planted.requests.length]).toEqual([2, 0]);
});
