import type { Arm } from "../../core/run";
import type { Rationale } from "../datasets/questions/imported";
import type { Prompt } from "../prompts/prompt";
import type { SpecialistRecord } from "../store/specialists";
import type { ArmExamples } from "./examples";

export interface PlannedArm extends Arm {
  /** In the order of `stages`. */
  prompts: Prompt[];
  imported?: Record<string, Rationale>;
  specialistRecord?: SpecialistRecord;
  examples?: ArmExamples;
}
