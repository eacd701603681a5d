import * as z from "zod";
import { FileName } from "./files";
import { formatDuration, formatPercent } from "./format";

const Weights = z.string().trim().min(1);

/** All that decides how a Diagnostic Specialist is built and trained. */
export const TrainingConfig = z.object({
  textModel: Weights.describe("A Flan-T5: a name on Hugging Face, or a folder."),
  imageModel: Weights.describe("A DETR: a name on Hugging Face, or a folder."),
  trains: z.enum(["fusion", "all"]).describe("The fusion layers alone, over a frozen T5, or all weights."),
  fusion: z.enum(["experts", "gate"]).describe("Sparse experts (Eq. 4 to 6), or the plain gate of the ablation."),
  experts: z.int().min(1).max(64).describe("How many experts there are."),
  topK: z.int().min(1).max(64).describe("How many of them each token uses."),
  relu: z.boolean().describe("A ReLU after each expert, as the paper's authors have. It keeps the gate above 0.5."),
  epochs: z.int().min(1).max(1000),
  learningRate: z.number().positive().max(1),
  batchSize: z.int().min(1).max(256),
  weightDecay: z.number().min(0).max(1),
  seed: z.int().min(0),
});
export type TrainingConfig = z.infer<typeof TrainingConfig>;

export const Preset = z.enum(["quick", "paper"]);
export type Preset = z.infer<typeof Preset>;

const SHARED = {
  imageModel: "facebook/detr-resnet-50",
  fusion: "experts",
  experts: 6,
  topK: 2,
  relu: false,
  batchSize: 8,
  weightDecay: 0.01,
  seed: 0,
} as const;

export const PRESETS: Record<Preset, TrainingConfig> = {
  quick: { ...SHARED, textModel: "google/flan-t5-small", trains: "fusion", epochs: 10, learningRate: 1e-3 },
  paper: { ...SHARED, textModel: "google/flan-t5-base", trains: "all", epochs: 100, learningRate: 8e-5 },
};

export const TrainSpec = z
  .strictObject({
    preset: Preset.default("quick").describe("quick trains the fusion layers over flan-t5-small; paper trains all."),
    name: FileName.optional().describe("For use in other arms and questions. By default, the study's and arm's."),
    ...TrainingConfig.partial().shape,
  })
  .refine(({ experts = Infinity, topK = 1 }) => topK <= experts, {
    path: ["topK"],
    message: "A token cannot use more experts than there are.",
  });
export type TrainSpec = z.infer<typeof TrainSpec>;

/** Whose reasoning MedCoT's last stage gets. Only `follow-up` and `imported` come with a caption. */
export const RationaleSource = z.enum(["none", "initial", "follow-up", "imported"]);
export type RationaleSource = z.infer<typeof RationaleSource>;

export const SpecialistRef = z.object({ id: z.string(), name: z.string(), recipe: TrainingConfig });
export type SpecialistRef = z.infer<typeof SpecialistRef>;

/** One finished epoch, counted from 1. */
export const Epoch = z.object({
  epoch: z.int(),
  loss: z.number(),
  validationLoss: z.number(),
  /** The share of validation questions whose answer was written exactly. */
  validationAccuracy: z.number(),
  seconds: z.number(),
});
export type Epoch = z.infer<typeof Epoch>;

/** How far a training has got. */
export const TrainingCurve = z.object({
  /** Steps made, of all that the training has. */
  step: z.int(),
  steps: z.int(),
  /** The mean loss of stretches of steps, by the last step of each: at most 400 points. */
  losses: z.array(z.tuple([z.int(), z.number()])),
  epochs: z.array(Epoch),
  /** The epoch whose weights are kept. */
  best: z.int().nullable(),
  /** "cpu", or the runtime's name for the GPU in use. */
  device: z.string(),
});
export type TrainingCurve = z.infer<typeof TrainingCurve>;

export interface Training {
  specialist: SpecialistRef;
  curve: TrainingCurve;
  finished: boolean;
}

/** Each token uses k experts, so a whole text may use more. */
export function describeExperts(weights: readonly number[]): string {
  const used = [...weights.entries()].filter(([, weight]) => weight >= 0.005).sort((a, b) => b[1] - a[1]);
  return used.map(([expert, weight]) => `#${expert} ${formatPercent(weight)}`).join(", ");
}

export function describeTraining({ best, epochs, device }: TrainingCurve): string {
  const kept = epochs.find(({ epoch }) => epoch === best);
  if (!kept) return "No epoch has finished.";
  const time = formatDuration(epochs.reduce((sum, { seconds }) => sum + seconds, 0));
  const scores = `validation accuracy ${formatPercent(kept.validationAccuracy)}, loss ${kept.validationLoss.toFixed(3)}`;
  return `Epoch ${best} of ${epochs.length} is kept (${scores}). Training took ${time} on ${device === "cpu" ? "the CPU" : device}.`;
}
