// A training's directory. The checkpoint is replaced atomically, and names the weights file of the best epoch.
import { existsSync } from "node:fs";
import { readdir, rm } from "node:fs/promises";
import path from "node:path";
import * as z from "zod";
import { TrainingCurve } from "../../core/specialist";
import { withFileError, readTensors, type Tensors, writeTensors } from "./safetensors";

const Mean = z.object({ sum: z.number(), count: z.int() });

const Progress = z.object({
  /** A hash of the configuration, the weights and the examples. */
  job: z.string(),
  /** The result of `computeModelId`. */
  model: z.string(),
  curve: TrainingCurve,
  /** The losses and time since the curve's last epoch, and the losses since its last point. */
  epoch: Mean.extend({ seconds: z.number() }),
  stretch: Mean,
  finished: z.boolean(),
});
export type Progress = z.infer<typeof Progress>;

export const RETRAIN_REMEDY = "Delete the specialist's directory, and train it again.";

const getCheckpointPath = (directory: string) => path.join(directory, "checkpoint.safetensors");
const getEpochFileName = (epoch: number | null) => `epoch-${epoch}.safetensors`;

export function readProgress(directory: string): Progress | undefined {
  const file = getCheckpointPath(directory);
  if (!existsSync(file)) return undefined;
  const { metadata } = readTensors(file, RETRAIN_REMEDY, () => false);
  return withFileError(file, RETRAIN_REMEDY, () => Progress.parse(JSON.parse(metadata.progress ?? "{}")));
}

/** The curve stored in a training's directory, and whether it has finished; undefined if it never began. */
export function readTrainingState(directory: string): { curve: TrainingCurve; finished: boolean } | undefined {
  const progress = readProgress(directory);
  return progress && { curve: progress.curve, finished: progress.finished };
}

export const readCheckpoint = (directory: string): Tensors =>
  readTensors(getCheckpointPath(directory), RETRAIN_REMEDY).tensors;

export function readEpochWeights(directory: string, epoch: number): Tensors {
  return readTensors(path.join(directory, getEpochFileName(epoch)), RETRAIN_REMEDY).tensors;
}

/** Takes effect with the next checkpoint, whose curve names this epoch. */
export function writeEpochWeights(directory: string, epoch: number, weights: Tensors): Promise<void> {
  return writeTensors(path.join(directory, getEpochFileName(epoch)), weights);
}

/** Also deletes the weights of superseded epochs, and the temporary files of interrupted writes. */
export async function writeCheckpoint(directory: string, progress: Progress, tensors: Tensors): Promise<void> {
  await writeTensors(getCheckpointPath(directory), tensors, { progress: JSON.stringify(progress) });
  for (const name of await readdir(directory)) {
    const isGenerated = /^epoch-\d+\.safetensors$|\.safetensors\..*\.(tmp|part)$/.test(name);
    if (isGenerated && name !== getEpochFileName(progress.curve.best))
      await rm(path.join(directory, name), { force: true });
  }
}
