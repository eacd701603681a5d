declare module "fontkit" {
  /** PDFKit takes a parsed font wherever it takes a font file's bytes, which its own types do not say. */
  export function create(bytes: Buffer): Buffer;
}
