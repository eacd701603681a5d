import * as z from "zod";
import { DEFAULT_MODEL, DEFAULT_SAMPLES, ModelName, Samples } from "./files";

/** The user's own choices, from the editor's settings or the command line. No workspace file can set `host`. */
export const Settings = z.object({
  /** Empty for the Ollama on this machine. */
  host: z.string().default(""),
  /** From the environment or the editor's secret storage. It goes only to the servers in `host`. */
  apiKey: z.string().trim().optional(),
  /** Tells apart weights that an OpenAI-compatible server lists alike. */
  modelRevision: z.string().trim().default(""),
  model: ModelName.default(DEFAULT_MODEL),
  samples: Samples.default(DEFAULT_SAMPLES),
  privateServer: z.boolean().default(true),
  parallel: z.int().min(1).max(256).default(4),
  timeoutSeconds: z.number().positive().max(86400).default(1800),
});
export type Settings = z.infer<typeof Settings>;
