import { formatCount } from "../../core/format";
import { MAX_SLOTS, type ServerPlan } from "../providers/managed/plan";
import { isAtLeast, MIN_SHARED_TOKENS, PREFIX_SHARING_VERSION, usesLlamaServer } from "../providers/versions";

/** What is known of the server once it has answered a request. */
export interface ServerState {
  /** Undefined for an OpenAI-compatible server. */
  ollamaVersion?: string;
  slots: number;
  /** Undefined where the server is not private. */
  plan?: Pick<ServerPlan, "sharesPrefixes">;
  /** The runner's own report. */
  prefixSharing?: string;
  /** Whether the user named the server or turned the private one off. */
  isUserChoice: boolean;
  imageTokens: number;
  gpuShare?: number;
}

export function describeSlots({ slots, plan, isUserChoice }: ServerState): string {
  if (plan) return `A private server with ${formatCount(slots, "slot")}.`;
  const inFlight = `Requests in flight: ${slots}. They overlap only if the server has as many slots.`;
  return isUserChoice ? inFlight : `Your running Ollama, since a private server would gain no slot. ${inFlight}`;
}

export function describePrefixSharing({ plan, prefixSharing, ollamaVersion, slots, imageTokens }: ServerState): string {
  if (!plan || !ollamaVersion) return "Unknown: the server does not report whether its slots share prefixes.";
  if (slots === 1) return "Not shared: there is one slot.";
  if (!plan.sharesPrefixes) return `Not shared: this model needs Ollama ${PREFIX_SHARING_VERSION} or later for that.`;
  if (prefixSharing?.startsWith("disabled")) return `Not shared: the runner reports "${prefixSharing}".`;
  if (usesLlamaServer(ollamaVersion) && imageTokens < MIN_SHARED_TOKENS)
    return `Not shared: an image takes ${imageTokens} tokens, and the runner shares ${MIN_SHARED_TOKENS} or more.`;
  return "Shared: an image is encoded once for all its reads.";
}

/** The one change that would raise the reads a minute most. */
export function suggestSpeedup({ ollamaVersion, slots, plan, isUserChoice, gpuShare }: ServerState): string {
  if (gpuShare === 0) return "A GPU or a Mac with Apple silicon would help most.";
  if (gpuShare !== undefined && gpuShare < 0.995)
    return "Freeing GPU memory, or a smaller model, would help most: the rest of this one runs on the CPU.";
  if (!ollamaVersion) return "Setting --parallel to the server's slots would help most.";
  if (!isAtLeast(ollamaVersion, PREFIX_SHARING_VERSION))
    return `Updating to Ollama ${PREFIX_SHARING_VERSION} or later would help most.`;
  if (isUserChoice)
    return (
      "A private server would help most, or starting this one with OLLAMA_NUM_PARALLEL=16, " +
      "LLAMA_ARG_KV_UNIFIED=1 and LLAMA_ARG_SWA_FULL=1, and setting --parallel to 16."
    );
  if (!plan || slots < MAX_SLOTS)
    return `More free memory would help most, for up to ${MAX_SLOTS} slots. "ollama stop MODEL" unloads a model.`;
  return "Only a faster GPU or more servers would help.";
}
