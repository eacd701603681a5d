import { expect, test } from "vitest";
import { createFixture } from "../../support/fixture";
import { replyByParity } from "../../support/scripted";

const closesBox = (request) =>
  request.prefilled ? { pieces: ["1", "}.", " and more"], p: 0.8 } : replyByParity(request);

test("on a template that closes the turn, a verdict is prefilled through the raw route", async () => {
  const { diagnose, server } = await createFixture(closesBox, { closesTurn: true });
  const [[read]] = (await diagnose({ samples: 1 })).arms;
  expect(read).toMatchObject({ reply: "\\boxed{1}", vote: 1, soft: [expect.closeTo(0.2), expect.closeTo(0.8)] });
  expect(server.requests[1].body).toMatchObject({
    raw: true,
    prompt: expect.stringMatching(/^Below are[^]*Finding \d+\.<end><model>\\boxed\{$/),
    truncate: false,
    logprobs: true,
    options: { num_predict: 8 },
  });
});

test("the raw route carries the image", async () => {
  const { diagnose, server } = await createFixture(closesBox, { closesTurn: true });
  await diagnose({ samples: 1, arms: { a: { method: "zero-shot" } } });
  expect(server.requests).toMatchObject([{ body: { raw: true, images: [expect.stringMatching(/^iVBOR/)] } }]);
});
