import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import path from "node:path";
import sharp from "sharp";
import { stringify } from "yaml";
import { getAssetPath } from "../../../src/engine/assets";
import { createEngine } from "../../../src/engine/engine";
import { createCallFactory } from "../../../src/engine/run/calls";
import { TASK_TYPES } from "../../../src/engine/tasks/task-types";
import { planStudy } from "../../../src/engine/run/plan";
import { loadStudies } from "../../../src/engine/run/study-file";
import { createWorkspace } from "../../support/workspace";
import { MODEL } from "./model";

export const STUDY_FILE = "bench.study.yaml";
const PLACEHOLDER = "THE-DESCRIPTION";
const SETS = ["pneumonia/test/NORMAL", "vqa-rad/VQA_RAD Image Folder"].map((set) =>
  getAssetPath("../shared/data", set),
);
const PROMPTS = ["describe", "diagnose", "zero-shot", "chain-of-thought", "describe-and-diagnose"];

/** A different picture for each number: small for even ones, large for odd ones. */
export async function loadImage(number: number): Promise<Buffer> {
  const set = SETS[number % 2];
  if (!SETS.every(existsSync))
    return sharp(getAssetPath("media/sample-chest.png"))
      .linear(1, number)
      .resize(number % 2 ? 2048 : 224)
      .jpeg()
      .toBuffer();
  const files = readdirSync(set).map((name) => path.join(set, name));
  if (number >> 1 >= files.length) throw new Error(`There is no picture ${number}. Give a lower --skip.`);
  return readFileSync(files.sort((a, b) => statSync(b).size - statSync(a).size)[number >> 1]);
}

export const getImageName = (index: number) => `image-${index}.jpg`;

/** A folder with one study on these pictures. Its prompts are the defaults, with `tokens` as their limit if given. */
export async function createJobWorkspace({
  pictures: imageNumbers,
  samples,
  methods = ["describe-then-diagnose"],
  tokens,
}) {
  const rows = imageNumbers.map((_, index) => `${getImageName(index)},${index % 2 ? "pneumonia" : "normal"}\n`);
  const arms = Object.fromEntries(methods.map((method) => [method, { method }]));
  const workspace = createWorkspace({
    "labels.csv": `image,label\n${rows.join("")}`,
    [STUDY_FILE]: stringify({ data: { table: "labels.csv" }, task: "pneumonia", samples, arms }),
  });
  for (const [index, number] of imageNumbers.entries()) workspace.write(getImageName(index), await loadImage(number));
  for (const name of PROMPTS) {
    const text = readFileSync(getAssetPath("prompts", `${name}.prompt`), "utf8");
    const limited = text.replace(/(, maxOutputTokens: \d+)? }\n---/, `, maxOutputTokens: ${tokens} }\n---`);
    workspace.write(`prompts/${name}.prompt`, tokens ? limited : text);
  }
  return workspace;
}

/** Each edit changes the start of the diagnose prompt, as no earlier one did. Without one, the prompt is put back. */
export function editPrompt(workspace, edit?: number): void {
  const text = readFileSync(workspace.path("prompts/diagnose.prompt"), "utf8");
  const start = edit === undefined ? "---\nBelow" : `---\nYou have read images for ${edit + 2} years. Below`;
  workspace.write("prompts/diagnose.prompt", text.replace(/---\n.*Below/, start));
}

/** The study's requests, from Second Read's own engine. The peers get its pictures ready made, and untimed. */
export async function listRequests(workspace) {
  const engine = createEngine({ workspaceDirectory: workspace.root, model: MODEL });
  try {
    const [study] = await loadStudies(engine, workspace.path(STUDY_FILE));
    const plan = await planStudy(engine, study);
    const callFor = await createCallFactory(plan);
    const { arms } = plan;
    const values = {
      ...TASK_TYPES.classification.getValues(study.task, study.cases[0], study.task.classes),
      description: PLACEHOLDER,
    };
    const [imageNumbers, reads] = [[], []];
    const cases = study.cases.toSorted((a, b) => a.id.localeCompare(b.id, "en", { numeric: true }));
    for (const [imageIndex, item] of cases.entries()) {
      const { info, png } = await engine.renderer.render(item.images.image, study.view);
      imageNumbers.push(workspace.write(`sent/${imageIndex}.png`, png));
      for (const arm of arms)
        for (let read = 0; read < arm.samples; read++) {
          const shown = { hash: info.hash, images: [{ name: "image", info, png: async () => png }], examples: [] };
          const calls = await Promise.all(
            arm.pipeline.stages.map((stage) => callFor(arm, item, { stage, values, readIndex: read }, shown)),
          );
          reads.push({ picture: imageIndex, steps: calls.map(createStep) });
        }
    }
    const { model, sampling } = arms[0].stages[0];
    const facts = { ...(await engine.servers.getModelInfo(model)), contextTokens: sampling.contextTokens };
    return { model: MODEL, placeholder: PLACEHOLDER, pictures: imageNumbers, reads, facts };
  } finally {
    await engine.dispose();
  }
}

function createStep({ messages, seed, armStage: { sampling } }) {
  const last = messages.at(-1);
  const options = {
    num_ctx: sampling.contextTokens,
    num_predict: sampling.maxOutputTokens,
    temperature: sampling.temperature,
    top_k: sampling.topK,
    top_p: sampling.topP,
    min_p: sampling.minP,
    ...{ repeat_penalty: 1, presence_penalty: 0, frequency_penalty: 0, seed },
  };
  return { messages, options, think: sampling.think, start: last.role === "assistant" ? last.text : "" };
}
