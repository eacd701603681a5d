import { writeFile } from "node:fs/promises";
import {
  buildGgufHeader,
  GGMLQuantizationType,
  GGUFValueType,
  type GGUFTypedMetadata,
  type MetadataValue,
} from "@huggingface/gguf";

export interface Tensor {
  name: string;
  /** Outermost dimension first, as in safetensors. */
  shape: number[];
  type: GGMLQuantizationType;
  data: Uint8Array;
}

export type Metadata = Record<string, { value: MetadataValue; type: GGUFValueType; subType?: GGUFValueType }>;

export const toUint = (value: number) => ({ value, type: GGUFValueType.UINT32 });
export const toFloat = (value: number) => ({ value, type: GGUFValueType.FLOAT32 });
export const toBool = (value: boolean) => ({ value, type: GGUFValueType.BOOL });
export const toText = (value: string) => ({ value, type: GGUFValueType.STRING });
export const toList = (subType: GGUFValueType, value: MetadataValue[]) => ({
  value,
  type: GGUFValueType.ARRAY,
  subType,
});

const ALIGNMENT = 32;
const BLOCK = 32;

/** The bits of the nearest half-precision number, for a value from 0 to 65504. */
export function toHalfBits(value: number): number {
  const exponent = Math.max(Math.floor(Math.log2(value)), -14);
  const scaled = value * 2 ** (10 - exponent);
  const nearest = scaled % 1 === 0.5 ? 2 * Math.round(scaled / 2) : Math.round(scaled);
  return ((exponent + 14) << 10) + nearest;
}

export function createFloat32Tensor(name: string, shape: number[], values: Float32Array): Tensor {
  return { name, shape, type: GGMLQuantizationType.F32, data: new Uint8Array(values.buffer) };
}

/** Q8_0 stores each 32 values as a half-precision scale and 32 signed bytes. */
export function createQ8Tensor(name: string, shape: number[], values: Float32Array): Tensor {
  const data = Buffer.alloc((values.length / BLOCK) * (2 + BLOCK));
  for (let start = 0, index = 0; start < values.length; start += BLOCK) {
    let largest = 0;
    for (let i = start; i < start + BLOCK; i++) largest = Math.max(largest, Math.abs(values[i]!));
    const scale = Math.fround(largest / 127);
    const inverse = scale && Math.fround(1 / scale);
    index = data.writeUInt16LE(toHalfBits(scale), index);
    for (let i = start; i < start + BLOCK; i++) {
      const steps = Math.fround(values[i]! * inverse);
      data[index++] = Math.trunc(steps + 0.5 * Math.sign(steps));
    }
  }
  return { name, shape, type: GGMLQuantizationType.Q8_0, data };
}

function encodeTensorInfo({ name, shape, type }: Tensor, offset: number): Buffer<ArrayBuffer> {
  const info = Buffer.alloc(8 + name.length + 4 + 8 * shape.length + 4 + 8);
  let index = info.writeBigUInt64LE(BigInt(name.length));
  index += info.write(name, index, "ascii");
  index = info.writeUInt32LE(shape.length, index);
  for (const size of shape.toReversed()) index = info.writeBigUInt64LE(BigInt(size), index);
  info.writeBigUInt64LE(BigInt(offset), info.writeUInt32LE(type, index));
  return info;
}

export async function writeGguf(file: string, metadata: Metadata, tensors: Tensor[]): Promise<void> {
  const infos: Buffer<ArrayBuffer>[] = [];
  const body: Uint8Array[] = [];
  let offset = 0;
  for (const tensor of tensors) {
    const padding = new Uint8Array(-tensor.data.length & (ALIGNMENT - 1));
    infos.push(encodeTensorInfo(tensor, offset));
    body.push(tensor.data, padding);
    offset += tensor.data.length + padding.length;
  }
  const table = new Blob(infos);
  const fields = {
    version: toUint(3),
    tensor_count: { value: BigInt(tensors.length), type: GGUFValueType.UINT64 },
    kv_count: { value: BigInt(Object.keys(metadata).length), type: GGUFValueType.UINT64 },
    ...metadata,
  } as GGUFTypedMetadata;
  const header = await buildGgufHeader(table, fields, {
    littleEndian: true,
    tensorInfoByteRange: [0, table.size],
    alignment: ALIGNMENT,
  });
  await writeFile(file, [new Uint8Array(await header.arrayBuffer()), ...body]);
}
