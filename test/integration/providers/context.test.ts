import { expect, test } from "vitest";
import { createFixture } from "../../support/fixture";
import { replyByParity } from "../../support/scripted";

test.each([
  ["gemma3", {}, 2304],
  ["qwen25vl", {}, 3072],
  ["qwen25vl", { size: 1400 }, 4608],
])("%s with the view %j gets one context of %i tokens", async (family, view, expected) => {
  const { diagnose, server } = await createFixture(replyByParity, { families: [family] });
  await diagnose({ samples: 1, view });
  expect(server.requests.map(({ body }) => body.options.num_ctx)).toEqual([expected, expected]);
});

test("a current Ollama's error for a long prompt names the context", async () => {
  const error = "the prompt is longer than the context length currently available";
  const { diagnose } = await createFixture(() => ({ status: 400, error }));
  expect((await diagnose({ samples: 1 })).arms[0][0].note).toMatch(/config.contextTokens/);
});
