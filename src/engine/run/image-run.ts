import { existsSync } from "node:fs";
import path from "node:path";
import type { Case } from "../../core/case";
import { createReads, type Read, type Vote, type Votes } from "../../core/read";
import { getArmView } from "../../core/run";
import { computeHash } from "../hash";
import { awaitAll, type CallModel, runPipeline } from "../pipeline/interpreter";
import type { Services } from "../services";
import type { ImageCalls } from "../store/call-cache";
import { type CallRecord, createReference } from "../store/calls";
import type { ImageRef, ImageSet } from "../store/images";
import type { SpecialistRecord } from "../store/specialists";
import { type CallFactory, createCallFactory, getImportedValues, getMiddleImage, getSpecialistInput } from "./calls";
import { CallDispatcher } from "./dispatcher";
import { selectExamples } from "./examples";
import type { Plan } from "./plan";
import type { PlannedArm } from "./planned-arm";
import type { ProgressTracker } from "./progress";
import { selectSlabReads, splitSlabs } from "./slabs";

/** What the cases of one pass share. */
export interface RunContext {
  services: Services;
  plan: Plan;
  createCall: CallFactory;
  dispatcher: CallDispatcher;
  tracker: ProgressTracker;
  /** The images of examples, which every case shows. */
  exampleImages: Map<string, Promise<ImageSet>>;
  onProgress(): void;
}

export interface ReadRequest {
  arm: PlannedArm;
  item: Case;
  read: Read;
  onStep?: () => void;
  /** Receives the specialist's input in place of the specialist, which is not trained yet. */
  onSpecialistInput?: (input: ReturnType<typeof getSpecialistInput>) => void;
}

export async function createRunContext(
  services: Services,
  plan: Plan,
  tracker: ProgressTracker,
  onProgress: () => void,
): Promise<RunContext> {
  const dispatcher = await CallDispatcher.open(services, plan);
  return {
    services,
    plan,
    dispatcher,
    tracker,
    onProgress,
    exampleImages: new Map(),
    createCall: await createCallFactory(plan),
  };
}

/** The file of an image's DETR features, made if the store lacks it. */
export async function ensureFeatures(
  services: Services,
  { recipe: trainingConfig, weights }: SpecialistRecord,
  set: ImageSet,
): Promise<string> {
  const file = path.join(
    services.store.getImageDirectory(set.hashes[0]!),
    `features.${computeHash(weights.image).slice(0, 16)}.bin`,
  );
  if (!existsSync(file))
    await (
      await services.getSpecialistProcess()
    ).extractFeatures(trainingConfig, await getMiddleImage(set.images).png(), file);
  return file;
}

export const BLANK_SOURCES = { image: { kind: "blank" } } as const;

function memoize<T>(cache: Map<string, T>, key: string, create: () => T): T {
  if (!cache.has(key)) cache.set(key, create());
  return cache.get(key)!;
}

/** One arm's view of the images. */
interface ArmSets {
  own: ImageSet;
  blank?: ImageSet;
  calls: ImageCalls;
}

/** Makes the reads of the cases that share their images. */
export class ImageRun {
  private readonly features = new Map<string, Promise<string>>();
  private readonly slabReads = new Map<string, Promise<{ reads: Read[]; isNew: boolean }>>();

  private constructor(
    private readonly context: RunContext,
    private readonly setsByArm: Map<PlannedArm, ArmSets>,
    private readonly turn: number,
  ) {}

  static async open(
    context: RunContext,
    item: Case,
    turn: number,
    work: (run: ImageRun) => Promise<unknown>,
  ): Promise<void> {
    const {
      services: { images, callCache },
      plan,
    } = context;
    const setsByView = new Map<string, Promise<ImageSet>>();
    const setsByArm = new Map<PlannedArm, ArmSets>();
    try {
      for (const arm of plan.arms) {
        const view = getArmView(plan.study, arm);
        const own = await memoize(setsByView, JSON.stringify(view), () => images.get(item.images, view));
        const blank = arm.blank ? await images.get(BLANK_SOURCES, view) : undefined;
        setsByArm.set(arm, { own, blank, calls: callCache.acquire(own.hashes[0]!) });
      }
      await work(new ImageRun(context, setsByArm, turn));
    } finally {
      for (const { own } of setsByArm.values()) callCache.release(own.hashes[0]!);
    }
  }

  /** Returns the hashes of the first arm's images, and adds to each arm's `votes` those that it alone has. */
  async addImageHashes(item: Case, votes: Votes<Vote>[]): Promise<string[]> {
    const [first] = this.setsByArm.values();
    for (const [index, [arm, { own }]] of [...this.setsByArm].entries()) {
      if (own.hashes[0] !== first!.own.hashes[0]) votes[index]!.imageHashes = own.hashes;
      if (arm.examples)
        votes[index]!.exampleHashes = (await this.loadExamples(arm, item).catch(() => [])).flatMap(
          ({ hashes }) => hashes,
        );
    }
    return first!.own.hashes;
  }

  /** The examples that `arm` shows before `item`. */
  private loadExamples(arm: PlannedArm, item: Case): Promise<(ImageSet & { item: Case })[]> {
    const { services, plan, exampleImages } = this.context;
    const { layout, ...view } = getArmView(plan.study, arm);
    const load = (example: Case) =>
      services.images.get(example.images, layout === "montage" ? { ...view, layout } : view);
    return Promise.all(
      selectExamples(arm, item).map(async (example) => ({
        item: example,
        ...(await memoize(exampleImages, `${arm.name} ${example.id}`, () => load(example))),
      })),
    );
  }

