import { readdirSync, readFileSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { createFixture } from "../../support/fixture";
import {
  appendSentence,
  createDiagnosePrompt,
  createReaderScript,
  getCaseNumber,
  GOOD_RULE,
  isProposal,
} from "../../support/scripted-reader";
import { createPng } from "../../support/workspace";

const STUDY =
  "data: { folder: data }\ntask: pneumonia\nsamples: 1\nview: { size: 32 }\narms: { ours: { diagnose: poor } }\n";

async function createOptimizerFixture(script = createReaderScript()) {
  const files = { "prompts/poor.prompt": createDiagnosePrompt(), "s.study.yaml": `${STUDY}split: { heldOut: 0.25 }\n` };
  const fixture = await createFixture(script, { files });
  await fixture.workspace.addCases(80);
  const [study] = await fixture.engine.loadStudies("s.study.yaml");
  return { ...fixture, study };
}

function readStore(workspace) {
  const entries = readdirSync(workspace.path(".second-read"), { recursive: true, withFileTypes: true });
  return entries
    .flatMap((entry) => (entry.isFile() ? readFileSync(path.join(entry.parentPath, entry.name), "utf8") : []))
    .join("\n");
}

test("the command writes a better prompt as a new file, within its budget and without the held-out cases", async () => {
  const replies = [() => "No tags.", (request) => appendSentence(request, "{{unknown}}")];
  const script = createReaderScript((request) => replies.shift()?.(request) ?? appendSentence(request, GOOD_RULE));
  const { cli, server, workspace, study, engine } = await createOptimizerFixture(script);
  const optimize = (...flags) =>
    cli("optimize", "s.study.yaml", "--arm", "ours", "--stage", "diagnose", "--budget", "300", ...flags);
  const first = await optimize("--json");
  expect(first.status, first.stderr).toBe(0);
  const { before, after, calls, prompt, interval, candidates } = first.json();
  expect(before).toBeLessThan(0.75);
  expect(after).toBe(1);
  expect(interval[0]).toBeGreaterThan(0);
  expect(calls).toBe(server.requests.length);
  expect(calls).toBeLessThanOrEqual(300);
  expect(candidates.map(({ status }) => status)).toEqual(["superseded", "invalid", "invalid", "best"]);
  expect(path.basename(prompt)).toBe("poor.optimized.prompt");
  expect(readFileSync(prompt, "utf8")).toBe(createDiagnosePrompt(GOOD_RULE));
  expect(readFileSync(workspace.path("prompts/poor.prompt"), "utf8")).toBe(createDiagnosePrompt());
  const tuningNumbers = study.cases.map(({ id }) => Number(/\d+/.exec(id)));
  for (const { image } of server.requests.filter(({ image }) => image))
    expect(tuningNumbers).toContain(await getCaseNumber(image));

  server.take();
  const repeated = await optimize();
  expect(repeated.stdout).toContain(`+Choose {{classes}}. ${GOOD_RULE}`);
  expect(server.requests).toEqual([]);
  expect(readdirSync(workspace.path("prompts"))).toEqual(["poor.optimized.prompt", "poor.prompt"]);
  expect(engine.listRuns()).toEqual([]);

  const heldOut = await cli("study", "s.study.yaml", "--held-out", "--json", "--out", "report");
  expect(heldOut.json().sets[0].history).toMatchObject({ versionsTried: 4, heldOutScorings: 1 });
  expect(readFileSync(workspace.path("report/report.html"), "utf8")).toContain("Prompt versions tried: 4 of");
});

test("with no better wording, it keeps the prompt, and each budget holds", async () => {
  const script = createReaderScript((request) => appendSentence(request, `Think${".".repeat(request.seed % 40)}`));
  for (const budget of [100, 170]) {
    const { engine, server, study } = await createOptimizerFixture(script);
    const { result, calls, charged, candidates } = await engine.optimizePrompt(study, { budget });
    expect(result).toMatchObject({ isImproved: false, stopReason: "budget", summary: expect.stringContaining("kept") });
    expect(candidates.length).toBeGreaterThan(1);
    expect(server.requests).toHaveLength(calls);
    expect(calls).toBeLessThanOrEqual(charged);
    expect(charged).toBeLessThanOrEqual(budget);
  }
});

test("a stopped optimization continues through the store, and its candidate is listed after the user's versions", async () => {
  const { engine, server, study, run } = await createOptimizerFixture();
  const controller = new AbortController();
  const onProgress = ({ bestIndex }) => bestIndex > 0 && controller.abort();
  await expect(engine.optimizePrompt(study, { budget: 300, signal: controller.signal, onProgress })).rejects.toThrow(
    /abort/,
  );
  expect(server.requests.filter(isProposal)).toHaveLength(1);
  const { result } = await engine.optimizePrompt(study, { budget: 300 });
  expect(result.isImproved).toBe(true);
  expect(new Set(server.requests.map(({ body }) => JSON.stringify(body))).size).toBe(server.requests.length);

  const versions = await (await engine.openResults((await run(study)).plan.run)).listVersions();
  expect(versions).toMatchObject([
    { name: "ours v1", scored: 60 },
    { name: "ours v2", change: "the optimizer's candidate" },
  ]);
});

test("a describe prompt that names the disease is dropped without a call", async () => {
  const { engine, server, study } = await createOptimizerFixture();
  const { candidates, result } = await engine.optimizePrompt(study, { stage: "describe", budget: 300 });
  expect(candidates[1]).toMatchObject({ status: "invalid", error: expect.stringContaining("names the disease") });
  expect(result).toMatchObject({ isImproved: false, stopReason: "noUsableProposals" });
  expect(server.requests.filter(({ image, prompt }) => image && prompt.includes(GOOD_RULE))).toEqual([]);
});

test("forgetting an image removes the proposals and the candidates that quote its description", async () => {
  const listQuotes = ({ prompt }) => [...new Set(prompt.match(/Study \d+x\d+/g))];
  const script = createReaderScript((request) =>
    appendSentence(request, `${GOOD_RULE} See ${listQuotes(request).join(", ")}.`),
  );
  const { engine, server, study, workspace } = await createOptimizerFixture(script);
  await engine.optimizePrompt(study, { budget: 300 });
  const quotes = listQuotes(server.requests.find(isProposal));
  expect(quotes).toHaveLength(4);
  // The proposal is filed under the image with the lowest hash, so another one is forgotten.
  const hashes = new Map();
  for (const quote of quotes) {
    const { images } = study.cases.find(({ id }) => id.endsWith(`/${/\d+/.exec(quote)}.png`));
    hashes.set((await engine.images.get(images, study.view)).hashes[0], { quote, file: images.image.path });
  }
  const { quote, file } = hashes.get([...hashes.keys()].sort().at(-1));
  expect(readStore(workspace)).toContain(quote);
  (await engine.findTraces(file)).remove();
  expect(readStore(workspace)).not.toContain(quote);
});

test("a workspace's proposer replaces the default one, and init copies it", async () => {
  const { cli, engine, server, study, workspace } = await createOptimizerFixture();
  expect((await cli("init", "--json")).json().written).toContain(path.join("prompts", "optimizer", "propose.prompt"));
  workspace.write("prompts/optimizer/propose.prompt", "{{prompt}}");
  await expect(engine.optimizePrompt(study, { budget: 300 })).rejects.toThrow(
    "propose.prompt:1: This prompt never shows the errors",
  );
  expect(server.requests).toEqual([]);
  workspace.write(
    "prompts/optimizer/propose.prompt",
    "---\nmodel: text:1b\n---\nMine.\n<current_prompt>\n{{prompt}}\n</current_prompt>{{errors}}",
  );
  await engine.optimizePrompt(study, { budget: 300 });
  expect(server.requests.find(isProposal)).toMatchObject({ model: "text:1b", prompt: expect.stringMatching(/^Mine/) });
});

test("bad requests are refused before any call", async () => {
  const { engine, server, study } = await createOptimizerFixture();
  const optimize = (options, changes = {}) =>
    engine.optimizePrompt({ ...study, ...changes }, { budget: 300, ...options });
  await expect(optimize({}, { split: "all" })).rejects.toThrow("has no split");
  await expect(optimize({}, { split: "held-out" })).rejects.toThrow("never uses the held-out part");
  await expect(optimize({ arm: "our" })).rejects.toThrow('no arm "our"');
  await expect(optimize({}, { arms: { a: {}, b: {} } })).rejects.toThrow("several arms");
  await expect(optimize({ stage: "critique" })).rejects.toThrow('no stage "critique"');
  await expect(optimize({ budget: 50 })).rejects.toThrow("at least 100 calls");
  await expect(optimize({ budget: 1.5 })).rejects.toThrow('Invalid option "budget"');
  await expect(optimize({ proposerModel: "absent:1b" })).rejects.toThrow("absent:1b");
  await expect(optimize({}, { cases: study.cases.slice(0, 12) })).rejects.toThrow("too few");
  expect(server.requests).toEqual([]);
});

test("a failed call of the original prompt ends the optimization", async () => {
  const { engine, study } = await createOptimizerFixture(() => ({ status: 400, error: "context exceeded" }));
  await expect(engine.optimizePrompt(study, { budget: 300 })).rejects.toThrow("context exceeded");
});

test("a question study is optimized for accuracy", async () => {
  const script = (request) => {
    if (isProposal(request)) return appendSentence(request, "Count carefully.");
    const isEven = Number(/number (\d+)/.exec(request.prompt)[1]) % 2 === 0;
    return `\\boxed{${isEven || !request.prompt.includes("carefully") ? "yes" : "no"}}`;
  };
  const { engine, server, workspace } = await createFixture(script);
  const rows = ["image,question,answer"];
  for (let number = 0; number < 80; number++) {
    workspace.write(`scans/${number}.png`, await createPng(number));
    rows.push(`scans/${number}.png,Is the number ${number} even?,${number % 2 ? "no" : "yes"}`);
  }
  workspace.write("questions.csv", rows.join("\n"));
  workspace.write(
    "q.study.yaml",
    "data: { vqa: questions.csv }\nview: { size: 32 }\nsplit: { heldOut: 0.25 }\narms: { plain: { rationale: none } }\n",
  );
  const [study] = await engine.loadStudies("q.study.yaml");
  const { metric, stage, result } = await engine.optimizePrompt(study, { budget: 200 });
  expect({ metric, stage }).toEqual({ metric: "accuracy", stage: "final" });
  expect(result).toMatchObject({ isImproved: true, after: 1 });
  expect(server.requests.find(isProposal).prompt).toMatch(/question: Is the number \d+ even\?[^]*Correct answer: no/);
});

test("callPrompt stores its reply, and refuses a variable that is not given", async () => {
  const files = { "prompts/sum.prompt": "---\nconfig: { temperature: 1 }\n---\nSummarize {{text}}." };
  const { engine, server } = await createFixture(({ prompt, seed }) => `${prompt} ${seed}`, { files });
  expect(await engine.callPrompt("sum", { text: "this" })).toEqual({ text: "Summarize this. 0", isReused: false });
  expect(await engine.callPrompt("sum", { text: "this" })).toEqual({ text: "Summarize this. 0", isReused: true });
  expect((await engine.callPrompt("sum", { text: "this" }, { seed: 1 })).text).toBe("Summarize this. 1");
  expect(server.requests).toHaveLength(2);
  await expect(engine.callPrompt("sum", { txt: "this" })).rejects.toThrow('no variable "text"');
});
