import { createHash } from "node:crypto";

/** 128 bits, in hex, that name a JSON value. Key order counts, so callers pass arrays or literals. */
export function computeHash(value: unknown): string {
  return createHash("sha256").update(JSON.stringify(value)).digest("hex").slice(0, 32);
}
