import { getErrorMessage } from "../../../core/errors";
import { getAssetPath } from "../../assets";
import { checkPixels, createDamagedError, createTruncatedError, createUnsupportedError } from "../errors";
import { inflateData } from "./parse";
import { decodeRle } from "./rle";

/** How a frame's samples lie in its bytes. */
export interface PixelFormat {
  width: number;
  height: number;
  channels: number;
  bitsAllocated: number;
  bitsStored: number;
  highBit: number;
  signed: boolean;
  planar: boolean;
  photometric: string;
}

/** Little-endian samples, and their format where the codestream overrules the header. */
export interface DecodedFrame {
  bytes: Uint8Array;
  format: PixelFormat;
}

type Decoder = (frame: Buffer, format: PixelFormat) => DecodedFrame | Promise<DecodedFrame>;
type WasmCodec = "decodeJpeg" | "decodeJpegLs" | "decodeJpeg2000" | "decodeJpegXl";

const END_MARKER = Buffer.from([0xff, 0xd9]);
const JPEG_2000_START = Buffer.from([0xff, 0x4f, 0xff, 0x51]);

async function decodeWithWasm(codec: WasmCodec, frame: Buffer, format: PixelFormat): Promise<DecodedFrame> {
  const { Context, NativeCodecs, log } = await import("dcmjs-codecs");
  if (!NativeCodecs.isInitialized()) {
    log.disableAll(false);
    await NativeCodecs.initializeAsync({ webAssemblyModulePathOrUrl: getAssetPath("dist", "codecs", "dicom.wasm") });
  }
  const { width, height, channels, bitsAllocated, bitsStored } = format;
  const context = new Context({
    width,
    height,
    bitsAllocated,
    bitsStored,
    samplesPerPixel: channels,
    pixelRepresentation: Number(format.signed),
    planarConfiguration: 0,
    photometricInterpretation: channels === 1 ? "MONOCHROME2" : "RGB",
    encodedBuffer: frame,
  });
  try {
    const bytes = NativeCodecs[codec](context).getDecodedBuffer() ?? new Uint8Array();
    return { bytes, format };
  } catch (error) {
    // A decoder that throws frees nothing, so the next frame gets a fresh one.
    NativeCodecs.release();
    throw createDamagedError(`a compressed frame cannot be decoded: ${getErrorMessage(error)}`, error);
  }
}

/** The marker segments of a JPEG, JPEG-LS or JPEG 2000 codestream, up to the one that begins the coded data. */
function readSegments(frame: Buffer, start: number, lastMarker: number): { marker: number; body: Buffer }[] {
  const segments = [];
  for (let index = start + 2; index + 4 <= frame.length;) {
    const marker = frame[index + 1]!;
    if (frame[index] !== 0xff || marker === 0xff) {
      index++;
      continue;
    }
    const end = index + 2 + frame.readUInt16BE(index + 2);
    segments.push({ marker, body: frame.subarray(index + 4, end) });
    // The decoders fill in the missing part of a truncated frame without an error.
    if (marker === lastMarker && frame.includes(END_MARKER, end)) return segments;
    if (marker === lastMarker) break;
    index = end;
  }
  throw createTruncatedError("a compressed frame has no end marker");
}

/** The format of decoded samples, from the codestream's header (PS3.5 8.2). */
function createCodedFormat(
  format: PixelFormat,
  width: number,
  height: number,
  channels: number,
  bits: number,
): PixelFormat {
  checkPixels(width, height);
  if (width !== format.width || height !== format.height || channels !== format.channels) {
    throw createDamagedError("a compressed frame is not of the size that the header gives");
  }
  const bitsStored = Math.min(bits, format.bitsStored);
  const bitsAllocated = bits <= 8 ? 8 : bits <= 16 ? 16 : 32;
  return { ...format, bitsAllocated, bitsStored, highBit: bitsStored - 1, planar: false };
}

function readJpegHeader(frame: Buffer, format: PixelFormat) {
  const segments = readSegments(frame, 0, 0xda);
  const start = segments.find(({ marker }) => [0xc0, 0xc1, 0xc2, 0xc3, 0xc9, 0xca, 0xcb, 0xf7].includes(marker));
  if (!start) throw createDamagedError("a JPEG frame has no frame header");
  const { body } = start;
  const coded = createCodedFormat(format, body.readUInt16BE(3), body.readUInt16BE(1), body[5]!, body[0]!);
  return { segments, start, coded };
}

