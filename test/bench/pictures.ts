import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import sharp from "sharp";
import { buildImageWorker } from "../../scripts/build/images";
import type { View } from "../../src/core/image";
import { Renderer } from "../../src/engine/images/renderer";
import { createPhantom, writeMultiFrame, writeRadiograph, writeSeries, writeVolume } from "./synthetic-images";

async function writeJpeg(file: string, side: number): Promise<void> {
  const values = createPhantom(side);
  const rgb = new Uint8Array(values.length * 3).map((_, i) => values[Math.floor(i / 3)]! / (9 + (i % 3) * 3));
  await sharp(rgb, { raw: { width: side, height: side, channels: 3 } })
    .jpeg()
    .toFile(file);
}

const slices = Array.from({ length: 30 }, (_, i): View => ({ frame: 1 + i * 10 }));
const windows = Array.from({ length: 10 }, (_, i): View => ({ window: { center: 1000 + i * 10, width: 2000 } }));

const CASES = [
  { name: "small.jpg", title: "224 × 224 JPEG", write: (file: string) => writeJpeg(file, 224), views: [] },
  { name: "large.jpg", title: "4000 × 4000 RGB JPEG", write: (file: string) => writeJpeg(file, 4000), views: [] },
  { name: "chest.dcm", title: "3000 × 3000 16-bit DICOM (windows)", write: writeRadiograph, views: windows },
  { name: "volume.nii", title: "512 × 512 × 300 .nii (slices)", write: writeVolume, views: slices },
  { name: "volume.dcm", title: "512 × 512 × 300 multi-frame DICOM (slices)", write: writeMultiFrame, views: slices },
  { name: "volume.nii.gz", title: "512 × 512 × 300 .nii.gz (slices)", write: writeVolume, views: slices },
  { name: "series", title: "512 × 512 × 300 DICOM directory (slices)", write: writeSeries, views: slices },
];

function computeMedian(times: number[]): number | null {
  return times.length > 0 ? Math.round(times.toSorted((a, b) => a - b)[times.length >> 1]!) : null;
}

async function measureRender(file: string, views: View[]) {
  const first: number[] = [];
  const next: number[] = [];
  for (let round = 0; round < 3; round++) {
    const renderer = new Renderer();
    for (const [index, view] of [{}, ...views].entries()) {
      const start = performance.now();
      await renderer.render({ kind: "file", path: file }, view);
      (index === 0 ? first : next).push(performance.now() - start);
    }
    await renderer.dispose();
  }
  return {
    "first image, with worker start (ms)": computeMedian(first),
    "each further image (ms)": computeMedian(next),
  };
}

/** The median time of `renderAll` with the default view, on a started worker that has not opened `file`. */
async function measureRenderAll(file: string) {
  const wallTimes: number[] = [];
  const cpuTimes: number[] = [];
  for (let round = 0; round < 5; round++) {
    const renderer = new Renderer();
    await renderer.render({ kind: "blank" }, {});
    const start = performance.now();
    const cpuStart = process.cpuUsage();
    await renderer.renderAll({ kind: "file", path: file }, {});
    const { user, system } = process.cpuUsage(cpuStart);
    wallTimes.push(performance.now() - start);
    cpuTimes.push((user + system) / 1000);
    await renderer.dispose();
  }
  return { "16 slices (ms)": computeMedian(wallTimes), "16 slices, CPU (ms)": computeMedian(cpuTimes) };
}

async function main(): Promise<void> {
  await buildImageWorker();
  const directory = await mkdtemp(path.join(tmpdir(), "second-read-bench-"));
  try {
    const medians: Record<string, object> = {};
    for (const { name, title, write, views } of CASES) {
      const file = path.join(directory, name);
      await write(file);
      medians[title] = {
        ...(await measureRender(file, views)),
        ...(views === slices && (await measureRenderAll(file))),
      };
    }
    console.table(medians);
  } finally {
    await rm(directory, { recursive: true });
  }
}

void main();
