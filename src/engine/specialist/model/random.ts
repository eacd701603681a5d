import { createCipheriv } from "node:crypto";
import { computeHash } from "../../hash";

/** Numbers in [0, 1) that depend only on `seed`: AES's key stream, which is the same everywhere. */
export function createRandom(...seed: unknown[]): () => number {
  const cipher = createCipheriv("aes-128-ctr", Buffer.from(computeHash(seed), "hex"), Buffer.alloc(16));
  let block = Buffer.alloc(0);
  let used = 0;
  return () => {
    if (used === block.length) {
      block = cipher.update(Buffer.alloc(4096));
      used = 0;
    }
    return block.readUInt32LE((used += 4) - 4) / 2 ** 32;
  };
}
