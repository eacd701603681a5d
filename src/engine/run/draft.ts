import { stringify } from "yaml";
import { VqaSpec } from "../../core/vqa";
import { toPortablePath } from "../datasets/files";
import { detectLayout } from "../datasets/layouts";
import { loadQuestions } from "../datasets/questions/load";
import { suggestData } from "../datasets/suggest";
import type { Services } from "../services";

/** The text of a study file for a set of questions; undefined for other data. */
async function draftQuestionStudy(file: string, workspaceDirectory: string): Promise<string | undefined> {
  const loading = loadQuestions(VqaSpec.parse({ vqa: file }), workspaceDirectory);
  // These formats hold nothing but questions, so an error in such a file is reported.
  const set = await (/\.(json|txt|pkl)(\.gz)?$/i.test(file) ? loading : loading.catch(() => undefined));
  if (!set) return undefined;
  return `data: { vqa: ${JSON.stringify(toPortablePath(workspaceDirectory, file))} }
subset: 100 # remove this line to score every test question
arms:
  alone: { rationale: none }
  follow-up: { rationale: follow-up }
  # trained: { train: { preset: quick } } # ${set.train.length > 0 ? "first makes" : 'needs "train:" under "data:", and makes'} a rationale for every training question
`;
}

export async function draftStudyFile(
  { workspaceDirectory, library, settings }: Services,
  file: string,
  chooseTask: () => Promise<string | undefined>,
): Promise<string | undefined> {
  const questionStudy =
    /\.(json|txt|pkl|csv|tsv|xlsx)(\.gz)?$/i.test(file) && (await draftQuestionStudy(file, workspaceDirectory));
  if (questionStudy) return questionStudy;
  const layout = await detectLayout(file);
  const task = layout?.task ?? (await chooseTask());
  const split = layout?.split
    ? stringify(layout.split, { collectionStyle: "flow", lineWidth: 0 }).trim()
    : "{ heldOut: 0.5 }";
  if (!task) return undefined;
  return `${await suggestData(file, library.loadTask(task), workspaceDirectory)}task: ${JSON.stringify(task)}
samples: ${settings.samples}
# "Run" scores the tuning part. Score the held-out part once, when the prompts are final.
split: ${split}
subset: 100 # remove this line to run the whole tuning part
arms:
  unconstrained: { method: describe-then-diagnose }
  dictated: { method: describe-then-diagnose, describe: describe.dictated }
  # zero-shot: { method: zero-shot }
  # blank: { blank: true } # a control, which should score 0.5
`;
}
