import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { splitOptions } from "../../../src/core/study";
import { QUESTION_TASK } from "../../../src/core/task";
import { checkPromptFile } from "../../../src/engine/prompts/file-support";
import { getDefaultStage, library } from "../../support/prompts";
import { getAssetPath } from "../../../src/engine/assets";
import { checkPrompt } from "../../../src/engine/prompts/prompt";
import { chainFixture, replyAsChain, getStage } from "../../support/medcot";

const overrideReplies = (replies) => (request) => replies[getStage(request)] ?? replyAsChain(request);

test("an effective rationale is kept, an ineffective one is rewritten, and the answer follows from it", async () => {
  const { ask, takeStages, server } = await chainFixture();
  const { chains } = await ask();
  const [kept, rewritten] = [true, false].map((expected) => chains.filter(({ effective }) => effective === expected));
  expect([kept.length, rewritten.length]).toEqual([2, 2]);
  for (const chain of kept) expect(chain).toMatchObject({ rationale: chain.initial, answer: "yes", status: "done" });
  for (const chain of rewritten)
    expect(chain).toMatchObject({ rationale: expect.stringMatching(/^Second/), answer: "no" });
  const finals = server.requests.filter((request) => getStage(request) === "final").map(({ prompt }) => prompt);
  for (const { caption, rationale } of chains)
    expect(finals.join()).toContain(
      `Caption: ${caption}\nRationale: ${rationale}\nQuestion: Is there a mass? (yes or no)`,
    );
  expect(server.requests.every(({ image, prompt }) => image && !prompt.includes("x.png"))).toBe(true);
  expect(takeStages()).toEqual({ initial: 4, review: 4, rewrite: 2, caption: 4, final: 4 });
});

test("only what a change touches is asked again", async () => {
  const { ask, takeStages, workspace } = await chainFixture();
  const first = await ask();
  takeStages();
  expect((await ask()).chains).toEqual(first.chains);
  expect(takeStages()).toEqual({});
  expect((await ask({ samples: 6 })).chains.slice(0, 4)).toEqual(first.chains);
  expect(takeStages()).toEqual({ initial: 2, review: 2, rewrite: 1, caption: 2, final: 2 });
  const other = await ask({ question: "Is it a CT?" });
  expect(takeStages()).toEqual({ initial: 4, review: 4, rewrite: 2, final: 4 });
  expect(other.chains[0].initial).not.toBe(first.chains[0].initial);
  workspace.write(
    "prompts/medcot.final.prompt",
    `${readFileSync(getAssetPath("prompts/medcot.final.prompt"), "utf8")}\n{{role "user"}}Now.`,
  );
  await ask();
  expect(takeStages()).toEqual({ final: 4 });
});

test.each([
  ["none", { final: 4 }, { initial: null, rationale: null, caption: null, answer: "no" }],
  ["initial", { initial: 4, final: 4 }, { effective: null, caption: null, answer: "yes" }],
])("with rationale: %s, the later stages are left out", async (rationale, calls, chain) => {
  const { ask, takeStages } = await chainFixture();
  expect((await ask({ arm: { rationale } })).chains[0]).toMatchObject(chain);
  expect(takeStages()).toEqual(calls);
});

test.each([
  [{ review: "Perhaps." }, { effective: null, answer: "yes", note: expect.stringMatching(/"review" gave no verdict/) }],
  [{ initial: "<think>never closed" }, { initial: "", effective: false, rationale: expect.stringMatching(/^Second/) }],
  [{ initial: "<think>hidden</think>First thought 1." }, { rationale: "First thought 1.", effective: true }],
  [{ final: "Yes and no." }, { answer: null, status: "done", note: expect.stringMatching(/no one clear/) }],
  [{ final: { text: "Yes, because", doneReason: "length" } }, { answer: null, note: expect.stringMatching(/cut off/) }],
  [{ review: { status: 400, error: "bad" } }, { status: "failed", answer: null }],
])("the replies %j give %j", async (replies, chain) => {
  const { ask } = await chainFixture(overrideReplies(replies));
  expect((await ask({ samples: 1 })).chains[0]).toMatchObject(chain);
});

test("options are offered, and bound the answer", async () => {
  const { ask, server } = await chainFixture(overrideReplies({ final: "It is on the Left." }));
  const asked = { question: "Which side?", samples: 1 };
  expect((await ask({ ...asked, options: splitOptions(" left,right, ") })).chains[0].answer).toBe("left");
  expect(server.requests[0].prompt).toContain("Which side? (left or right)");
  expect((await ask({ ...asked, options: splitOptions("up, high; down") })).chains[0].answer).toBeNull();
  await expect(ask({ ...asked, options: ["left"] })).rejects.toMatchObject({
    remedy: expect.stringMatching(/two or more/),
  });
  await expect(ask({ question: "  " })).rejects.toMatchObject({ remedy: "Type a question." });
});

test("imported reasoning takes the place of both first specialists", async () => {
  const table = "image,question,rationale,caption\nx.png,is there a mass?,First thought of another.,A scan.\n";
  const { ask, takeStages } = await chainFixture(replyAsChain, { files: { "r.csv": table } });
  const { chains } = await ask({ samples: 1, arm: { import: "r.csv" } });
  expect(chains[0]).toMatchObject({
    initial: null,
    rationale: "First thought of another.",
    caption: "A scan.",
    answer: "yes",
  });
  expect(takeStages()).toEqual({ final: 1 });
});

test.each(["initial", "review", "rewrite", "caption", "final"])(
  "the default %s prompt is valid, and is known by its name",
  (stage) => {
    const name = `medcot.${stage}`;
    const text = readFileSync(getAssetPath("prompts", `${name}.prompt`), "utf8");
    expect(checkPromptFile(library, name, text)).toMatchObject({ stage: { id: stage }, problems: [] });
  },
);

test("a prompt that leaves out what its stage is about is refused", () => {
  const listProblems = (text, stage) =>
    checkPrompt("p", `{{media url=image}}${text}`, getDefaultStage(stage, "medcot"), QUESTION_TASK).problems[0].message;
  expect(listProblems("{{question}}", "review")).toMatch(/never shows the rationale/);
  expect(listProblems("{{rationale}}", "caption")).toMatch(/no variable "rationale"/);
});

test("a describe prompt may have a variable of its own that MedCoT's prompts also have", async () => {
  const prompt = "---\ninput: { default: { question: What is here? } }\n---\n{{media url=image}}{{question}}";
  const { diagnose, server } = await chainFixture(() => "\\boxed{1}", { files: { "prompts/describe.prompt": prompt } });
  await diagnose({ samples: 1 });
  expect(server.requests[0].prompt).toBe("What is here?");
});
