import { expect, test } from "vitest";
import { estimateImageTokens } from "../../../src/engine/providers/context";

const smolVlm = {
  "clip.vision.image_size": 512,
  "clip.vision.patch_size": 16,
  "clip.vision.projector.scale_factor": 4,
};

test.each([
  [{ families: ["gemma3"] }, 224, 256],
  [{ families: ["qwen25vl"] }, 224, 1024],
  [{ families: ["qwen25vl"] }, 1400, 2500],
  [{ families: ["qwen3vl"] }, 4096, 4096],
  [{ families: ["gemma4"] }, 896, 361],
  [{ families: ["llama", "clip"], projectorInfo: smolVlm }, 896, 64],
  [{ families: ["unheard-of"] }, 896, 1024],
])("%j makes %i pixels into %i tokens", (model, side, expected) => {
  expect(estimateImageTokens(model, side)).toBe(expected);
});
