import { getChainFields } from "../../src/engine/pipeline/read-fields";
import { createFixture } from "./fixture";
import { replyByParity } from "./scripted";
import { createPng } from "./workspace";

const OPENINGS = {
  initial: "Analyse",
  review: "Question",
  rewrite: "The rationale",
  caption: "Caption",
  final: "Answer",
};

export const getStage = ({ prompt }) => Object.keys(OPENINGS).find((stage) => prompt.startsWith(OPENINGS[stage]));

/** A rationale is effective where its seed is odd, and the answer is yes where the last stage got a first rationale. */
export function replyAsChain(request) {
  const { seed, prompt } = request;
  return {
    initial: () => `First thought ${seed}.`,
    review: () => `\\boxed{${Number(/thought (\d+)/.exec(prompt)[1]) % 2}}`,
    rewrite: () => `Second thought ${seed}.`,
    caption: () => `A picture ${seed}.`,
    final: () => `\\boxed{${/First thought/.test(prompt) ? "Yes" : "no"}}`,
  }[getStage(request)]();
}

/** Answers MedCoT's prompts and those of a classification. */
export const replyToAnyPrompt = (request) => (getStage(request) ? replyAsChain(request) : replyByParity(request));

/** A table of two questions on each image. Every fourth image is for testing, and the one before it for validation. */
export async function addQuestions(workspace, images) {
  const rows = ["image,question,answer,topic,organ,split"];
  for (let number = 0; number < images; number++) {
    workspace.write(`scans/${number}.png`, await createPng(40 * number));
    const rest = `${number % 8 < 4 ? "chest" : "head"},${["train", "train", "validation", "test"][number % 4]}`;
    rows.push(
      `scans/${number}.png,Is it a scan?,Yes,modality,${rest}`,
      `scans/${number}.png,Is there a mass?,no,finding,${rest}`,
    );
  }
  return workspace.write("questions.csv", `${rows.join("\n")}\n`);
}

export async function chainFixture(script = replyAsChain, options = {}) {
  const test = await createFixture(script, options);
  const { engine, workspace, server, run } = test;
  return {
    ...test,
    /** Counts the requests since the last time, by stage. */
    takeStages() {
      const counts = {};
      for (const stage of server.requests.splice(0).map(getStage)) counts[stage] = (counts[stage] ?? 0) + 1;
      return counts;
    },
    async ask({ arm = {}, ...request } = {}, options = {}) {
      const defaults = { path: "x.png", question: "Is there a mass?", samples: 4, arms: { medcot: arm } };
      const outcome = await run(await engine.createCaseStudy({ ...defaults, ...request }), options);
      const { arms } = await outcome.plan.run.readCase();
      return {
        ...outcome,
        chains: arms[0].map((read) => ({ ...read, ...getChainFields(outcome.plan.arms[0], read) })),
      };
    },
    async questions(yaml, options = {}) {
      const file = workspace.write("q.study.yaml", `data: { vqa: questions.csv }\n${yaml}`);
      return run((await engine.loadStudies(file, { heldOut: options.heldOut }))[0], options);
    },
  };
}
