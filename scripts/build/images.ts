import { copyFile, mkdir, readdir } from "node:fs/promises";
import path from "node:path";
import { build, type BuildOptions, type Plugin } from "esbuild";
import { getAssetPath } from "../../src/engine/assets";

const codecs = getAssetPath("dist", "codecs");
const sharpWasm = getAssetPath("node_modules", "@img", "sharp-wasm32");

const leanCodecs: Plugin = {
  name: "lean-codecs",
  setup(bundler) {
    // sharp's loader prefers a native build, whose pixels may differ by platform and which can crash Electron.
    bundler.onResolve({ filter: /^\.\/sharp\.cjs$/ }, () => ({ path: "./codecs/sharp.js", external: true }));
    bundler.onResolve({ filter: /^sharp$/ }, () => ({
      path: getAssetPath("node_modules", "sharp", "dist", "index.cjs"),
    }));
    // dcmjs-codecs needs dcmjs, which is large and slow to load, only for a transcoder that we never call.
    bundler.onResolve({ filter: /^dcmjs$/ }, () => ({ path: "dcmjs", namespace: "unused" }));
    bundler.onLoad({ filter: /^dcmjs$/, namespace: "unused" }, () => ({ contents: "exports.data = {};" }));
  },
};

/** Builds `dist/image-worker.js`, and `dist/codecs/` with all that it loads. */
export async function buildImageWorker(): Promise<void> {
  const options: BuildOptions = { bundle: true, minify: true, platform: "node", target: "node20", logLevel: "error" };
  const wasm = (await readdir(path.join(sharpWasm, "lib"))).filter((name) => name.endsWith(".wasm"));
  const copies: [from: string, name: string][] = [
    ...wasm.map((name): [string, string] => [path.join(sharpWasm, "lib", name), name]),
    [path.join(sharpWasm, "README.md"), "sharp-licenses.md"],
    [getAssetPath("node_modules", "dcmjs-codecs", "build", "dcmjs-native-codecs.wasm"), "dicom.wasm"],
    [getAssetPath("node_modules", "dcmjs-codecs", "LICENSE.txt"), "dicom-license.txt"],
  ];
  await mkdir(codecs, { recursive: true });
  await Promise.all([
    build({
      ...options,
      entryPoints: [getAssetPath("src", "engine", "images", "worker.ts")],
      outfile: getAssetPath("dist", "image-worker.js"),
      plugins: [leanCodecs],
    }),
    // A file of its own, because Emscripten starts each of its threads by running this file again.
    build({ ...options, entryPoints: [path.join(sharpWasm, "index.cjs")], outfile: path.join(codecs, "sharp.js") }),
    ...copies.map(([from, name]) => copyFile(from, path.join(codecs, name))),
  ]);
}
