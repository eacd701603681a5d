import fc from "fast-check";
import { expect, test } from "vitest";
import { addBaselines } from "../../../../src/engine/datasets/questions/baselines";
import { selectQuestionSubset } from "../../../../src/engine/datasets/questions/select";
import { createQuestion } from "./fixtures";

const createQuestions = (count, name, ...rest) =>
  Array.from({ length: count }, (_, index) => createQuestion(`${name}-${index}`, ...rest));

test("the baselines draw on training questions of the same type, and never on the test answer", () => {
  const training = [
    ...createQuestions(5, "a", "Is there a fracture?", "No"),
    ...createQuestions(3, "b", "Is this a chest film?", "Yes"),
    ...createQuestions(9, "c", "Where is the fracture?", "Left rib", { closed: false }),
  ];
  const test = [
    createQuestion("a-0", "Is it a chest film?", "no"),
    createQuestion("x", "Unheard wording?", "yes"),
    createQuestion("x", "Where?", "hip", { closed: false }),
    createQuestion("x", "Where?", "", { answers: [] }),
  ];
  expect(
    addBaselines(test, training).map(({ guesses, seen }) => [guesses?.majority, guesses?.questionOnly, seen]),
  ).toEqual([
    ["no", "yes", true],
    ["no", "no", false],
    ["left rib", "left rib", false],
    [undefined, undefined, false],
  ]);
});

test("without training questions, the majority answer is constant and question-only omits the image's own answers", () => {
  const test = [...Array(3).fill(createQuestion("a", "Is it a CT?", "yes")), createQuestion("b", "Is it a CT?", "no")];
  const guessed = addBaselines(test, []).map(({ guesses }) => Object.values(guesses).join());
  expect(guessed).toEqual(["yes,no", "yes,no", "yes,no", "yes,yes"]);
});

test("a subset is a prefix of every larger one, and keeps an image's questions together", () => {
  const property = fc.property(fc.array(fc.nat(9)), fc.nat(12), fc.nat(), (images, size, seed) => {
    const questions = images.map((image, index) => createQuestion(String(image), String(index), "yes"));
    const all = selectQuestionSubset(questions, undefined, seed);
    expect(new Set(all)).toEqual(new Set(questions));
    expect(selectQuestionSubset(questions, size, seed)).toEqual(all.slice(0, size));
    expect(all.filter(({ image }, index) => image !== all[index - 1]?.image)).toHaveLength(new Set(images).size);
  });
  fc.assert(property, { seed: 1 });
});