const decodeJpeg: Decoder = (frame, format) => {
  const { segments, start, coded } = readJpegHeader(frame, format);
  // Converters often leave the photometric interpretation as it was, so the colour space of a lossy stream takes precedence.
  if (format.channels === 3 && start.marker !== 0xc3) {
    const components = String.fromCharCode(start.body[6]!, start.body[9]!, start.body[12]!);
    const isJfif = segments.some(({ marker, body }) => marker === 0xe0 && body.toString("latin1", 0, 4) === "JFIF");
    if (components.toUpperCase() === "RGB") coded.photometric = "RGB";
    else if (isJfif && format.photometric === "RGB") coded.photometric = "YBR_FULL";
  }
  return decodeWithWasm("decodeJpeg", frame, coded);
};

const decodeJpegLs: Decoder = (frame, format) => {
  const { segments, coded } = readJpegHeader(frame, format);
  const scan = segments.at(-1)!.body;
  const isInterleaved = scan[2 + scan[0]! * 2] !== 0;
  return decodeWithWasm("decodeJpegLs", frame, { ...coded, planar: !isInterleaved });
};

const decodeJpeg2000: Decoder = (frame, format) => {
  const start = frame.indexOf(JPEG_2000_START);
  if (start < 0) throw createDamagedError("a frame holds no JPEG 2000 codestream");
  const segments = readSegments(frame, start, 0x90);
  const size = segments[0]!.body;
  const width = size.readUInt32BE(2) - size.readUInt32BE(10);
  const height = size.readUInt32BE(6) - size.readUInt32BE(14);
  const bits = (size[36]! & 0x7f) + 1;
  const coded = createCodedFormat({ ...format, bitsStored: bits }, width, height, size.readUInt16BE(34), bits);
  const hasColourTransform = segments.some(({ marker, body }) => marker === 0x52 && body[4] !== 0);
  if (format.channels === 3 && hasColourTransform) coded.photometric = "RGB";
  return decodeWithWasm("decodeJpeg2000", frame.subarray(start), coded);
};

const decodeJpegXl: Decoder = (frame, format) => {
  const photometric = format.channels === 3 ? "RGB" : format.photometric;
  return decodeWithWasm("decodeJpegXl", frame, { ...format, planar: false, photometric });
};

const decodeRleFrame: Decoder = (frame, format) => {
  const { width, height, channels, bitsAllocated } = format;
  const bytes = decodeRle(frame, width * height, channels, Math.ceil(bitsAllocated / 8));
  return { bytes, format: { ...format, planar: false, bitsAllocated: Math.max(bitsAllocated, 8) } };
};

/** By what follows 1.2.840.10008.1.2 in the transfer syntax's UID. */
const DECODERS: [Decoder, ...string[]][] = [
  [(bytes, format) => ({ bytes, format }), "1.98"],
  [(frame, format) => ({ bytes: inflateData(frame), format }), "8.1"],
  [decodeRleFrame, "5"],
  [decodeJpeg, "4.50", "4.51", "4.53", "4.55", "4.57", "4.70"],
  [decodeJpegLs, "4.80", "4.81"],
  [decodeJpeg2000, "4.90", "4.91", "4.92", "4.93", "4.201", "4.202", "4.203"],
  [decodeJpegXl, "4.110", "4.111", "4.112"],
];

export function getDecoder(transferSyntax: string): Decoder {
  const found = DECODERS.find(([, ...suffixes]) =>
    suffixes.some((end) => transferSyntax === `1.2.840.10008.1.2.${end}`),
  );
  if (found) return found[0];
  if (/^1\.2\.840\.10008\.1\.2\.4\.10\d/.test(transferSyntax))
    throw createUnsupportedError("DICOM video (MPEG or HEVC)");
  throw createUnsupportedError(`the transfer syntax ${transferSyntax.replace(/[^\d.]/g, "").slice(0, 64)}`);
}
