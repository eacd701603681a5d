import { listSources } from "../../core/case";
import { DEFAULT_SAMPLES } from "../../core/files";
import type { ImageSource } from "../../core/image";
import { createReads } from "../../core/read";
import { getAssetPath } from "../assets";
import { awaitAll, type CallModel, runPipeline } from "../pipeline/interpreter";
import { type Call, createCall, createCallFactory } from "../run/calls";
import { CallDispatcher } from "../run/dispatcher";
import { type Plan, planStudy } from "../run/plan";
import { createCaseStudy } from "../run/study";
import type { Services } from "../services";
import type { ImageRef } from "../store/images";

export interface ReadTiming {
  readCount: number;
  voteCount: number;
  seconds: number;
  /** Null unless the server's log reports encodings. */
  encodingCount: number | null;
}

/** Sends the calls of "Diagnose image" on the sample image, as a run would, but stores no reply. */
export class Probe {
  private constructor(
    private readonly services: Services,
    private readonly plan: Plan,
    private readonly dispatcher: CallDispatcher,
  ) {}

  static async open(services: Services, signal: AbortSignal): Promise<Probe> {
    const study = await createCaseStudy(services, {
      path: getAssetPath("media", "sample-chest.png"),
      samples: DEFAULT_SAMPLES,
    });
    // With a hash given, planning renders nothing into the store.
    const plan = await planStudy(services, { ...study, cases: [{ ...study.cases[0]!, contentHash: "sample" }] });
    const dispatcher = await CallDispatcher.open(services, plan);
    signal.throwIfAborted();
    signal.addEventListener("abort", () => dispatcher.fail(signal.reason));
    return new Probe(services, plan, dispatcher);
  }

  private get arm() {
    return this.plan.arms[0]!;
  }

  private async render(source: ImageSource): Promise<ImageRef> {
    return (await this.services.images.preview({ image: source }, {})).images[0]!;
  }

  private send(call: Call, image: ImageRef, readIndex: number) {
    const stageIndex = this.arm.stages.indexOf(call.armStage);
    return this.dispatcher.send(call, {
      group: image.info.hash,
      isInteractive: false,
      turn: 0,
      slabIndex: 0,
      stageIndex,
      readIndex,
      onText() {},
    });
  }

  /** Sends a blank image, since a model can claim vision and still fail on one. Resolves to the seconds taken. */
  async timeFirstReply(): Promise<number> {
    const image = await this.render({ kind: "blank" });
    const stage = this.arm.stages[0]!;
    const brief = { ...stage, sampling: { ...stage.sampling, maxOutputTokens: 24, thinkingTokens: 1 } };
    const startTime = performance.now();
    const messages = [{ role: "user" as const, text: "Describe this image.", images: [{ index: 0, offset: 0 }] }];
    await this.send(createCall(this.arm.prompts[0]!.stage, brief, messages, [image], 0), image, 0);
    return (performance.now() - startTime) / 1000;
  }

  canPrefill(): Promise<boolean> {
    return this.services.servers.canPrefill(
      this.dispatcher.createRequest(createCall(this.arm.prompts.at(-1)!.stage, this.arm.stages.at(-1)!, [], [], 0)),
    );
  }

  /** Makes one read for each slot, and at least two. */
  async timeReads(): Promise<ReadTiming> {
    const { arm } = this;
    const { task, cases } = this.plan.study;
    const item = cases[0]!;
    const image = await this.render(listSources(item)[0]!);
    const createStageCall = await createCallFactory(this.plan);
    const shown = { hash: image.info.hash, images: [image], examples: [] };
    const { slots, privateServer } = this.services.servers.inUse;
    const readCount = Math.max(2, Math.min(DEFAULT_SAMPLES, slots[0]!));
    const callModel: CallModel = async (request) =>
      this.send(await createStageCall(arm, item, request, shown), image, request.readIndex);
    const earlierCount = privateServer?.runnerStats.encodingCount ?? 0;
    const startTime = performance.now();
    const reads = await awaitAll(
      createReads(readCount).map((read) => runPipeline({ arm, task, item, read, callModel })),
    );
    return {
      readCount,
      voteCount: reads.filter(({ vote }) => vote !== null).length,
      seconds: (performance.now() - startTime) / 1000,
      encodingCount: (privateServer?.runnerStats.encodingCount ?? 0) - earlierCount || null,
    };
  }
}
