import * as z from "zod";
import { Sheet, Text } from "./data";

const Keys = z.strictObject({
  vqa: Text.describe(
    "The test questions, or all questions where the set marks its own split: a file of VQA-RAD, SLAKE, " +
      "VQA-Med 2019 or PathVQA, or a CSV, TSV or xlsx table of image, question and answer.",
  ),
  images: Text.optional().describe("The directory of the images. By default, that of the questions' file."),
  train: Text.optional().describe("The training questions, where the set keeps them in a file of their own."),
  trainImages: Text.optional().describe("The directory of the training images, if it differs from images."),
  validation: Text.optional().describe(
    "The validation questions. By default, those of about 12% of the training images.",
  ),
  validationImages: Text.optional().describe("The directory of the validation images, if it differs from images."),
  questions: z
    .enum(["all", "closed", "open"])
    .default("all")
    .describe("Which questions to train and test on. By default, all."),
  sheet: Sheet,
  imageColumn: Text.optional().describe("The table's column of image names or paths."),
  questionColumn: Text.optional().describe("The table's column of questions."),
  answerColumn: Text.optional().describe('The table\'s column of answers. "|" separates answers that are all right.'),
  optionsColumn: Text.optional().describe("The table's column of a closed question's options, as in \"left|right\"."),
  typeColumn: Text.optional().describe('The table\'s column that says "closed" or "open".'),
  organColumn: Text.optional().describe("The table's column of organs or body regions."),
  splitColumn: Text.optional().describe('The table\'s column that says "train", "validation" or "test".'),
  idColumn: Text.optional().describe("The table's column of question ids."),
});

/** A question study's `data:`. Relative paths start at the study file's directory. */
export const VqaSpec = Keys.describe("Questions about images, with their right answers.");
export type VqaSpec = z.infer<typeof VqaSpec>;
