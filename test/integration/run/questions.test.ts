import { existsSync, readdirSync, readFileSync, renameSync } from "node:fs";
import { expect, test } from "vitest";
import { getReadStatus } from "../../../src/core/read";
import { QuestionStudyFile } from "../../../src/core/study";
import { getAssetPath } from "../../../src/engine/assets";
import { checkStudy } from "../../../src/engine/run/study-file";
import { getStudySchema } from "../../../src/engine/run/study-schema";
import { library } from "../../support/prompts";
import { addQuestions, chainFixture, replyAsChain } from "../../support/medcot";
import { createTinyConfig } from "../../support/specialist";

const UNTRAINED = "arms: { alone: { rationale: none }, initial: { rationale: initial }, follow-up: {} }";

const getPhase = ({ training, text }) => (training ? "training" : /rationales|features/.exec(text)[0]);

async function withQuestions(script = replyAsChain, options = {}) {
  const test = await chainFixture(script, options);
  await addQuestions(test.workspace, 8);
  const { textModel, imageModel } = await createTinyConfig(test.workspace.path("weights"));
  const formatConfig = (more = "") =>
    `{ textModel: ${JSON.stringify(textModel)}, imageModel: ${JSON.stringify(imageModel)}, epochs: 3, ${more} }`;
  return {
    ...test,
    recipe: formatConfig,
    weightFlags: ["--text-model", textModel, "--image-model", imageModel, "--epochs", "2"],
  };
}

test("arms share their rationales, a picture's questions share its caption, and pictures go one by one", async () => {
  const { questions, server, takeStages } = await withQuestions(replyAsChain, { settings: { parallel: 1 } });
  const { results } = await questions(UNTRAINED);
  const images = server.requests.map(({ image }) => image);
  expect(images.filter((image, index) => image !== images[index - 1])).toHaveLength(2);
  const rewrite = results.filter(({ arms }) => arms[2].choices[0] === "ineffective").length;
  expect({ rewrite: 0, ...takeStages() }).toEqual({ initial: 4, review: 4, rewrite, caption: 2, final: 12 });
  expect(results.map(({ arms }) => [arms[0].votes[0], arms[1].votes[0]])).toEqual(Array(4).fill(["no", "yes"]));
});

test("the command gives accuracies with their baselines, and a report; a rerun makes no call", async () => {
  const { cli, workspace, server } = await withQuestions();
  workspace.write("q.study.yaml", `data: { vqa: questions.csv }\n${UNTRAINED}`);
  expect((await cli("study", "q.study.yaml", "--dry-run", "--json")).json().calls).toBe(4 + 4 + 4 + 2 + 12);
  expect(server.requests).toEqual([]);
  const first = await cli("study", "q.study.yaml", "--json");
  expect(first.status).toBe(0);
  expect(first.json().arms.slice(0, 2)).toMatchObject(Array(2).fill({ cases: 4, scored: 4, accuracy: 0.5 }));
  server.take();
  const again = await cli("study", "q.study.yaml");
  expect([again.stderr, again.stdout]).toEqual([
    expect.stringMatching(/No call is left/),
    expect.stringMatching(/majority/i),
  ]);
  expect((await cli("report", "--json")).json().arms).toEqual(first.json().arms);
  expect(readdirSync(workspace.path("report")).join()).toMatch(/\.html/);
  expect(server.requests).toEqual([]);
});

test("an unreadable test image fails its own questions and no others", async () => {
  const { cli, workspace } = await withQuestions();
  workspace.write("q.study.yaml", "data: { vqa: questions.csv }");
  workspace.write("scans/3.png", "not a picture");
  const result = await cli("study", "q.study.yaml", "--json");
  expect([result.status, result.json().arms[0].scored, result.json().failures.length]).toEqual([1, 2, 2]);
});

