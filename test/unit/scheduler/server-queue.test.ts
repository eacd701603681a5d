import { expect, test } from "vitest";
import { ServerQueue } from "../../../src/engine/scheduler/server-queue";

const model = { digest: "m", families: ["gemma3"] };
const createRequest = (prompt, request = {}) => ({
  prompt,
  group: prompt,
  imageTokens: 256,
  request: { model, sampling: {}, messages: [], images: ["png"], ...request },
});
const brief = { answerFormat: { opening: "\\boxed{" }, messages: [{ role: "assistant", text: "\\boxed{" }] };
const vote = createRequest("vote", { images: [] });

/** A lane on which the `writing` calls have had their first token, and the `reading` ones have not. */
function createQueue({ writing = [], reading = [], version = "0.24.0", sharesPrefixes = true, isGpu = true }) {
  const queue = new ServerQueue({ kind: "ollama" }, 16, {
    version,
    managed: { plan: { sharesPrefixes }, device: { isGpu } },
  });
  for (const call of [...writing, ...reading]) queue.markStarted(call);
  for (const call of writing) queue.markAnswered(call);
  return queue;
}

test("before 0.30, gemma3's reads of one picture start together once a slot holds it", () => {
  expect(createQueue({ reading: [createRequest("a")] }).canAdmit(createRequest("a"))).toBe(false);
  expect(
    createQueue({ writing: [createRequest("a")], reading: [createRequest("a")] }).canAdmit(createRequest("a")),
  ).toBe(true);
});

test.each([
  ["its slots cannot copy", { reading: [createRequest("a")], sharesPrefixes: false }, createRequest("a")],
  ["another picture is being read", { reading: [createRequest("b")] }, createRequest("a")],
  ["a vote is being read", { reading: [vote] }, createRequest("a")],
  ["it brings another picture", { reading: [createRequest("a")] }, createRequest("b")],
  ["its reply is only a verdict", {}, createRequest("a", brief)],
])("before 0.30, a call still waits where %s", (_, state, call) => {
  expect(createQueue({ writing: [createRequest("a")], ...state }).canAdmit(call)).toBe(false);
});

test("a runner that shares prefixes takes all reads of an image at once, beside other requests", () => {
  const queue = createQueue({
    version: "0.40.25",
    reading: [vote, createRequest("b"), ...Array.from({ length: 8 }, () => createRequest("a"))],
  });
  expect(queue.canAdmit(createRequest("a"))).toBe(true);
  expect(queue.isImageSaturated(createRequest("a"))).toBe(false);
});

test.each([
  { version: "0.40.23", sharesPrefixes: false, imageTokens: 256, isGpu: true, expected: 4 },
  { version: "0.40.25", sharesPrefixes: true, imageTokens: 64, isGpu: true, expected: 4 },
  { version: "0.40.25", sharesPrefixes: true, imageTokens: 64, isGpu: false, expected: 1 },
])("an image that is not shared takes few slots: %j", ({ imageTokens, expected, ...options }) => {
  const queue = createQueue(options);
  const createRead = (image) => ({ ...createRequest(image), imageTokens });
  while (queue.free && !queue.isImageSaturated(createRead("a"))) queue.markStarted(createRead("a"));
  expect(queue.running.size).toBe(expected);
  expect(queue.isImageSaturated(createRead("b"))).toBe(false);
});
