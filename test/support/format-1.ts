// test/unit/store/format-1 was written by releases of store format 1. This module recreates the inputs of its runs.

import { cpSync, readFileSync } from "node:fs";
import path from "node:path";
import { getAssetPath } from "../../src/engine/assets";
import { addQuestions, chainFixture, replyToAnyPrompt } from "./medcot";
import { listFilesBelow } from "./proof";
import { createTinyConfig } from "./specialist";
import { createPng } from "./workspace";

export const FORMAT_1_DIRECTORY = getAssetPath("test/unit/store/format-1");
export const RUN_IDS = { questions: "8732eb6d47f7cca6", ask: "fd9df9be80d00756", methods: "a49a51b308da60c6" };
export const SPECIALIST_ID = "62a9c7df941cfa52";

const FILES = {
  "q.study.yaml": `data: { vqa: questions.csv }
samples: 2
arms:
  follow-up: {}
  trained: { train: { textModel: weights/tiny-t5, imageModel: weights/tiny-detr, epochs: 2, experts: 2, name: tiny } }
`,
  "m.study.yaml": `data: { folder: data }
task: pneumonia
samples: 2
split: { heldOut: 0.5 }
arms:
  verified: { verify: verify }
  concluded: { method: chain-of-thought, conclude: diagnose.conclude }
  pairs: { strategy: one-vs-all }
  blank: { blank: true }
`,
};

/** The recorded prompts, so that an edit to a default prompt changes no call here. */
function readRecordedPrompts() {
  const stages = listFilesBelow(FORMAT_1_DIRECTORY)
    .filter((file) => path.basename(file) === "run.json")
    .flatMap((file) => JSON.parse(readFileSync(file, "utf8")).arms)
    .flatMap((arm) => arm.stages);
  return Object.fromEntries(stages.map(({ prompt, text }) => [`prompts/${prompt}.prompt`, text]));
}

export async function createFormat1Fixture({ hasStore = true } = {}) {
  const fixture = await chainFixture(replyToAnyPrompt, { files: { ...FILES, ...readRecordedPrompts() } });
  const { workspace, engine } = fixture;
  await addQuestions(workspace, 4);
  await createTinyConfig(workspace.path("weights"));
  for (let index = 0; index < 4; index++)
    workspace.write(`data/${index % 2 ? "pneumonia" : "normal"}/${index}.png`, await createPng(index + 10));
  if (hasStore) cpSync(FORMAT_1_DIRECTORY, engine.store.root, { recursive: true });
  return { ...fixture, runFile: async (file) => fixture.run((await engine.loadStudies(file))[0]) };
}
