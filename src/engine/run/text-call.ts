// One call of a prompt on text variables, outside any study.

import { parseOptions } from "../../core/errors";
import { Seed } from "../../core/files";
import type { ArmStage } from "../../core/run";
import { requireValue } from "../files/text";
import { computeHash } from "../hash";
import type { FileKind } from "../prompts/library";
import { compilePrompt } from "../prompts/render";
import { checkTextPrompt } from "../prompts/text-prompt";
import { readStepText } from "../providers/thoughts";
import type { Services } from "../services";
import { withLease } from "../store/leases";
import { createCall } from "./calls";
import { CallDispatcher } from "./dispatcher";

export interface TextCallOptions {
  /** By default, the prompt's own `model`, or else the one in the settings. */
  model?: string;
  seed?: number;
  /** The images whose descriptions the variables quote. Forgetting one of them removes the call. */
  imageHashes?: readonly string[];
  /** Where the prompt's file is: `prompts/` by default, or `prompts/optimizer/`. */
  kind?: Extract<FileKind, "prompt" | "optimizer">;
  signal?: AbortSignal;
}

export interface TextReply {
  /** The reply with its prefill, and without its reasoning. */
  text: string;
  thoughts?: string;
  /** The reply reached its token limit. */
  isCut?: boolean;
  /** The store held the reply, so no request was sent. */
  isReused: boolean;
}

/** Calls that depend on no image are filed under this hash. */
const NO_IMAGE_HASH = computeHash("no image");

export async function callPrompt(
  services: Services,
  promptName: string,
  variables: Record<string, string>,
  { model, seed = 0, imageHashes = [], kind = "prompt", signal = new AbortController().signal }: TextCallOptions,
): Promise<TextReply> {
  const { library, servers, store, callCache, settings } = services;
  const { name, file, text } = library.readFile(kind, promptName);
  const prompt = requireValue(checkTextPrompt(name, text, Object.keys(variables)), file);
  const modelName = model ?? prompt.model ?? settings.model;
  const { name: listedName, digest } = (await servers.find([modelName])).models.get(modelName)!;
  const { stage, sampling } = prompt;
  const armStage: ArmStage = {
    stage: stage.id,
    prompt: name,
    text: prompt.text,
    model: { name: listedName, digest },
    sampling,
    hasImage: false,
  };
  const templates = await (await compilePrompt(prompt))(variables);
  const messages = templates.map(({ role, text }) => ({ role, text, images: [] }));
  const call = createCall(stage, armStage, messages, [], parseOptions(Seed, seed));
  const [directoryHash = NO_IMAGE_HASH, ...otherHashes] = [...new Set(imageHashes)].sort();

  let isReused = true;
  const makeCall = async (key: string) => {
    isReused = false;
    store.open();
    const dispatcher = await CallDispatcher.openForText(services, armStage);
    const priority = { group: directoryHash, isInteractive: false, turn: 0, slabIndex: 0, stageIndex: 0, readIndex: 0 };
    const cancel = () => dispatcher.fail(signal.reason);
    signal.throwIfAborted();
    signal.addEventListener("abort", cancel);
    try {
      const record = await withLease(store, () => dispatcher.send({ ...call, key }, { ...priority, onText: () => {} }));
      return { ...record, imageHashes: otherHashes.length > 0 ? otherHashes : undefined };
    } finally {
      signal.removeEventListener("abort", cancel);
    }
  };
  store.check();
  const record = await callCache
    .acquire(directoryHash)
    .getOrCreate(call.key, signal, makeCall)
    .finally(() => callCache.release(directoryHash));
  const { text: replyText, thoughts, isCut } = readStepText(record);
  return { text: replyText, thoughts, isCut, isReused };
}
