import { copyFile, mkdir, readFile, writeFile } from "node:fs/promises";
import path from "node:path";
import { build, type BuildOptions } from "esbuild";
import { getAssetPath } from "../../src/engine/assets";

const outputDirectory = getAssetPath("dist", "figures");
const getPackagePath = (file: string) => getAssetPath("node_modules", file);

const FONTS = ["400Regular/Arimo_400Regular.ttf", "700Bold/Arimo_700Bold.ttf"];
const LICENSES = {
  Arimo: "@expo-google-fonts/arimo/LICENSE_FONT",
  PDFKit: "pdfkit/LICENSE",
  "SVG-to-PDFKit": "svg-to-pdfkit/LICENSE",
};
const RESVG_NOTICE =
  "resvg.wasm is @resvg/resvg-wasm, unmodified, under the Mozilla Public License 2.0 (https://mozilla.org/MPL/2.0/).\n" +
  "Its source code is at https://github.com/yisibl/resvg-js.\n";

/** Builds `dist/figures/`: the converters from SVG to PDF and PNG, with all that they load. */
export async function buildFigureRenderer(options: BuildOptions): Promise<void> {
  await mkdir(outputDirectory, { recursive: true });
  const notices = await Promise.all(
    Object.entries(LICENSES).map(async ([name, file]) => `${name}\n\n${await readFile(getPackagePath(file), "utf8")}`),
  );
  await Promise.all([
    build({
      ...options,
      entryPoints: [getAssetPath("src/engine/report/figure-renderer.ts")],
      outfile: path.join(outputDirectory, "renderer.js"),
      // PDFKit's dependencies locate data.trie by `import.meta.url`, which a CommonJS bundle lacks.
      define: { "import.meta.url": "importMetaUrl" },
      banner: { js: 'const importMetaUrl = require("node:url").pathToFileURL(__filename).href;' },
      bundle: true,
      minify: true,
      logLevel: "warning",
    }),
    copyFile(getPackagePath("@resvg/resvg-wasm/index_bg.wasm"), path.join(outputDirectory, "resvg.wasm")),
    copyFile(getPackagePath("unicode-properties/data.trie"), path.join(outputDirectory, "data.trie")),
    ...FONTS.map((font) =>
      copyFile(getPackagePath(`@expo-google-fonts/arimo/${font}`), path.join(outputDirectory, path.basename(font))),
    ),
    writeFile(path.join(outputDirectory, "licenses.txt"), [RESVG_NOTICE, ...notices].join("\n\n")),
  ]);
}
