import { rmSync } from "node:fs";
import { expect, test } from "vitest";
import { createFixture } from "../../support/fixture";
import { replyByParity } from "../../support/scripted";
import { encodeNpy, encodeNpz } from "../../unit/datasets/support";

test("a verdict prompt of 6,000 tokens that a window of 4096 cut to 2050 is no vote", async () => {
  const files = { "prompts/diagnose.prompt": "---\nconfig: { contextTokens: 4096 }\n---\n{{description}}" };
  const verdict = { text: "\\boxed{1}", counts: { prompt_eval_count: 2050 } };
  const { diagnose, server } = await createFixture(({ image }) => (image ? "word ".repeat(6000) : verdict), { files });
  const [[read]] = (await diagnose({ samples: 1 })).arms;
  expect(read).toMatchObject({ vote: null, note: expect.stringMatching(/4096 tokens \(num_ctx\)/) });
  expect(server.requests[1].body).toMatchObject({ truncate: false, options: { num_ctx: 4096 } });
});

test("seed 42 sends five different seeds, and the same five into an empty store", async () => {
  const { diagnose, server, engine } = await createFixture();
  const collectSeeds = async () => {
    await diagnose({ samples: 5, seed: 42 });
    return new Set(server.requests.splice(0).flatMap(({ image, seed }) => (image ? seed : [])));
  };
  const first = await collectSeeds();
  rmSync(engine.store.root, { recursive: true });
  expect([first.size, await collectSeeds()]).toEqual([5, first]);
});

test("a prompt saved with LF, CRLF or a BOM is one request and one key", async () => {
  const { diagnose, server, workspace } = await createFixture();
  const text = "---\n---\n{{media url=image}}Look.\nSay.\n";
  for (const spelling of [text, text.replaceAll("\n", "\r\n"), `\uFEFF${text}`]) {
    workspace.write("prompts/describe.prompt", spelling);
    await diagnose({ samples: 1 });
  }
  expect(server.requests.flatMap(({ image, prompt }) => (image ? prompt : []))).toEqual(["Look.\nSay."]);
});

test("with six of ten images failing, each AUC, AP and rate of decisions says that four were scored", async () => {
  const { study, workspace, engine } = await createFixture();
  await workspace.addCases(4);
  for (let index = 0; index < 6; index++) workspace.write(`data/normal/broken-${index}.png`, "no image");
  const { plan } = await study("samples: 2\narms: { mine: {} }");
  const report = (await engine.openResults(plan.run)).formatText();
  const rows = report.split("\n").filter((line) => /\d\) .*\d\.\d{3} \(/.test(line));
  expect(rows).toHaveLength(4);
  expect(rows.filter((row) => !row.includes("4 of 10 scored"))).toEqual([]);
});

test("on BreastMNIST, whose 0 is malignant, a model that is always right scores 1, and the mapping is stated", async () => {
  const files = {
    "breastmnist.npz": encodeNpz({
      test_images: encodeNpy([4, 1, 1], [200, 10, 210, 20]),
      test_labels: encodeNpy([4], [0, 1, 0, 1]),
    }),
    "prompts/tasks/breast.task.yaml": "image: ultrasound\nclasses: [benign, malignant]\npositive: malignant",
    "s.study.yaml": "data: { npz: breastmnist.npz, labels: { benign: 1, malignant: 0 } }\ntask: breast\nsamples: 1",
  };
  const { default: sharp } = await import("sharp");
  const isBright = async (image) => (await sharp(Buffer.from(image, "base64")).raw().toBuffer())[0] > 128;
  const script = async (request) =>
    request.image ? `Finding ${+(await isBright(request.image))}.` : replyByParity(request);
  const { cli } = await createFixture(script, { files });
  const { json, stderr } = await cli("study", "s.study.yaml", "--json");
  expect(json().arms[0].auc).toBe(1);
  expect(stderr).toMatch(/0 became malignant; the disease is malignant/);
});
