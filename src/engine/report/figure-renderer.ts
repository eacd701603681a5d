// The entry point of dist/figures/renderer.js. The fonts and resvg.wasm are in the same directory.
import { readFileSync } from "node:fs";
import path from "node:path";
import { buffer } from "node:stream/consumers";
import { initWasm, Resvg } from "@resvg/resvg-wasm";
import { create as parseFont } from "fontkit";
import PDFDocument from "pdfkit";
import drawSvg from "svg-to-pdfkit";

const CSS_PIXELS_PER_INCH = 96;
const POINTS_PER_PIXEL = 72 / CSS_PIXELS_PER_INCH;
const PNG_DPI = 300;
/** The length, type, data and CRC of a pHYs chunk with 11,811 pixels per metre (300 dpi) in both directions. */
const PHYS_CHUNK = Buffer.from("00000009" + "70485973" + "00002e2300002e2301" + "78a53f76", "hex");
/** A tEXt chunk, "Software: Second Read", by which an export without a manifest is recognized. */
const SOFTWARE_CHUNK = Buffer.from("0000001474455874536f667477617265005365636f6e642052656164543e4f70", "hex");
/** The length of the PNG signature and the IHDR chunk. */
const PNG_HEADER_LENGTH = 33;

/** Arimo has the metrics of Arial and Helvetica, which the plots are laid out for. */
const REGULAR_FONT = path.join(__dirname, "Arimo_400Regular.ttf");
const BOLD_FONT = path.join(__dirname, "Arimo_700Bold.ttf");

/** Decoding a font's layout tables takes longer than drawing a plot, so all documents share these. */
const PARSED_FONTS = { regular: parseFont(readFileSync(REGULAR_FONT)), bold: parseFont(readFileSync(BOLD_FONT)) };

let wasmInitialization: Promise<void> | undefined;

function parseSize(svg: string): { width: number; height: number } {
  const match = /^\s*<svg\s[^>]*\bviewBox="0 0 ([\d.]+) ([\d.]+)"/.exec(svg);
  if (!match) throw new Error('Invalid figure: expected an <svg> root element with viewBox="0 0 WIDTH HEIGHT".');
  return { width: Number(match[1]), height: Number(match[2]) };
}

export async function renderPdf(svg: string): Promise<Uint8Array> {
  const { width, height } = parseSize(svg);
  const size = [width * POINTS_PER_PIXEL, height * POINTS_PER_PIXEL];
  // The file identifier is a hash of `info`, so a constant date makes the output reproducible.
  const info = { Creator: "Second Read", CreationDate: new Date(0) };
  const document = new PDFDocument({ size, margin: 0, font: "", info });
  for (const [name, font] of Object.entries(PARSED_FONTS)) document.registerFont(name, font);
  // A comment after the header, with the same purpose as `SOFTWARE_CHUNK`. pdfkit has no public method for one.
  (document as unknown as { _write(line: string): void })._write("% Second Read");
  drawSvg(document, svg, 0, 0, { fontCallback: (_family, isBold) => (isBold ? "bold" : "regular") });
  document.end();
  return buffer(document);
}

export async function renderPng(svg: string): Promise<Uint8Array> {
  const { width } = parseSize(svg);
  await (wasmInitialization ??= initWasm(readFileSync(path.join(__dirname, "resvg.wasm"))));
  const renderer = new Resvg(svg, {
    background: "white",
    fitTo: { mode: "width", value: Math.round((width * PNG_DPI) / CSS_PIXELS_PER_INCH) },
    font: { fontBuffers: [readFileSync(REGULAR_FONT), readFileSync(BOLD_FONT)], sansSerifFamily: "Arimo" },
  });
  const image = renderer.render();
  const png = image.asPng();
  image.free();
  renderer.free();
  return Buffer.concat([
    png.subarray(0, PNG_HEADER_LENGTH),
    PHYS_CHUNK,
    SOFTWARE_CHUNK,
    png.subarray(PNG_HEADER_LENGTH),
  ]);
}
