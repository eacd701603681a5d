import fc from "fast-check";
import { expect, test } from "vitest";
import { createImageFixture } from "../../unit/images/support";
import {
  DEFLATED,
  createDicomFile,
  EXPLICIT,
  createGreyImage,
  IMPLICIT,
  createNiftiFile,
} from "../../unit/images/writers";

fc.configureGlobal({ seed: 4, numRuns: 200 });
const { renderPixels } = createImageFixture();
const byte = fc.integer({ min: 0, max: 255 });

test("a VOI LUT maps every value to its entry, or to the nearest end", async () => {
  const values = fc.int16Array({ min: -20, max: 20, minLength: 1 });
  // The last entry makes the table as deep as its descriptor says.
  const entries = fc.uint16Array({ max: 4095 }).map((table) => Uint16Array.of(...table, 4095));
  const property = fc.asyncProperty(
    values,
    entries,
    fc.integer({ min: -15, max: 15 }),
    async (pixels, table, first) => {
      const VOILUTSequence = [{ LUTDescriptor: [table.length, first, 12], LUTData: table }];
      const { grey, info } = await renderPixels(
        createDicomFile({ ...createGreyImage(pixels.length, 1, pixels), VOILUTSequence }, IMPLICIT),
      );
      const getEntry = (value) => (value < first ? table[0] : (table[value - first] ?? table.at(-1)));
      const expected = [...pixels].map((value) => Math.round((getEntry(value) * 255) / 4095));
      if (info.skippedRule) expect(new Set(grey).size).toBeGreaterThan(new Set(expected).size);
      else expect(grey).toEqual(expected);
    },
  );
  await fc.assert(property, { numRuns: 50 });
});

const tags = {
  ...createGreyImage(2, 2, Uint16Array.of(1, 2, 3, 4)),
  VOILUTSequence: [{ LUTDescriptor: [2, 0, 16], LUTData: Uint16Array.of(0, 9) }],
};
const files = fc.constantFrom(
  ...[EXPLICIT, IMPLICIT, DEFLATED].map((syntax) => createDicomFile(tags, syntax)),
  createNiftiFile([2, 2, 2], new Int16Array(8)),
);

test("a file truncated at any offset is rejected", async () => {
  await fc.assert(
    fc.asyncProperty(files, fc.nat(), async (file, offset) => {
      const message = expect.stringMatching(/truncated|is empty|no image in it|known format/);
      await expect(renderPixels(file.subarray(0, offset % file.length))).rejects.toMatchObject({
        code: "badImage",
        message,
      });
    }),
  );
});

test("a file with a wrong byte gives an image or an ImageDecodeError, and never stops the worker", async () => {
  await fc.assert(
    fc.asyncProperty(files, fc.nat(), byte, async (file, position, value) => {
      const outcome = await renderPixels(Uint8Array.from(file).with(position % file.length, value)).then(
        ({ info }) => info.format,
        (error) => error.message,
      );
      expect(outcome).toMatch(/^(dicom|nifti)$|: (it|its|the file|the volume) |not supported/);
    }),
  );
});
