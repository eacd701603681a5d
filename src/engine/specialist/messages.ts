import type { ErrorCode } from "../../core/errors";
import type { TrainingConfig, TrainingCurve } from "../../core/specialist";

export interface Context {
  question: string;
  options: readonly string[];
  caption: string | null;
  rationale: string | null;
}

export interface Input extends Context {
  /** The path of a features file. */
  features: string;
}

export interface Example extends Input {
  answer: string;
}

export interface TrainingJob {
  directory: string;
  recipe: TrainingConfig;
  train: Example[];
  validation: Example[];
}

export interface Answer {
  text: string;
  /** Each expert's weight in Eq. 4, averaged over the text's tokens; null for the plain gate. */
  experts: number[] | null;
}

export type Call =
  | { type: "features"; config: TrainingConfig; png: Uint8Array; file: string }
  | { type: "train"; job: TrainingJob }
  | { type: "answer"; directory: string; config: TrainingConfig; input: Input };

export type Request = { id: number } & (Call | { type: "abort" });

export type Reply = { id: number } & (
  | { type: "curve"; curve: TrainingCurve }
  | { type: "done"; value: unknown }
  | { type: "failed"; message: string; user?: { code: ErrorCode; remedy: string; subject?: string } }
);
