import { mkdir, writeFile } from "node:fs/promises";
import path from "node:path";
import { gzipSync } from "node:zlib";
import { createDicomFile, createGreyImage, createNiftiFile } from "../unit/images/writers";

const SIDE = 512;
export const SLICES = 300;

/** Rings under noise, so that the image compresses about as poorly as a real one. Values run from 0 to 4095. */
export function createPhantom(side: number, slice = 0): Uint16Array {
  const values = new Uint16Array(side * side);
  let seed = slice + 1;
  for (let y = 0, i = 0; y < side; y++) {
    for (let x = 0; x < side; x++, i++) {
      seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0;
      const radius = Math.sqrt((x / side - 0.5) ** 2 + (y / side - 0.5) ** 2);
      values[i] = radius > 0.48 ? 0 : 1100 + 900 * Math.sin(radius * 40 + slice / 10) + (seed >>> 26);
    }
  }
  return values;
}

/** A 3,000 × 3,000 16-bit DICOM radiograph. */
export async function writeRadiograph(file: string): Promise<void> {
  const window = { WindowCenter: [1100], WindowWidth: [2200] };
  await writeFile(
    file,
    createDicomFile({ ...createGreyImage(3000, 3000, createPhantom(3000)), Modality: "DX", ...window }),
  );
}

function createVoxels(): Int16Array {
  const voxels = new Int16Array(SIDE * SIDE * SLICES);
  for (let slice = 0; slice < SLICES; slice++) voxels.set(createPhantom(SIDE, slice), slice * SIDE * SIDE);
  return voxels;
}

/** A 512 × 512 × 300 NIfTI volume, gzipped if `file` ends in ".gz". */
export async function writeVolume(file: string): Promise<void> {
  const bytes = createNiftiFile([SIDE, SIDE, SLICES], createVoxels());
  await writeFile(file, file.endsWith(".gz") ? gzipSync(bytes, { level: 1 }) : bytes);
}

/** A multi-frame CT file of 300 frames of 512 × 512. */
export async function writeMultiFrame(file: string): Promise<void> {
  const tags = { Modality: "CT", NumberOfFrames: [SLICES], RescaleIntercept: [-1024], RescaleSlope: [1] };
  await writeFile(file, createDicomFile({ ...createGreyImage(SIDE, SIDE, createVoxels()), ...tags }));
}

/** A CT series of 300 slices of 512 × 512. */
export async function writeSeries(directory: string): Promise<void> {
  await mkdir(directory, { recursive: true });
  for (let slice = 0; slice < SLICES; slice++) {
    const file = createDicomFile({
      ...createGreyImage(SIDE, SIDE, createPhantom(SIDE, slice)),
      Modality: "CT",
      SeriesInstanceUID: "1.2.3",
      ImagePositionPatient: [0, 0, slice],
      ImageOrientationPatient: [1, 0, 0, 0, 1, 0],
      RescaleIntercept: [-1024],
      RescaleSlope: [1],
    });
    await writeFile(path.join(directory, `IM${slice}.dcm`), file);
  }
}
