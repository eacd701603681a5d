import { createHash, type Hash } from "node:crypto";
import { type Frame, getFrameSamples, type Image, isUniformFrame } from "./image";
import { extractChannel, isGrey, type Samples } from "./samples";
import type { ImageIdentity } from "./messages";

// Splits and the held-out ledger persist `pixelHash`, so the byte layout in this file must never change.

/** Converts `samples` to the narrowest type that holds their values, so that the file's sample type has no effect. */
function normalizeSamples(samples: Samples): { typeName: string; samples: Samples } {
  if (samples instanceof Uint8Array) return { typeName: "u8", samples };
  let min = 0;
  let max = 0;
  for (let index = 0; index < samples.length; index++) {
    const value = samples[index]!;
    if (!Number.isInteger(value)) return { typeName: "f64", samples: new Float64Array(samples) };
    if (value < min) min = value;
    if (value > max) max = value;
  }
  if (min >= 0 && max <= 255) return { typeName: "u8", samples: new Uint8Array(samples) };
  if (min >= 0 && max <= 65535) return { typeName: "u16", samples: new Uint16Array(samples) };
  if (min >= -32768 && max <= 32767) return { typeName: "i16", samples: new Int16Array(samples) };
  return { typeName: "f64", samples: new Float64Array(samples) };
}

function hashFrame(hash: Hash, frame: Frame): void {
  const { width, height, alpha } = frame;
  const stored = frame.storedRgb ?? getFrameSamples(frame);
  const storedChannelCount = stored.length / (width * height);
  const channelCount = storedChannelCount === 3 && !isGrey(stored) ? 3 : 1;
  const { typeName, samples } = normalizeSamples(
    channelCount === 3 ? stored : extractChannel(stored, storedChannelCount, 0),
  );
  hash.update(`${width}x${height}x${channelCount} ${typeName}\n`).update(samples);
  if (alpha?.some((opacity) => opacity < 255)) hash.update("alpha\n").update(alpha);
}

/**
 * Hashes the first, middle and last frames of `image`. If the middle frame is uniform, the three do not identify
 * the volume, and every frame is hashed.
 */
export async function computeIdentity(image: Image): Promise<ImageIdentity> {
  const hash = createHash("sha256");
  const middleIndex = Math.floor(image.frameCount / 2);
  const middleFrame = await image.readFrame(middleIndex);
  hashFrame(hash, middleFrame);
  if (image.frameCount > 1) {
    hash.update(`${image.frameCount} frames\n`);
    const indices = isUniformFrame(middleFrame) ? Array(image.frameCount).keys() : [0, image.frameCount - 1];
    for (const index of indices) if (index !== middleIndex) hashFrame(hash, await image.readFrame(index));
  }
  return {
    pixelHash: hash.digest("hex"),
    frameCount: image.frameCount,
    contentHash: await image.computeContentHash(),
    ...(image.patientId ? { patientId: image.patientId } : {}),
    ...(image.hasBurnedInText ? { hasBurnedInText: true } : {}),
  };
}
