import { readFile } from "node:fs/promises";
import { build, type BuildOptions, type Plugin } from "esbuild";
import { getAssetPath } from "../../src/engine/assets";

const nativeParts: Plugin = {
  name: "native-parts",
  setup(bundler) {
    // The parent process says where the runtime's binaries are: in node_modules, or where it fetched them to.
    bundler.onLoad({ filter: /onnxruntime-node[\\/]dist[\\/]binding\.js$/ }, async ({ path }) => {
      const source = await readFile(path, "utf8");
      const contents = source.replace(/require\(`\.\.\/bin\/.*`\)/, "require(process.env.SECOND_READ_ORT_BINDING)");
      if (contents === source) throw new Error(`${path} no longer loads its binaries as this build expects.`);
      return { contents };
    });
    // The WebAssembly build of sharp, which the image worker's build puts in dist/codecs/.
    bundler.onResolve({ filter: /^\.\/sharp\.cjs$/ }, () => ({ path: "./codecs/sharp.js", external: true }));
  },
};

/** Builds `dist/specialist.js`, the Diagnostic Specialist's process. */
export function buildSpecialist(options: BuildOptions) {
  return build({
    ...options,
    entryPoints: [getAssetPath("src", "engine", "specialist", "worker.ts")],
    outfile: getAssetPath("dist", "specialist.js"),
    alias: { sharp: getAssetPath("node_modules", "sharp", "dist", "index.cjs") },
    bundle: true,
    logLevel: "error",
    plugins: [nativeParts],
  });
}
