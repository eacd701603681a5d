import { describe, expect, test } from "vitest";
import { createRandom } from "../../../src/engine/optimize/sampling";
import { createFixture } from "../../support/fixture";
import {
  appendSentence,
  createDiagnosePrompt,
  getCaseNumber,
  GOOD_RULE,
  isProposal,
} from "../../support/scripted-reader";
import { createPng } from "../../support/workspace";
import { createNiftiFile } from "../../unit/images/writers";

const CASE_COUNT = 80;

/** Four slices of one grey level each: `number` in the first slab, and `number` + 128 in the second. */
const createVolume = (number) =>
  createNiftiFile(
    [4, 4, 4],
    Int16Array.from({ length: 64 }, (_, index) => number + (index < 32 ? 0 : 128)),
  );

/** `getVerdict` gives the right vote from the red level of the first image that was sent, which is the case's number. */
const KINDS = [
  {
    name: "multilabel",
    task: "image: chest X-ray\nkind: multilabel\nclasses: [edema, fracture]\n",
    header: "edema,fracture",
    getLabels: (number) => `${number % 2},${Number(number % 3 === 0)}`,
    getVerdict: (number, prompt) => (prompt.includes("(edema)") ? number % 2 : Number(number % 3 === 0)),
    classCount: 2,
  },
  {
    name: "ordinal",
    task: "image: fundus\nkind: ordinal\nclasses: [none, mild, moderate, severe]\npositive: [moderate, severe]\n",
    header: "label",
    getLabels: (number) => ["none", "mild", "moderate", "severe"][number % 4],
    getVerdict: (number) => number % 4,
    classCount: 4,
  },
  {
    name: "slab",
    task: "image: CT\nclasses: [normal, lesion]\npositive: lesion\n",
    header: "label",
    getLabels: (number) => ["normal", "lesion"][number % 2],
    getVerdict: (level) => Number(level % 2 === 1 && level >= 128),
    classCount: 2,
    isVolume: true,
    view: "layout: slabs, slices: 2, window: { center: 128, width: 256 }",
  },
];

/** A verdict is right if its prompt has `GOOD_RULE`, and is otherwise random. */
const createScript =
  ({ getVerdict, classCount }) =>
  async (request) => {
    const { kind, prompt, image } = request;
    if (isProposal(request)) return appendSentence(request, GOOD_RULE);
    if (kind === "describe") return `Image ${await getCaseNumber(image)}.`;
    const code = Number(/Image (\d+)/.exec(prompt)[1]);
    const randomVote = Math.floor(classCount * createRandom(1000 * code + prompt.length)());
    return `\\boxed{${prompt.includes(GOOD_RULE) ? getVerdict(code % 256, prompt) : randomVote}}`;
  };

async function createKindFixture(kind, studyLines) {
  const { task, header, getLabels, isVolume, view = "" } = kind;
  const files = {
    "prompts/tasks/kind.task.yaml": task,
    "prompts/poor.prompt": createDiagnosePrompt(),
    "prompts/good.prompt": createDiagnosePrompt(GOOD_RULE),
    "s.study.yaml": `data: { table: t.csv }\ntask: kind\nsamples: 1\nview: { size: 32, ${view} }\n${studyLines}`,
    "t.csv": `image,${header}\n`,
  };
  for (let number = 0; number < CASE_COUNT; number++) {
    const name = `${number}.${isVolume ? "nii" : "png"}`;
    files["t.csv"] += `${name},${getLabels(number)}\n`;
    files[name] = isVolume ? createVolume(number) : await createPng(number);
  }
  return createFixture(createScript(kind), { files });
}

describe.each(KINDS)("in a study of the kind $name", (kind) => {
  test("a race drops the poor arm, and scores the good one on every case", async () => {
    const { engine, run } = await createKindFixture(kind, "arms: { wording: { diagnose: [poor, good] } }\n");
    const { status, error, plan } = await run((await engine.loadStudies("s.study.yaml", { race: true }))[0]);
    expect(status, error?.message).toBe("completed");
    const [poor, good] = (await engine.openResults(plan.run)).analyze().arms;
    expect(good).toMatchObject({ auc: 1, scored: CASE_COUNT });
    expect(poor.dropped.leader).toBe("wording (good)");
    expect(poor.scored).toBeLessThan(CASE_COUNT);
    expect(poor.dropped.deficit).toBeCloseTo(1 - poor.auc, 9);
  });

  test("the optimizer finds the better prompt within its budget", async () => {
    const studyLines = "split: { heldOut: 0.2 }\narms: { ours: { diagnose: poor } }\n";
    const { engine, server } = await createKindFixture(kind, studyLines);
    const budget = 600;
    const [study] = await engine.loadStudies("s.study.yaml");
    const { result, calls, charged, candidates, bestIndex } = await engine.optimizePrompt(study, { budget });
    expect(result).toMatchObject({ isImproved: true, after: 1 });
    expect(candidates[bestIndex].prompt).toContain(GOOD_RULE);
    expect(server.requests).toHaveLength(calls);
    expect(calls).toBeLessThanOrEqual(charged);
    expect(charged).toBeLessThanOrEqual(budget);
  });
});
