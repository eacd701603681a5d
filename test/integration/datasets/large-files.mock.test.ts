import { randomBytes } from "node:crypto";
import { open } from "node:fs/promises";
import path from "node:path";
import { gzipSync } from "node:zlib";
import { expect, test, vi } from "vitest";
import { readNpzImage } from "../../../src/engine/datasets/npz";
import { createDirectoryWith, load, encodeNpy, encodeNpz } from "../../unit/datasets/support";

vi.mock("node:fs/promises", { spy: true });

test("an array larger than the cache is inflated once in a pass that is slightly out of order", async () => {
  const count = 48;
  const side = 1024;
  const pixels = Buffer.alloc(count * side * side);
  for (let index = 0; index < count; index++)
    randomBytes(side * 128)
      .fill(index, 0, 1)
      .copy(pixels, index * side * side);
  const file = path.join(
    createDirectoryWith({ "set.npz": encodeNpz({ images: encodeNpy([count, side, side], pixels) }) }),
    "set.npz",
  );
  const readFirstPixel = async (index) => (await readNpzImage(file, "images", index)).data[0];
  open.mockClear();
  for (let index = 0; index < count; index++) expect(await readFirstPixel(index ^ 1)).toBe(index ^ 1);
  // A pass opens the file once for each of its seven megabytes.
  expect(open.mock.calls.length).toBeLessThan(13);
  expect([await readFirstPixel(0), await readFirstPixel(20), await readFirstPixel(47)]).toEqual([0, 20, 47]);
});

test("a table that exceeds the size limit when decompressed is rejected", async () => {
  const bytes = Buffer.concat(Array(257).fill(gzipSync(Buffer.alloc(2 ** 20))));
  await expect(load(createDirectoryWith({ "t.csv.gz": bytes }), { table: "t.csv.gz" })).rejects.toThrow(
    "256 MB when decompressed",
  );
});

test("a partial download with a directory for each row gives the files that exist, under their own names", async () => {
  const names = Array.from({ length: 400 }, (_, index) => `patient${index}/study1/view.jpg`);
  const present = names.filter((_, index) => index % 4 > 0);
  const rows = names.map((name, index) => `${index === 399 ? name.toUpperCase() : name},normal`);
  const dataset = await load(createDirectoryWith({ "t.csv": ["path,label", ...rows].join("\n") }, present), {
    table: "t.csv",
  });
  expect(dataset.cases.map(({ id }) => id)).toEqual(present);
  expect(dataset.skipped.map(({ reason }) => reason)).toEqual(Array(100).fill("image not found"));
});
