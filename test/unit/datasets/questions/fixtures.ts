import { PRESETS } from "../../../../src/core/specialist";
import { collectVotes, createRead } from "../../../../src/core/read";
import { QUESTION_TASK } from "../../../../src/core/task";
import { resolveArm } from "../../../../src/engine/pipeline/arm";
import { createQuestionCase } from "../../../../src/engine/tasks/question-case";
import { library } from "../../../support/prompts";
import { VqaSpec } from "../../../../src/core/vqa";
import { loadQuestions } from "../../../../src/engine/datasets/questions/load";

export const load = (root, spec) => loadQuestions(VqaSpec.parse(spec), root);

export const createQuestion = (image, question, answer, more = {}) => ({
  id: `${image} ${question}`,
  image,
  source: { kind: "blank" },
  question,
  closed: true,
  options: [],
  answers: [answer],
  organ: null,
  ...more,
});

/** A read that gave this answer, or that is "pending" or "failed". */
export const createReadFixture = (answer, more = {}) => {
  const done = answer !== "pending" && answer !== "failed";
  return { status: done ? "done" : answer, answer: done ? answer : null, experts: null, effective: null, ...more };
};

const toVotes = (reads) =>
  collectVotes(
    reads.map(({ status, answer, experts, effective }) => ({
      ...createRead(0),
      status,
      vote: answer,
      steps: [
        {
          experts: experts ?? undefined,
          choice: effective === null ? undefined : effective ? "effective" : "ineffective",
        },
      ],
    })),
  );

/** `answers` has each arm's single answer. */
export const createResult = (index, right, answers, more = {}) => ({
  ...createQuestion(`image-${index}`, `Question ${index}?`, right),
  index,
  groupId: null,
  seen: false,
  guesses: { majority: "no", questionOnly: "yes" },
  arms: answers.map((answer) => [createReadFixture(answer)]),
  ...more,
});

/** The question as a run stores it. */
export const toCaseResult = ({ index, error, arms, ...question }) => ({
  ...createQuestionCase(question),
  index,
  imageHashes: ["hash"],
  error,
  arms: arms.map(toVotes),
});

/** With a `config`, the arm ends in a specialist that differs so from the quick preset. */
export const createArm = (name, rationale = "none", config = undefined) => ({
  ...resolveArm(library, rationale === "imported" ? { import: "rationales.csv" } : { rationale }, QUESTION_TASK),
  name,
  version: name,
  spec: {},
  strategy: "direct",
  samples: 1,
  stages: [],
  specialist: config && { id: name, name, recipe: { ...PRESETS.quick, ...config } },
});

export const createRun = (arms, cases, more = {}) => ({
  id: "run",
  createdAt: "2027-01-01T00:00:00Z",
  kind: "study",
  path: "study.yaml",
  dataDirectory: "",
  title: "Study",
  split: "all",
  task: QUESTION_TASK,
  classCounts: [],
  view: {},
  seed: 0,
  arms,
  cases,
  trainingQuestions: 100,
  skipped: {},
  release: "1.0.0",
  server: { kind: "ollama", version: "1" },
  ...more,
});
