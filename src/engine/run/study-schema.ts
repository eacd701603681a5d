import * as z from "zod";
import { QuestionStudyFile, StudyFile } from "../../core/study";
import { checkYaml } from "../files/yaml";

export const isStudyFile = (file: string) => /\.ya?ml$/i.test(file);

const HasQuestions = z.object({ data: z.object({ vqa: z.unknown().nonoptional() }) });

/** A study of questions has other keys under `data`, and no task. */
export function getStudySchema(text: string) {
  const { value } = checkYaml(text, z.union([HasQuestions, z.object({ sets: z.tuple([HasQuestions], z.unknown()) })]));
  return value ? QuestionStudyFile : StudyFile;
}
