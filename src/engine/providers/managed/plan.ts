import { corruptsConcurrentRequests, isLimitedToOneSlot, runsOnGoEngine } from "../families";
import type { ModelInfo } from "../server";
import { isAtLeast, PREFIX_SHARING_VERSION, usesLlamaServer } from "../versions";
import type { Machine } from "./machine";

export interface LocalModel extends Pick<ModelInfo, "name" | "bytes" | "families" | "modelInfo" | "projectorInfo"> {
  /** The `num_ctx` that every request for this model states. */
  contextTokens: number;
}

export interface ServerPlan {
  slots: number;
  /** Whether a slot can copy an image's encoding from another slot. */
  sharesPrefixes: boolean;
  env: Record<string, string>;
}

/** An image's reads at the default N, in one batch. */
export const MAX_SLOTS = 16;
/** The fewest slots for each number of batches that 16 reads can take. */
const SLOT_COUNTS = [MAX_SLOTS, 8, 6, 4, 3, 2];
/** The share of free memory that a plan may fill. */
const HEADROOM = 0.9;
const MIB = 2 ** 20;
/** Enough to restore a few images' encodings after other prompts have taken their slots. The default is 8 GiB. */
const MAX_RAM_CACHE_MIB = 1024;

/** A model's weights, and its compute buffers. */
const estimateLoadedBytes = (model: LocalModel) => 1.25 * model.bytes + 512 * MIB;

/** An upper bound on one slot's 16-bit keys and values; Infinity if the model does not state its shape. */
function estimateSlotBytes({ modelInfo, contextTokens }: LocalModel, hasFullWindow: boolean): number {
  const architecture = String(modelInfo["general.architecture"]);
  const getSize = (key: string) => {
    const value = modelInfo[`${architecture}.${key}`];
    return typeof value === "number" ? value : undefined;
  };
  const headCount = getSize("attention.head_count") ?? NaN;
  const headWidth = (getSize("embedding_length") ?? NaN) / headCount;
  const width = (getSize("attention.key_length") ?? headWidth) + (getSize("attention.value_length") ?? headWidth);
  // Five of gemma3's six layers keep only a sliding window, unless prefixes are shared.
  const window = architecture === "gemma3" && !hasFullWindow ? getSize("attention.sliding_window") : undefined;
  const tokenCount = window ? (contextTokens + 5 * Math.min(contextTokens, 1.5 * window)) / 6 : contextTokens;
  const layerCount = getSize("block_count") ?? NaN;
  return 2 * layerCount * (getSize("attention.head_count_kv") ?? headCount) * width * tokenCount || Infinity;
}

function supportsBatching(models: LocalModel[], { version, device }: Machine): boolean {
  if (models.some((model) => isLimitedToOneSlot(model, version) || corruptsConcurrentRequests(model, version)))
    return false;
  // On a CPU, only llama-server decodes a batch faster than the same requests in sequence.
  return models.length > 0 && (device.isGpu || usesLlamaServer(version));
}

/** Configures `ollama serve` so that these models stay loaded together, with as many slots as fit. */
export function planServer(models: LocalModel[], machine: Machine, maxSlots = MAX_SLOTS): ServerPlan {
  const { version, device, hostBytes, threadLimit } = machine;
  const canShare = isAtLeast(version, PREFIX_SHARING_VERSION);
  const ramCacheMib = usesLlamaServer(version) ? Math.min(MAX_RAM_CACHE_MIB, Math.floor(hostBytes / 16 / MIB)) : 0;
  const cacheBytes = device.usesHostMemory ? ramCacheMib * MIB : 0;
  const estimateBytes = (slots: number) =>
    models
      .map((model) => estimateLoadedBytes(model) + cacheBytes + slots * estimateSlotBytes(model, canShare && slots > 1))
      .reduce((total, bytes) => total + bytes, 0);
  const budget = HEADROOM * Math.min(device.freeBytes, device.usesHostMemory ? hostBytes : Infinity);
  const candidates = supportsBatching(models, machine) ? SLOT_COUNTS : [];
  const slots = candidates.find((count) => count <= maxSlots && estimateBytes(count) < budget) ?? 1;
  // OLLAMA_MULTIUSER_CACHE crashes the llama.cpp runner of versions before 0.30.
  const sharesOnGoEngine = slots > 1 && models.every((model) => runsOnGoEngine(model, version));
  const sharesOnLlamaServer = slots > 1 && canShare;
  const contextTokens = String(Math.max(2048, ...models.map((model) => model.contextTokens)));
  return {
    slots,
    sharesPrefixes: sharesOnGoEngine || sharesOnLlamaServer,
    env: {
      OLLAMA_NUM_PARALLEL: String(slots),
      OLLAMA_CONTEXT_LENGTH: contextTokens,
      ...(sharesOnGoEngine && { OLLAMA_MULTIUSER_CACHE: "1" }),
      ...(usesLlamaServer(version) && { LLAMA_ARG_CACHE_RAM: String(ramCacheMib) }),
      ...(sharesOnLlamaServer && {
        LLAMA_ARG_KV_UNIFIED: "1",
        LLAMA_ARG_SWA_FULL: "1",
        LLAMA_ARG_KV_UNIFIED_PER_SLOT: contextTokens,
      }),
      // llama-server starts a thread for each of the machine's cores, even in a job that may use only a few.
      ...(threadLimit !== undefined && { LLAMA_ARG_THREADS: String(threadLimit) }),
    },
  };
}
