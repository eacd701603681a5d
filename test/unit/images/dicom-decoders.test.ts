import fc from "fast-check";
import { expect, test } from "vitest";
import { expandSegments } from "../../../src/engine/images/dicom/luts";
import { decodeRle } from "../../../src/engine/images/dicom/rle";
import { ImageDecodeError } from "../../../src/engine/images/errors";
import { toBuffer } from "./writers";

fc.configureGlobal({ seed: 4, numRuns: 200 });
const byte = fc.integer({ min: 0, max: 255 });

function createRleFrame(segments: number[][]): Buffer {
  const header = new Uint32Array(16);
  header[0] = segments.length;
  segments.forEach((_, i) => (header[i + 1] = 64 + segments.slice(0, i).flat().length));
  return Buffer.concat([toBuffer(header), Uint8Array.from(segments.flat())]);
}

function expectLengthOrDecodeError(decode: () => ArrayLike<number>, length: number): void {
  let result;
  try {
    result = decode();
  } catch (error) {
    expect(error).toBeInstanceOf(ImageDecodeError);
    return;
  }
  expect(result).toHaveLength(length);
}

test("RLE decodes any mix of literals, runs and no-ops, high byte first", () => {
  const packet = fc.oneof(
    fc.array(byte, { minLength: 1, maxLength: 128 }).map((plain) => ({ plain, coded: [plain.length - 1, ...plain] })),
    fc
      .tuple(byte, fc.integer({ min: 2, max: 128 }))
      .map(([value, count]) => ({ plain: Array(count).fill(value), coded: [128, 257 - count, value] })),
  );
  fc.assert(
    fc.property(fc.array(packet, { minLength: 1 }), (packets) => {
      const high = packets.flatMap(({ plain }) => plain);
      const low = packets.toReversed().flatMap(({ plain }) => plain);
      const frame = createRleFrame([packets, packets.toReversed()].map((list) => list.flatMap(({ coded }) => coded)));
      expect([...decodeRle(frame, high.length, 1, 2)]).toEqual(high.flatMap((value, i) => [low[i], value]));
      expect(() => decodeRle(frame.subarray(0, -1), high.length, 1, 2)).toThrow("truncated");
    }),
  );
});

test("any RLE segment gives a whole frame or an ImageDecodeError", () => {
  fc.assert(
    fc.property(fc.array(byte), (data) =>
      expectLengthOrDecodeError(() => decodeRle(createRleFrame([data]), 40, 1, 1), 40),
    ),
  );
});

test("any segmented palette gives a whole table or an ImageDecodeError", () => {
  const words = fc.uint16Array({ max: 4, maxLength: 40, size: "max" });
  fc.assert(
    fc.property(words, (data) =>
      expectLengthOrDecodeError(() => expandSegments(Uint16Array.of(0, 1, 9, ...data), 6), 6),
    ),
  );
});
