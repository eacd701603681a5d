import { cpSync, mkdtempSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import path from "node:path";
import { PNG } from "pngjs";
import { render } from "preact-render-to-string";
import sharp from "sharp";
import { expect, onTestFinished, test } from "vitest";
import { getAssetPath } from "../../../src/engine/assets";
import { convertSvgToPdf, convertSvgToPng } from "../../../src/engine/report/figure-formats";
import { createMetricPlots } from "../../unit/stats/metric-fixtures";

const createSvg = (text) =>
  `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 96 48" width="96" height="48" font-family="Helvetica, Arial, sans-serif"><text y="30">${text}</text></svg>`;

test("a PNG has 300 dpi and valid checksums", async () => {
  const png = Buffer.from(await convertSvgToPng(createSvg("AUC")));
  expect(await sharp(png).metadata()).toMatchObject({ width: 300, height: 150, density: 300 });
  expect(PNG.sync.read(png, { checkCRC: true }).width).toBe(300);
});

test("each symbol has its own glyph", async () => {
  const texts = ["", "\u{10FFFD}", ..."−≤≥×–•é"];
  const images = await Promise.all(texts.map((text) => convertSvgToPng(createSvg(text))));
  expect(new Set(images.map((image) => Buffer.from(image).toString("base64"))).size).toBe(texts.length);
});

test("a PDF is one reproducible vector page with embedded fonts", async () => {
  const svg = render(createMetricPlots(100).subgroups);
  const pdf = Buffer.from(await convertSvgToPdf(svg)).toString("latin1");
  expect(pdf).toMatch(/^%PDF-[^]*\/MediaBox \[0 0 532\.5 /);
  expect(pdf.match(/\/Type \/Page\b/g)).toHaveLength(1);
  expect(pdf.match(/\/FontFile2/g)).toHaveLength(2);
  expect(pdf).not.toContain("/Subtype /Image");
  expect(Buffer.from(await convertSvgToPdf(svg)).toString("latin1")).toBe(pdf);
});

test("the bundle works without node_modules", async () => {
  const directory = mkdtempSync(path.join(tmpdir(), "figures-"));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  cpSync(getAssetPath("dist", "figures"), directory, { recursive: true });
  const renderer = createRequire(path.join(directory, "index.js"))("./renderer.js");
  const svg = createSvg("AUC");
  expect(await renderer.renderPdf(svg)).toEqual(await convertSvgToPdf(svg));
  expect(await renderer.renderPng(svg)).toEqual(await convertSvgToPng(svg));
});

test("a document that is not a figure is rejected", async () => {
  await expect(convertSvgToPdf("<html></html>")).rejects.toThrow(/expected an <svg> root/);
});
