import sharp from "sharp";
import { createNiftiFile } from "../unit/images/writers";

/** A NIfTI volume of 40 slices that all differ, with a bright lesion in slices 31 to 35 if `hasLesion`. */
export function createVolume(hasLesion: boolean, level = 0): Buffer {
  const side = 16;
  const voxels = new Int16Array(side * side * 40);
  for (let slice = 0; slice < 40; slice++) {
    const offset = slice * side * side;
    voxels
      .fill(-1000, offset, offset + side * side)
      .fill(-900 + 4 * slice + level, offset + 4 * side, offset + 12 * side);
    if (hasLesion && slice >= 30 && slice < 35) voxels.fill(300, offset + 7 * side, offset + 9 * side);
    voxels.fill(400, offset, offset + 2);
  }
  return createNiftiFile([side, side, 40], voxels);
}

export const listSentImages = ({ body }) => body.messages.flatMap(({ images }) => images ?? []);

async function showsLesion(image: string) {
  const { data, info } = await sharp(Buffer.from(image, "base64")).raw().toBuffer({ resolveWithObject: true });
  return data[info.channels * (info.width * (info.height >> 1) + (info.width >> 1))] > 200;
}

/** A model that reports a lesion if the center of any image is bright. */
export async function findLesion(request) {
  if (request.kind === "verdict") return `\\boxed{${Number(request.prompt.includes("A lesion"))}}`;
  return (await Promise.all(listSentImages(request).map(showsLesion))).includes(true) ? "A lesion." : "Clear.";
}