test("a study trains each specialist once, wherever its data lies, and the specialists answer", async () => {
  const { questions, recipe: config, takeStages, engine, workspace } = await withQuestions();
  const yaml = `arms:\n  experts: { train: ${config("experts: 3")} }\n  gate: { train: ${config("fusion: gate")} }`;
  const steps = new Set();
  const { results, error, plan } = await questions(yaml, { onActivity: (activity) => steps.add(getPhase(activity)) });
  expect([error, [...steps]]).toEqual([undefined, ["rationales", "features", "training"]]);
  expect(takeStages()).toEqual({ initial: 16, review: 16, rewrite: expect.any(Number), caption: 8 });
  expect(results).toHaveLength(4);
  for (const { arms } of results) {
    expect(arms[0].experts[0]).toHaveLength(3);
    expect(arms[0].experts[0].reduce((sum, weight) => sum + weight)).toBeCloseTo(1, 4);
    expect(arms[1].votes.map(getReadStatus)).toEqual(["done"]);
    expect(arms[1].experts).toBeUndefined();
  }
  expect(
    engine.specialists
      .listNamed()
      .map(({ name, train, validation }) => [name, train, validation])
      .sort(),
  ).toEqual([
    ["q.experts", 8, 4],
    ["q.gate", 8, 4],
  ]);

  renameSync(workspace.path("scans"), workspace.path("moved"));
  workspace.write(
    "questions.csv",
    readFileSync(workspace.path("questions.csv"), "utf8").replaceAll("scans/", "moved/"),
  );
  steps.clear();
  const moved = await questions(yaml, { onActivity: (activity) => steps.add(getPhase(activity)) });
  expect([[...steps], takeStages(), moved.progress.calls]).toEqual([[], {}, 0]);
  expect(moved.plan.arms.map(({ specialist }) => specialist.id)).toEqual(
    plan.arms.map(({ specialist }) => specialist.id),
  );

  const named = await questions("arms: { a: { specialist: Q.Experts } }");
  expect(named.results.map(({ arms }) => arms[0])).toEqual(results.map(({ arms }) => arms[0]));
});

test("a stopped training goes on from its last epoch", async () => {
  const { questions, recipe: config, engine } = await withQuestions();
  const yaml = `arms: { a: { rationale: none, train: ${config().replace("epochs: 3", "epochs: 40")} } }`;
  const stop = new AbortController();
  const stopped = await questions(yaml, {
    signal: stop.signal,
    onActivity: ({ training }) => training?.curve.epochs.length && stop.abort(),
  });
  const { id } = stopped.plan.arms[0].specialist;
  const { curve, finished } = engine.specialists.getState(id);
  expect([stopped.cancelled, finished, engine.specialists.listNamed()]).toEqual([true, false, []]);
  expect((await questions(yaml)).results).toHaveLength(4);
  expect(engine.specialists.getState(id).curve.epochs.slice(0, curve.epochs.length)).toEqual(curve.epochs);
  expect(engine.specialists.getState(id).curve.epochs).toHaveLength(40);
});

test("imported rationales train a specialist with no server at all, and must cover every question", async () => {
  const { questions, recipe: config, server, workspace } = await withQuestions();
  await server.stop();
  const rows = readFileSync(workspace.path("questions.csv"), "utf8").trim().split("\n").slice(1);
  const formatTable = (lines) =>
    `image,question,rationale\n${lines.map((row) => `${row.split(",", 2)},Seen elsewhere.`).join("\n")}`;
  const yaml = `arms: { a: { import: r.csv, train: ${config()} } }`;
  workspace.write("r.csv", formatTable(rows.slice(1)));
  await expect(questions(yaml)).rejects.toThrow(/no rationale for 1 question, .*Is it a scan/);
  workspace.write("r.csv", formatTable(rows));
  const { plan, error } = await questions(yaml);
  expect([error, (await plan.run.readCase()).arms[0][0].steps[0].text]).toEqual([undefined, "Seen elsewhere."]);
});

test("a training image that cannot be read stops the training, and is named", async () => {
  const { questions, recipe: config, workspace, engine } = await withQuestions();
  workspace.write("scans/1.png", "not a picture");
  expect((await questions(`arms: { a: { train: ${config()} } }`)).error.message).toMatch(
    /training question on scans\/1\.png/,
  );
  expect(engine.specialists.listAll()).toEqual([]);
});

