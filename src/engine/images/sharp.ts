import type sharp from "sharp";

let loading: Promise<typeof sharp> | undefined;

/** sharp starts a large WebAssembly program and four threads, so it is loaded only to decode or to resize. */
export function loadSharp(): Promise<typeof sharp> {
  return (loading ??= import("sharp").then(({ default: loaded }) => {
    // sources.ts caches every image, and libvips would hold a second copy.
    loaded.cache(false);
    return loaded;
  }));
}
