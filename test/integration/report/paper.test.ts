import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, readdirSync, readFileSync } from "node:fs";
import path from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { getAssetPath } from "../../../src/engine/assets";
import { MEDMNIST } from "../../../src/engine/datasets/medmnist";
import { createSkilledScript } from "../../support/clinical";
import { startScriptedOllama } from "../../support/scripted";
import { createWorkspace } from "../../support/workspace";
import { encodeNpy, encodeNpz } from "../../unit/datasets/support";
import { runCli } from "../../support/in-process";

/** Each set's label for a normal image and for a diseased one. */
const LABELS = { pneumoniamnist: [0, 1], pathmnist: [6, 8], retinamnist: [0, 2] };
const SIDE = 8;

const server = await startScriptedOllama(createSkilledScript());
const workspace = createWorkspace();
const run = (...args) =>
  runCli(workspace.root, [...args, "--host", server.url, "--no-private-server", "--model", "vision:1b"], {
    SECOND_READ_SVG_ONLY: "",
    SECOND_READ_MEDMNIST_DIR: workspace.path("medmnist"),
  });
const readText = (name) => readFileSync(workspace.path(name), "utf8");

/** An archive with the published number of images, each of one grey, apart from two values that make it unique. */
function writeArchive(name, setIndex) {
  const {
    channels,
    images: { test: count },
  } = MEDMNIST[name];
  const indices = [...Array(count).keys()];
  const pixels = indices.flatMap((index) => [
    ...Array(SIDE ** 2 * channels - 2).fill(index % 256),
    index >> 8,
    setIndex,
  ]);
  const labels = indices.map((index) => LABELS[name][index % 2]);
  const arrays = {
    test_images: encodeNpy([count, SIDE, SIDE, channels], pixels),
    test_labels: encodeNpy([count, 1], labels),
  };
  workspace.write(`medmnist/${name}_224.npz`, encodeNpz(arrays));
}

let study;
beforeAll(async () => {
  Object.keys(LABELS).forEach(writeArchive);
  const example = readFileSync(getAssetPath("examples", "paper-table-1.study.yaml"), "utf8");
  workspace.write("paper-table-1.study.yaml", `${example}subset: 12\n`);
  study = await run("study", "paper-table-1.study.yaml", "--samples", "4", "--out", "table-1", "--json");
}, 300_000);
afterAll(async () => {
  await server.stop();
  workspace.remove();
});

test("the paper's study gives one Table 1, with data sets as rows and the best values marked", () => {
  expect(study.status, study.stderr).toBe(0);
  const table = readText("table-1/tables.tex");
  expect(table).toContain("\\multicolumn{4}{c}{zero-shot} & \\multicolumn{4}{c}{chain-of-thought}");
  for (const name of ["PneumoniaMNIST", "PathMNIST", "RetinaMNIST"]) {
    const arms = study.json().arms.filter(({ set }) => set.endsWith(name));
    const aucs = arms.flatMap(({ single, auc }) => [single.auc, auc]).map((auc) => auc.toFixed(3));
    const [best, second] = [...new Set(aucs)].sort().reverse();
    const cells = new RegExp(`^ +${name} & (.*) \\\\\\\\$`, "m").exec(table)[1].split(" & ");
    expect(cells.filter((_, index) => index % 2 === 0)).toEqual(
      aucs.map((auc) => (auc === best ? `\\textbf{${auc}}` : auc === second ? `\\underline{${auc}}` : auc)),
    );
  }
  expect(readText("table-1/figure-2.svg")).toMatch(/\(a\) PneumoniaMNIST.*\(b\) PathMNIST.*\(c\) RetinaMNIST/);
});

test("no LaTeX label occurs twice in the export", () => {
  const labels = readdirSync(workspace.path("table-1"), { recursive: true })
    .filter((name) => name.endsWith(".tex"))
    .flatMap((name) => readText(path.join("table-1", name)).match(/\\label\{.*\}/g));
  expect(labels.length).toBeGreaterThan(40);
  expect(new Set(labels).size).toBe(labels.length);
});

test("pdfLaTeX compiles the overview and a set's report", ({ skip }) => {
  skip(spawnSync("pdflatex", ["--version"]).status !== 0, "pdflatex is not installed.");
  cpSync(workspace.path("table-1"), workspace.path("typeset"), { recursive: true });
  for (const directory of ["typeset", "typeset/2-colorectal-cancer"]) {
    const log = execFileSync("pdflatex", ["-halt-on-error", "-interaction=nonstopmode", "report.tex"], {
      cwd: workspace.path(directory),
      encoding: "utf8",
    });
    expect(log).toContain("Output written on report.pdf");
    expect(log).not.toMatch(/Float too large|Overfull \\hbox \(\d\d/);
  }
});
