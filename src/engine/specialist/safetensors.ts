// The safetensors format: the header's length, the JSON header, then the tensor data.
import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import * as z from "zod";
import { getErrorMessage, UserError } from "../../core/errors";
import { replacePath } from "../files/replace";

export interface Floats {
  dims: readonly number[];
  data: Float32Array;
}

export type Tensors = Map<string, Floats>;

export const countElements = (dims: readonly number[]): number => dims.reduce((size, length) => size * length, 1);
export const createZeros = (...dims: number[]): Floats => ({ dims, data: new Float32Array(countElements(dims)) });
export const toBytes = (data: ArrayBufferView) => new Uint8Array(data.buffer, data.byteOffset, data.byteLength);

const Count = z.int().min(0);
const Entries = z.record(
  z.string(),
  z.object({ dtype: z.string(), shape: z.array(Count), data_offsets: z.tuple([Count, Count]) }),
);
const Header = z.looseObject({ __metadata__: z.record(z.string(), z.string()).default({}) });

/** The format's own limit. */
const MAX_HEADER_BYTES = 100_000_000;

/** A bfloat16 is the upper half of a float32. */
function widenBfloat16(buffer: ArrayBuffer): ArrayBuffer {
  const bits = new Uint32Array(new Uint16Array(buffer));
  for (let index = 0; index < bits.length; index++) bits[index]! <<= 16;
  return bits.buffer;
}

function readDescriptor(descriptor: number, predicate: (name: string) => boolean) {
  const { size } = fstatSync(descriptor);
  const read = (position: number, length: number) => {
    if (position + length > size)
      throw new Error(`it is truncated: it has ${size} bytes; expected at least ${position + length}`);
    const buffer = new ArrayBuffer(length);
    readSync(descriptor, new Uint8Array(buffer), 0, length, position);
    return buffer;
  };
  const length = Number(new DataView(read(0, 8)).getBigUint64(0, true));
  if (length > MAX_HEADER_BYTES) throw new Error("it is not a safetensors file");
  const { __metadata__: metadata, ...entries } = Header.parse(JSON.parse(Buffer.from(read(8, length)).toString()));
  const tensors: Tensors = new Map();
  for (const [name, { dtype, shape, data_offsets }] of Object.entries(Entries.parse(entries))) {
    // Integer tensors in a model's file are counters, not weights.
    if (!predicate(name) || dtype === "I64") continue;
    if (dtype !== "F32" && dtype !== "BF16")
      throw new Error(`tensor "${name}" has dtype ${dtype}; expected F32 or BF16`);
    const [start, end] = data_offsets;
    const expectedBytes = (dtype === "F32" ? 4 : 2) * countElements(shape);
    if (end - start !== expectedBytes)
      throw new Error(
        `tensor "${name}" has ${end - start} bytes; expected ${expectedBytes} for ${dtype} shape [${shape.join(", ")}]`,
      );
    const buffer = read(8 + length + start, expectedBytes);
    tensors.set(name, { dims: shape, data: new Float32Array(dtype === "F32" ? buffer : widenBfloat16(buffer)) });
  }
  return { metadata, tensors };
}

/** Runs `read`, and reports any failure as a UserError that names `file`. */
export function withFileError<T>(file: string, remedy: string, read: () => T): T {
  try {
    return read();
  } catch (cause) {
    if (cause instanceof UserError) throw cause;
    const issue = cause instanceof z.ZodError ? cause.issues[0] : undefined;
    const reason = issue ? `${issue.path.join(".")}: ${issue.message}` : getErrorMessage(cause);
    throw new UserError("badFile", `${file} cannot be used: ${reason}.`, remedy, { cause });
  }
}

export function readTensors(file: string, remedy: string, predicate: (name: string) => boolean = () => true) {
  return withFileError(file, remedy, () => {
    const descriptor = openSync(file, "r");
    try {
      return readDescriptor(descriptor, predicate);
    } finally {
      closeSync(descriptor);
    }
  });
}

/** Replaces `file` atomically, after the new content is flushed. */
export async function writeTensors(
  file: string,
  tensors: Tensors,
  metadata: Record<string, string> = {},
): Promise<void> {
  const entries: Record<string, unknown> = { __metadata__: metadata };
  let offset = 0;
  for (const [name, { dims, data }] of tensors) {
    entries[name] = { dtype: "F32", shape: dims, data_offsets: [offset, (offset += data.byteLength)] };
  }
  const header = Buffer.from(JSON.stringify(entries));
  const length = BigUint64Array.of(BigInt(header.length));
  const chunks = [length, header, ...[...tensors.values()].map(({ data }) => data)].map(toBytes);
  await replacePath(file, (temporaryPath) => writeFile(temporaryPath, chunks, { flush: true })).catch(
    (cause: unknown) => {
      const remedy = "Free disk space or check the directory's permissions, then start again. What was saved is kept.";
      throw new UserError("store", `${file} could not be written: ${getErrorMessage(cause)}.`, remedy, { cause });
    },
  );
}
