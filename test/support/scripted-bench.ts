import { readFileSync } from "node:fs";
import { zipSync } from "fflate";
import { spawnCli, createWorkspace } from "./workspace";

const SIDE = 32;

/** Records what the process used, its threads included. */
const METER = `if (require("node:worker_threads").isMainThread)
  process.on("exit", () => require("node:fs").writeFileSync("usage.json", JSON.stringify(process.resourceUsage())));`;

function encodeNpy(shape, bytes) {
  const header = `{'descr': '|u1', 'fortran_order': False, 'shape': (${shape.join(", ")}), }`.padEnd(117);
  return Buffer.concat([Buffer.from(`\x93NUMPY\x01\x00\x76\x00${header}\n`, "latin1"), bytes]);
}

/** A workspace with a study of so many distinct small images. `measure` runs the built command line in it. */
export function createBenchStudy(cases, samples) {
  const images = Buffer.alloc(cases * SIDE * SIDE, 128);
  for (let index = 0; index < cases; index++) images.writeUInt32LE(index, index * SIDE * SIDE);
  const labels = Uint8Array.from({ length: cases }, (_, index) => index % 2);
  const arrays = {
    "test_images.npy": encodeNpy([cases, SIDE, SIDE], images),
    "test_labels.npy": encodeNpy([cases, 1], labels),
  };
  const workspace = createWorkspace({
    "data.npz": zipSync(arrays, { level: 0 }),
    "meter.cjs": METER,
    "s.study.yaml": `data: { npz: data.npz, labels: { normal: 0, pneumonia: 1 } }
task: pneumonia
model: vision:1b
samples: ${samples}
view: { size: ${SIDE} }
`,
  });
  return {
    ...workspace,
    async measure(urls, ...flags) {
      const began = performance.now();
      const args = ["study", "s.study.yaml", "--host", urls.join(), ...flags];
      const { status, stderr } = await spawnCli(workspace.root, args, { NODE_OPTIONS: "--require ./meter.cjs" });
      if (status !== 0) throw new Error(stderr);
      const { userCPUTime, systemCPUTime, maxRSS } = JSON.parse(readFileSync(workspace.path("usage.json"), "utf8"));
      return {
        seconds: (performance.now() - began) / 1000,
        cpuMs: (userCPUTime + systemCPUTime) / 1000,
        mb: maxRSS / 1024,
      };
    },
  };
}
