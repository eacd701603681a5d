import type { Read } from "../../../src/core/read";
import type { Arm, ArmStage, RunRecord } from "../../../src/core/run";
import type { ClassifiedCase } from "../../../src/engine/stats/cases";
import { library } from "../../support/prompts";

const defaultPipeline = library.loadPipeline("describe-then-diagnose");

const sampling = {
  temperature: 0.7,
  topK: 40,
  topP: 0.9,
  minP: 0,
  maxOutputTokens: 256,
  contextTokens: 4096,
  think: false,
};

export function getStage(stage: ArmStage["stage"], prompt: string = stage, model = "vision:4b"): ArmStage {
  return {
    stage,
    prompt,
    text: `The text of ${prompt}.`,
    model: { name: model, digest: `digest-of-${model}` },
    sampling,
    hasImage: stage !== "diagnose",
  };
}

export function createArm(name: string, samples: number, stages = [getStage("describe"), getStage("diagnose")]): Arm {
  return {
    name,
    version: `v-${name}`,
    method: "describe-then-diagnose",
    spec: {},
    pipeline: { ...defaultPipeline, stages: defaultPipeline.stages.filter(({ optional }) => !optional) },
    strategy: "direct",
    blank: false,
    samples,
    stages,
  };
}

export function createTask(classes: string[], positive: number | null) {
  return { kind: "classification", name: "pneumonia", image: "chest X-ray", classes, positive, words: [] };
}

/** A run whose arms and size are those of the results. */
export function createRun(results: ClassifiedCase[], changes: Partial<RunRecord> = {}): RunRecord {
  const task = changes.task ?? createTask(["normal", "pneumonia"], 1);
  return {
    id: "run-1",
    createdAt: "2026-01-02T03:04:05.000Z",
    kind: "study",
    path: "/private/folder/pneumonia.study.yaml",
    dataDirectory: "/private/folder",
    title: "pneumonia",
    subject: "subject-1",
    split: "all",
    task,
    view: {},
    seed: 7,
    threshold: 0.5,
    arms: results[0]?.arms.map(({ votes }, arm) => createArm(`arm ${arm}`, votes.length)) ?? [],
    cases: results.length,
    classCounts: task.classes.map((_, c) => results.filter(({ label }) => label === c).length),
    skipped: {},
    server: { kind: "ollama", version: "0.12.0" },
    release: "0.1.0",
    ...changes,
  };
}

/** Each row is a label and then each arm's votes. */
export function createResults(rows: [number | null, ...number[][]][]): ClassifiedCase[] {
  return rows.map(([label, ...arms], index) => ({
    id: `case-${index}.png`,
    label,
    patient: null,
    index,
    arms: arms.map((votes) => ({ votes, soft: votes.map(() => null) })),
  }));
}

export function createReadFixture(index: number, vote: number | null, description: string): Read {
  const reply = `\\boxed{${vote}}`;
  return {
    index,
    status: "done",
    steps: [
      { stage: "describe", text: description },
      { stage: "diagnose", text: reply },
    ],
    vote,
    soft: null,
    weight: null,
    note: null,
  };
}

export function createRandom(seed: number) {
  const drawUniform = () => {
    seed = (seed + 0x6d2b79f5) | 0;
    let t = Math.imul(seed ^ (seed >>> 15), 1 | seed);
    t = (t + Math.imul(t ^ (t >>> 7), 61 | t)) ^ t;
    return (((t ^ (t >>> 14)) >>> 0) + 0.5) / 2 ** 32;
  };
  return { drawUniform, normal: () => Math.sqrt(-2 * Math.log(drawUniform())) * Math.cos(2 * Math.PI * drawUniform()) };
}

/** Simulated readers: each arm's `skill` is how far it pushes the true class's logit. One vote in 50 is unreadable. */
export function simulate(cases: number, skills: number[], samples: number, classes = 2, seed = 1): ClassifiedCase[] {
  const { drawUniform, normal } = createRandom(seed);
  const results = createResults(Array.from({ length: cases }, (_, i) => [i % classes]));
  for (const result of results) {
    const looks = Array.from({ length: classes }, () => 0.6 * normal());
    result.arms = skills.map((skill) => {
      const soft = Array.from({ length: samples }, () => {
        const odds = looks.map((look, c) => Math.exp(look + normal() + (c === result.label ? skill : 0)));
        const total = odds.reduce((sum, each) => sum + each);
        return drawUniform() < 0.02 ? null : odds.map((each) => each / total);
      });
      const draw = (shares: number[], left = drawUniform()) => shares.findIndex((share) => (left -= share) < 0);
      return { votes: soft.map((shares) => (shares ? draw(shares) : -1)), soft };
    });
  }
  return results;
}

/** The case as a run stores it. */
export const toCaseResult = ({ label, patient, ...rest }: ClassifiedCase, directory = "/private/folder") => ({
  ...rest,
  images: { image: { kind: "file", path: `${directory}/${rest.id}` } },
  imageHashes: [`hash-${rest.index}`],
  fields: {},
  target: label,
  groupId: patient,
  metadata: {},
});
