// Feature files, and their standardization by the statistics of the training images.
import { createHash } from "node:crypto";
import { UserError } from "../../core/errors";
import {
  type Floats,
  readTensors,
  type Tensors,
  toBytes,
  withFileError,
  writeTensors,
  createZeros,
} from "./safetensors";

const REMEDY = "Delete it, so that the image's features are computed again.";
/** About that of T5's encodings. Larger features dominate the text in Eq. 6, and training does not converge. */
const TARGET_STD = 0.1;

export const writeFeatures = (file: string, features: Floats) => writeTensors(file, new Map([["features", features]]));

function readFeatures(file: string, width?: number): Floats {
  const features = readTensors(file, REMEDY).tensors.get("features");
  return withFileError(file, REMEDY, () => {
    if (features?.dims.length !== 2) throw new Error("it holds no features");
    if (width === undefined || features.dims[1] === width) return features;
    throw new UserError("badFile", `${file} holds the features of another image model.`, REMEDY);
  });
}

/** Reads each file once: it returns each file's content hash, and the scaling for `readScaledFeatures`. */
export function scanFeatures(training: string[], others: string[]): { hashes: Map<string, string>; scaling: Tensors } {
  const width = readFeatures(training[0]!).dims[1]!;
  const sums = new Float64Array(width);
  const squares = new Float64Array(width);
  const hashes = new Map<string, string>();
  const counted = new Set<string>();
  let rowCount = 0;
  for (const [index, file] of [...training, ...others].entries()) {
    if (hashes.has(file)) continue;
    const { dims, data } = readFeatures(file, width);
    const hash = createHash("sha256").update(toBytes(data)).digest("hex");
    hashes.set(file, hash);
    if (index >= training.length || counted.has(hash)) continue;
    counted.add(hash);
    rowCount += dims[0]!;
    for (let i = 0; i < data.length; i++) {
      sums[i % width]! += data[i]!;
      squares[i % width]! += data[i]! ** 2;
    }
  }
  const mean = createZeros(width);
  const scale = createZeros(width);
  for (let channel = 0; channel < width; channel++) {
    const centre = (mean.data[channel] = sums[channel]! / rowCount);
    scale.data[channel] = TARGET_STD / Math.sqrt(Math.max(0, squares[channel]! / rowCount - centre ** 2) + 1e-6);
  }
  return { hashes, scaling: new Map(Object.entries({ "features.mean": mean, "features.scale": scale })) };
}

/** A file's features, with each channel at mean 0 and deviation `TARGET_STD` over the training images. */
export function readScaledFeatures(file: string, scaling: Tensors): Floats {
  const mean = scaling.get("features.mean")!.data;
  const scale = scaling.get("features.scale")!.data;
  const features = readFeatures(file, mean.length);
  const { data } = features;
  for (let i = 0; i < data.length; i++) data[i] = (data[i]! - mean[i % mean.length]!) * scale[i % mean.length]!;
  return features;
}