  /** Fills in `request.read`, and returns whether it needed a call that the store lacked. */
  async makeRead(request: ReadRequest): Promise<boolean> {
    const { arm, item, read } = request;
    const { own } = this.setsByArm.get(arm)!;
    if (!own.images.some(({ info }) => info.slab)) return this.readImages(request, own.images);
    // No read's vote is known until every slab has all its reads.
    const { reads, isNew } = await memoize(this.slabReads, `${arm.name} ${item.id}`, async () => {
      const slabs = splitSlabs(own.images);
      const readsBySlab = slabs.map(() => createReads(arm.samples));
      const outcomes = await awaitAll(
        slabs.flatMap((images, index) =>
          readsBySlab[index]!.map((each) => this.readImages({ arm, item, read: each }, images, index)),
        ),
      );
      return {
        reads: selectSlabReads(this.context.plan.study.task, slabs, readsBySlab),
        isNew: outcomes.includes(true),
      };
    });
    Object.assign(read, reads[read.index]);
    return isNew;
  }

  private async readImages(
    { arm, item, read, onStep, onSpecialistInput }: ReadRequest,
    images: ImageRef[],
    slabIndex = 0,
  ): Promise<boolean> {
    const { plan, dispatcher, tracker, createCall } = this.context;
    const { own, blank, calls } = this.setsByArm.get(arm)!;
    const examples = arm.examples ? await this.loadExamples(arm, item) : [];
    const shown = {
      hash: own.hashes[0]!,
      images: blank ? images.map(({ name }) => ({ ...blank.images[0]!, name })) : images,
      examples,
    };
    const otherHashes = [...own.hashes.slice(1), ...examples.flatMap(({ hashes }) => hashes)];
    const isInteractive = plan.study.kind === "image";
    let isNew = false;
    let isDescribed = false;

    const getOrMakeCall = async (callKey: string, makeCall: (key: string) => Promise<CallRecord>) => {
      let isMade = false;
      const record = await calls.getOrCreate(callKey, dispatcher.signal, async (key) => {
        isMade = isNew = true;
        const made = await makeCall(key);
        return otherHashes.length > 0 ? { ...made, imageHashes: otherHashes } : made;
      });
      tracker.counts[isMade ? "calls" : "reused"]++;
      return { ...record, reference: createReference(record), isMade };
    };
    const callModel: CallModel = async (stageRequest) => {
      const { stage, values, readIndex } = stageRequest;
      if (!stage.prompt) {
        const input = getSpecialistInput(item, values);
        onSpecialistInput?.(input);
        if (onSpecialistInput) return { text: "", finish: "stop", isPlaceholder: true };
        const sent = blank ?? own;
        const callKey = computeHash([
          arm.specialist!.id,
          sent.hashes[0],
          input.question,
          input.options,
          input.caption,
          input.rationale,
        ]);
        return getOrMakeCall(callKey, async (key) => ({
          key,
          stage: stage.id,
          ...(await this.askSpecialist(arm.specialistRecord!, input, sent)),
        }));
      }
      const call = await createCall(arm, item, stageRequest, shown);
      const onText = isInteractive && call.armStage.hasImage ? (text: string) => stageRequest.onText(text) : () => {};
      const stageIndex = arm.stages.indexOf(call.armStage);
      const priority = { group: shown.hash, isInteractive, turn: this.turn, slabIndex, stageIndex, readIndex, onText };
      const reply = await getOrMakeCall(call.key, (key) => dispatcher.send({ ...call, key }, priority));
      // Only where the next stage is text alone is most of the read's time spent.
      if (
        reply.isMade &&
        !isDescribed &&
        !arm.gatherCount &&
        images === own.images &&
        stage.output === "text" &&
        arm.stages[stageIndex + 1]?.hasImage === false
      ) {
        isDescribed = true;
        tracker.counts.described++;
      }
      if (reply.isMade && (isDescribed || images !== own.images)) this.context.onProgress();
      return reply;
    };
    try {
      dispatcher.signal.throwIfAborted();
      await runPipeline({
        arm,
        task: plan.study.task,
        item,
        read,
        imported: getImportedValues(arm, item),
        callModel,
        onStep,
      });
      return isNew;
    } finally {
      if (isDescribed) tracker.counts.described--;
    }
  }

  /** A trained specialist's answer is a call like any other, and is stored as one. */
  private async askSpecialist(
    specialist: SpecialistRecord,
    input: ReturnType<typeof getSpecialistInput>,
    set: ImageSet,
  ) {
    const { services, dispatcher } = this.context;
    const { id, name, recipe: trainingConfig, weights } = specialist;
    dispatcher.signal.throwIfAborted();
    const features = await memoize(this.features, `${weights.image} ${set.hashes[0]}`, () =>
      ensureFeatures(services, specialist, set),
    );
    const { text, experts } = await (
      await services.getSpecialistProcess()
    ).answer(services.specialists.getDirectory(id), trainingConfig, { ...input, features });
    return { at: Date.now(), model: name, seed: 0, text, finish: "stop" as const, experts: experts ?? undefined };
  }
}
