// Converts a standalone SVG document from src/figures. The converters are a separate bundle, loaded on first use.
import { createRequire } from "node:module";
import { getAssetPath } from "../assets";
import type * as FigureRenderer from "./figure-renderer";

function loadRenderer(): typeof FigureRenderer {
  const bundlePath = getAssetPath("dist", "figures", "renderer.js");
  return createRequire(bundlePath)(bundlePath) as typeof FigureRenderer;
}

/** A one-page vector PDF of the size of `svg`, with embedded fonts. The same `svg` gives the same bytes. */
export function convertSvgToPdf(svg: string): Promise<Uint8Array> {
  return loadRenderer().renderPdf(svg);
}

/** A PNG of `svg` at 300 dpi, of the same physical size as the PDF. */
export function convertSvgToPng(svg: string): Promise<Uint8Array> {
  return loadRenderer().renderPng(svg);
}
