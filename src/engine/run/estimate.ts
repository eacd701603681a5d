import { setImmediate as yieldToEventLoop } from "node:timers/promises";
import { existsSync } from "node:fs";
import type { Case } from "../../core/case";
import type { RenderView, View } from "../../core/image";
import { createReads } from "../../core/read";
import { getArmView } from "../../core/run";
import { type CallModel, runPipeline } from "../pipeline/interpreter";
import type { Services } from "../services";
import { Calls } from "../store/calls";
import type { ImageRef, ImageSet } from "../store/images";
import { LatencyStats } from "../store/latency";
import { createQuestionCase } from "../tasks/question-case";
import { createCallFactory, getImportedValues, groupByImage } from "./calls";
import { isCaseError } from "./dispatcher";
import { selectExamples } from "./examples";
import { BLANK_SOURCES } from "./image-run";
import { countImages } from "./model-needs";
import type { Plan } from "./plan";
import { splitSlabs } from "./slabs";
import { listTrainingQuestions } from "./training-plan";
import { findRemainingWork, listUntrainedArms, type Shard } from "./work";

export interface Estimate {
  /** At most this many: equal descriptions share a verdict, and equal images share all their calls. */
  calls: number;
  /** Null until this workspace has timed these models. */
  seconds: number | null;
}

/** Stands in for images that have never been rendered. */
function createUnseenSet(item: Case, view: View): ImageSet {
  const { slabCount } = countImages(item, view);
  const createImage = (name: string, index: number) =>
    ({ name, info: { hash: `unseen ${index}`, slab: { number: index + 1, count: slabCount } } }) as ImageRef;
  return {
    hashes: ["unseen"],
    images: Object.keys(item.images).flatMap((name) =>
      Array.from({ length: slabCount }, (_, index) => createImage(name, index)),
    ),
  };
}

/** The work that is left, found by running the pipelines with a placeholder for each missing call. It decodes no image. */
export async function estimateWork(services: Services, plan: Plan, shard?: Shard): Promise<Estimate> {
  const { study, arms } = plan;
  const { store, images } = services;
  const untrainedArms = listUntrainedArms(services, plan).map((arm) => ({ ...arm, samples: 1 }));
  const trainingCases = untrainedArms.length > 0 ? listTrainingQuestions(study).map(createQuestionCase) : [];
  const entries = [
    ...findRemainingWork(plan, shard).remaining.map(({ item }) => ({ item, arms })),
    ...trainingCases.map((item) => ({ item, arms: untrainedArms })),
  ];
  if (entries.length === 0 || arms.length === 0) return { calls: 0, seconds: 0 };
  const createCall = await createCallFactory(plan);
  const latency = new LatencyStats(store);
  const views = new Map(arms.map((arm) => [arm.name, getArmView(study, arm)]));
  const distinctViews = [...new Map([...views.values()].map((view) => [JSON.stringify(view), view])).values()];
  const hasRenderings = existsSync(store.getPath("sources"));
  const findSet = (item: Case, view: RenderView) => (hasRenderings ? images.find(item.images, view) : undefined);

  /** The seconds of each missing call of the cases that share their images. */
  const listMissingCalls = async (group: typeof entries) => {
    const missing = new Map<string, number>();
    for (const { item, arms: itemArms } of group)
      for (const arm of itemArms) {
        const view = views.get(arm.name)!;
        const getSet = (each: Case) => findSet(each, view) ?? createUnseenSet(each, view);
        const own = getSet(item);
        const blank = arm.blank ? getSet({ ...item, images: BLANK_SOURCES }).images[0]! : undefined;
        const examples = selectExamples(arm, item).map((example) => ({ item: example, ...getSet(example) }));
        const calls = new Calls(store.getImageDirectory(own.hashes[0]!));
        for (const slab of splitSlabs(own.images)) {
          const shown = {
            hash: own.hashes[0]!,
            images: blank
              ? slab.map(({ name }) => ({
                  ...blank,
                  name,
                  info: { ...blank.info, hash: blank.info.hash.replace("unseen", "blank") },
                }))
              : slab,
            examples,
          };
          const callModel: CallModel = async (request) => {
            const call = request.stage.prompt ? await createCall(arm, item, request, shown) : undefined;
            const stored = call && calls.findReusable(call.key).record;
            // Unseen images all have one hash, which must not make the calls of two views look alike.
            const key =
              call &&
              (own.hashes[0] === "unseen" && call.images.length > 0 ? `${call.key} ${JSON.stringify(view)}` : call.key);
            if (call && !stored) missing.set(key!, latency.getSeconds(call.armStage) ?? NaN);
            return stored ?? { text: key ?? "", finish: "stop", isPlaceholder: true };
          };
          // A case that lacks an image which a prompt names fails when it is run, and makes no further call.
          for (const read of createReads(arm.samples))
            await runPipeline({
              arm,
              task: study.task,
              item,
              read,
              imported: getImportedValues(arm, item),
              callModel,
            }).catch((error: unknown) => isCaseError(error) || Promise.reject(error as Error));
        }
      }
    return [...missing.values()];
  };

  const total = { calls: 0, seconds: 0 };
  /** Cases whose images were never rendered need the same calls if they have the same shape. */
  const unseenTotals = new Map<string, typeof total>();
  for (const group of groupByImage(entries)) {
    const { item } = group[0]!;
    const isUnseen = group.length === 1 && !item.details && distinctViews.every((view) => !findSet(item, view));
    const shape = isUnseen ? `${Object.keys(item.images).join()} ${item.frameCounts?.join()}` : undefined;
    let work = unseenTotals.get(shape!);
    if (!work) {
      const missing = await listMissingCalls(group);
      work = { calls: missing.length, seconds: missing.reduce((sum, seconds) => sum + seconds, 0) };
      if (shape) unseenTotals.set(shape, work);
      await yieldToEventLoop();
    }
    total.calls += work.calls;
    total.seconds += work.seconds;
  }
  return { calls: total.calls, seconds: Number.isNaN(total.seconds) ? null : total.seconds };
}