test("train makes the specialist that answers typed questions of the type that it has learnt", async () => {
  const { cli, weightFlags, takeStages } = await withQuestions();
  const trained = await cli("train", "questions.csv", ...weightFlags, "--json");
  expect(trained.json().specialists).toMatchObject([{ name: "questions.quick", finished: true, train: 8 }]);
  expect(takeStages().initial).toBe(12);
  const askQuestion = async (...args) => (await cli("ask", "x.png", ...args, "--samples", "1", "--json")).json();
  expect(await askQuestion("Is there a mass?")).toMatchObject({
    specialist: "questions.quick",
    reads: [{ experts: expect.any(Array) }],
  });
  expect(takeStages().final).toBeUndefined();
  expect((await askQuestion("Is there a mass?", "--no-specialist")).specialist).toBeNull();
  expect((await askQuestion("What organ is this?")).specialist).toBeNull();
  expect((await askQuestion("Is it?", "--specialist", "questions.quik")).error).toMatch(
    /no trained specialist.*questions\.quick/s,
  );
});

test("a table that marks no split is all for training and validation", async () => {
  const { cli, weightFlags, workspace } = await withQuestions();
  workspace.write("plain.csv", readFileSync(workspace.path("questions.csv"), "utf8").replace(/,\w+$/gm, ""));
  const [{ train, validation, finished }] = (await cli("train", "plain.csv", ...weightFlags, "--json")).json()
    .specialists;
  expect([train + validation, validation > 0, finished]).toEqual([16, true, true]);
});

test("weights that are missing are named, and not fetched without consent", async () => {
  const { cli, workspace, server } = await withQuestions();
  expect((await cli("train", "questions.csv", "--text-model", "./nowhere")).stderr).toContain("nowhere");
  const { status, stderr } = await cli("train", "questions.csv", "--text-model", "some-lab/some-t5");
  expect([status, stderr]).toEqual([
    1,
    expect.stringMatching(/needs .*some-lab\/some-t5 \(size unknown\).*--download/),
  ]);
  expect([server.requests, existsSync(workspace.path(".second-read/runs"))]).toEqual([[], false]);
});

test.each([
  ["arms: { a: { import: r.csv, rationale: initial } }", /rationale or import/],
  ["arms: { a: { specialist: x, train: {} } }", /specialist or train/],
  ["arms: { a: { rationale: initial, caption: mine } }", /no such stage/],
  ["arms: { a: { train: { experts: 2, topK: 3 } } }", /more experts than/],
  ["arms: { a: { train: { expert: 2 } } }", /Unknown key "expert".*experts/],
  ["arms: { a: { initial: ../../secret } }", /not a path/],
  ["host: example.org", /Unknown key "host"/],
])("%j is refused", (yaml, message) => {
  expect(checkStudy({ library }, `data: { vqa: q.csv }\n${yaml}`).problems[0]).toMatchObject({
    line: 2,
    message: expect.stringMatching(message),
  });
});

test.each([
  ["data: { vqa: a.json }", true],
  ["data:\r\n  vqa:   a.json", true],
  ['{"data":{"vqa":"a.json"}}', true],
  ["data: { folder: x } # or vqa: a.json", false],
  ["data: { folder: x }\narms:\n  vqa: {}", false],
  ["data: { folder: x }\nsets: [{ name: 'vqa: all' }]", false],
])("%j is a study of questions: %s", (text, expected) => {
  expect(getStudySchema(text) === QuestionStudyFile).toBe(expected);
});

test.each(readdirSync(getAssetPath("examples")).filter((name) => name.startsWith("medcot")))("%s is valid", (name) => {
  const text = readFileSync(getAssetPath("examples", name), "utf8");
  expect([getStudySchema(text) === QuestionStudyFile, checkStudy({ library }, text).problems]).toEqual([true, []]);
});
