import * as z from "zod";

export const ModelRef = z.object({ name: z.string(), digest: z.string() });
export type ModelRef = z.infer<typeof ModelRef>;

/** The tokens that a model may spend on reasoning, besides `maxOutputTokens`. */
export const DEFAULT_THINKING_TOKENS = 1024;

/** Every sampling option that is sent, defaults filled in. */
export const Sampling = z.object({
  temperature: z.number(),
  topK: z.int(),
  topP: z.number(),
  minP: z.number(),
  maxOutputTokens: z.int(),
  contextTokens: z.int(),
  think: z.boolean(),
  /** Absent for `DEFAULT_THINKING_TOKENS`, which keeps the keys of stored calls. */
  thinkingTokens: z.int().optional(),
});
export type Sampling = z.infer<typeof Sampling>;
