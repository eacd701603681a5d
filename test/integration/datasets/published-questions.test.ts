import { readFileSync } from "node:fs";
import path from "node:path";
import { describe, expect, test } from "vitest";
import { isCorrectAnswer, isYesOrNo, parseAnswer } from "../../../src/core/answers";
import { addBaselines } from "../../../src/engine/datasets/questions/baselines";
import { load } from "../../unit/datasets/questions/fixtures";
import { createDirectoryWith, noShared, shared } from "../../unit/datasets/support";

const listImages = (questions) => new Set(questions.map(({ image }) => image));
const filterUnparsable = (questions) =>
  questions.filter((each) => !isCorrectAnswer(parseAnswer(each.answers[0], each), each));
const filterClosed = (questions) => questions.filter(({ closed }) => closed);

describe.skipIf(noShared)("published sets", () => {
  const RAD = "vqa-rad/VQA_RAD Dataset Public.json";
  const readJson = (file) => JSON.parse(readFileSync(path.join(shared, file), "utf8"));

  test("VQA-RAD", async () => {
    const { format, train, validation, test, skipped } = await load(shared, { vqa: RAD });
    const training = [...train, ...validation];
    expect({ format, skipped }).toEqual({ format: "VQA-RAD", skipped: [] });
    expect(training).toHaveLength(1797);
    expect(test).toHaveLength(451);
    expect(filterClosed(test)).toHaveLength(272);
    expect(new Set([...training, ...test].map(({ id }) => id)).size).toBe(2248);
    expect(training.find(({ id }) => id === "2156").closed).toBe(true);
    expect(filterUnparsable([...training, ...test])).toEqual([]);
    expect(validation.filter(({ image }) => listImages(train).has(image))).toEqual([]);
    expect(listImages(validation).size / listImages(training).size).toBeCloseTo(0.12, 1);
    expect((await load(shared, { vqa: RAD, questions: "closed" })).validation).toEqual(filterClosed(validation));

    const tested = addBaselines(test, training);
    const countCorrect = (name) =>
      filterClosed(tested).filter((each) => isCorrectAnswer(each.guesses[name], each)).length;
    expect([
      countCorrect("majority"),
      countCorrect("questionOnly"),
      listImages(tested.filter(({ seen }) => seen)).size,
    ]).toEqual([133, 166, 202]);
  });

  test("SLAKE", async () => {
    const images = [...new Set(readJson("slake/test.json").map(({ img_name }) => `imgs/${img_name}`))];
    const { format, test, skipped } = await load(createDirectoryWith({}, images), {
      vqa: path.join(shared, "slake/test.json"),
      images: "imgs",
    });
    expect(format).toBe("SLAKE");
    expect(test).toHaveLength(1061);
    expect(filterClosed(test)).toHaveLength(416);
    expect(listImages(test).size).toBe(96);
    expect(skipped).toHaveLength(1033);
    expect(filterUnparsable(test)).toEqual([]);
    expect(
      isCorrectAnswer(
        "spinal cord lung",
        test.find(({ answers }) => answers[0] === "Lung, Spinal Cord"),
      ),
    ).toBe(true);
  });

  test("VQA-Med 2019", async () => {
    const vqa = path.join(shared, "vqa-med-2019/VQAMed2019_Test_Questions_w_Ref_Answers.txt");
    const few = await load(shared, { vqa, images: "vqa-rad" });
    expect([few.format, few.test.length, few.skipped.length]).toEqual(["VQA-Med 2019", 4, 496]);
    const root = createDirectoryWith(
      {},
      readFileSync(vqa, "utf8")
        .match(/^synpic\d+/gm)
        .map((id) => `${id}.jpg`),
    );
    const { test } = await load(root, { vqa, images: "." });
    expect([test.length, filterClosed(test).length, filterUnparsable(test)]).toEqual([500, 64, []]);
    const bare = await load(root, { vqa: vqa.replace("_w_Ref_Answers", ""), images: "." });
    expect(bare.test.map(({ question, answers }) => [question, answers])).toEqual(
      test.map(({ question }) => [question, []]),
    );
  });

  test("PathVQA", async () => {
    const file = "pathvqa/pvqa_test.sample.json";
    const root = createDirectoryWith(
      {},
      readJson(file).map(({ img_id }) => `test/${img_id}.jpg`),
    );
    const { format, test, skipped } = await load(root, { vqa: path.join(shared, file), images: "." });
    expect([format, test.length, listImages(test).size, skipped, filterUnparsable(test)]).toEqual([
      "PathVQA",
      154,
      31,
      [],
      [],
    ]);
    expect(filterClosed(test).filter(({ answers }) => isYesOrNo(answers[0]))).toHaveLength(83);
  });
});
