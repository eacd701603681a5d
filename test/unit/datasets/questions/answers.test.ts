import fc from "fast-check";
import { expect, test } from "vitest";
import {
  inferOptions,
  isCorrectAnswer,
  normalizeAnswer,
  parseAnswer,
  tallyAnswers,
} from "../../../../src/core/answers";
import { createReadFixture } from "./fixtures";

const closed = (question, options = inferOptions(question)) => ({ closed: true, question, options });

test.each([
  ["Abnormal.", null],
  ["Yes, a nodule.", "yes"],
  ["The eyes are shown.", null],
  ["Yes and no.", null],
  ["yes/no", null],
  ["Yes, no.", null],
  ["Yes, there is no doubt.", "yes"],
  ["Not sure", null],
  ["**No**", "no"],
  ["No it is not", "no"],
  ["No evidence of a nodule is seen.", "no"],
  ["No other lesion besides it.", null],
  ["It is round, so the answer is: Yes.", "yes"],
  ["\\boxed{yes}", "yes"],
  ["\\[ \\boxed{\\text{No}} \\] Yes, really.", "no"],
  ["\\boxed{no} or rather \\boxed{ YES }", "yes"],
  ["\\boxed{\\neg yes}", null],
  ["\\boxed{no", null],
  ["\\boxed{}", null],
  ["", null],
])("%j to a yes-or-no question is %j", (reply, answer) => {
  expect(parseAnswer(reply, closed("Is there a nodule?"))).toBe(answer);
});

test.each([
  ["No heart disease.", closed("Is the heart normal?"), null],
  ["Yes, a fracture.", closed("Is there a fracture or dislocation?"), "yes"],
  ["No contrast", closed("Does this CT have contrast or no contrast?"), "no contrast"],
  ["\\boxed{MRI}", closed("Is this an MRI or a CT?"), "mri"],
  ["It is an mri.", closed("Which?", ["MRI", "CT"]), "mri"],
  ["MRI or CT", closed("Which?", ["MRI", "CT"]), null],
  ["It is not CT", closed("Which?", ["MRI", "CT"]), null],
  ["A fracture", closed("Which?", ["MRI", "CT"]), null],
  ["This is non-contrast.", closed("Which?", ["contrast", "non-contrast"]), "non contrast"],
  ["\\boxed{\\text{The left lung.}}", { closed: false, question: "Where?", options: [] }, "left lung"],
  ["2.5 cm", { closed: false, question: "How large?", options: [] }, "2.5 cm"],
])("%j is read by what the question offers", (reply, question, answer) => {
  expect(parseAnswer(reply, question)).toBe(answer);
});

test.each([
  ["Is there a fracture?", ["yes", "no"]],
  ["Any tracheal deviation?", ["yes", "no"]],
  ["Besides the mass, are there other lesions?", ["yes", "no"]],
  ["Is this an MRI or a CT?", []],
  ["Is this pneumonia vs. effusion?", []],
  ["In which lobe are the lesions?", []],
])("the options of %j", (question, options) => expect(inferOptions(question)).toEqual(options));

test("an answer is right only if it equals a reference", () => {
  const isAccepted = (answer, ...answers) => isCorrectAnswer(answer, { answers });
  expect([isAccepted("x ray", "CT", "X-ray"), isAccepted("surrounding tissue", "The surrounding tissue.")]).toEqual([
    true,
    true,
  ]);
  expect([
    isAccepted("normal", "abnormal"),
    isAccepted("25", "2.5"),
    isAccepted("20", "-20"),
    isAccepted("5", "<5"),
    isAccepted(null, "no"),
  ]).not.toContain(true);
});

test("the normal form is its own normal form, and a boxed reference answer is right", () => {
  const words = fc.array(fc.constantFrom("The", "a", "Lung", "2.5", "-3", "x-ray", "5%", "(iv)", "w/", ","), {
    minLength: 1,
  });
  const property = fc.property(fc.string(), words, (text, parts) => {
    expect(normalizeAnswer(normalizeAnswer(text))).toBe(normalizeAnswer(text));
    const answers = [`${parts.join(" ")} mass`];
    expect(
      isCorrectAnswer(parseAnswer(`\\boxed{${answers[0]}}`, { closed: false, options: [], question: "" }), { answers }),
    ).toBe(true);
  });
  fc.assert(property, { seed: 1 });
});

test("a tie goes to the answer that came first", () => {
  const reads = ["ct", "no", "yes", null, "yes", "no", "failed", "pending"].map((answer) => createReadFixture(answer));
  expect(tallyAnswers(reads)).toEqual({
    counts: [
      ["no", 2],
      ["yes", 2],
      ["ct", 1],
    ],
    ...{ answer: "no", valid: 5, unreadable: 1, failed: 1, pending: 1 },
  });
});
