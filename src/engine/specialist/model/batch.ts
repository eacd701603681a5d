// Lays examples out as the graphs' inputs.
import { countElements, createZeros, type Floats } from "../safetensors";
import type { Feeds } from "./runtime";
import { getPositionBucket, type T5Config } from "./t5";

/** Added to a score, it leaves exactly nothing after the softmax. */
const MASKED = -1e30;

const toInt32Tensor = (values: ArrayLike<number>) => ({ dims: [values.length], data: Int32Array.from(values) });
const getMaxLength = (lists: number[][]) => Math.max(...lists.map(({ length }) => length));

function padSequences(lists: number[][]) {
  const length = getMaxLength(lists);
  return toInt32Tensor(lists.flatMap((ids) => [...ids, ...Array<number>(length - ids.length).fill(0)]));
}

/** For the last `queries` of `keys` positions. */
function computeBuckets(config: T5Config, stack: "encoder" | "decoder", queries: number, keys: number) {
  const byOffset = Int32Array.from({ length: 2 * keys }, (_, index) => getPositionBucket(config, stack, index - keys));
  const data = new Int32Array(queries * keys);
  for (let query = 0; query < queries; query++) {
    data.set(byOffset.subarray(queries - query, queries - query + keys), query * keys);
  }
  return { dims: [data.length], data };
}

/** Tensors of [rows, width] as one of [count, most rows, width], filled up with zeros. */
export function stackTensors(parts: Floats[]): Floats {
  const each = [Math.max(...parts.map(({ dims }) => dims[0]!)), parts[0]!.dims[1]!];
  const stacked = createZeros(parts.length, ...each);
  parts.forEach(({ data }, index) => stacked.data.set(data, index * countElements(each)));
  return stacked;
}

export const flattenBatch = ({ dims, data }: Floats): Floats => ({ dims: [dims[0]! * dims[1]!, dims[2]!], data });

export function createTextMask(texts: number[][]): Floats {
  const length = getMaxLength(texts);
  const mask = createZeros(texts.length, 1, length);
  texts.forEach((ids, index) => mask.data.fill(MASKED, index * length + ids.length, (index + 1) * length));
  return mask;
}

export function createEncoderFeeds(config: T5Config, texts: number[][]): Feeds {
  const length = getMaxLength(texts);
  return {
    tokens: padSequences(texts),
    textMask: createTextMask(texts),
    encoderBuckets: computeBuckets(config, "encoder", length, length),
  };
}

/** `written` follows `before` tokens whose keys and values are cached. */
export function createDecoderFeeds(config: T5Config, written: number[][], before = 0): Feeds {
  const queries = getMaxLength(written);
  const keys = before + queries;
  const causalMask = createZeros(written.length, 1, queries, keys);
  for (let row = 0; row < written.length * queries; row++) {
    causalMask.data.fill(MASKED, row * keys + before + (row % queries) + 1, (row + 1) * keys);
  }
  return {
    written: padSequences(written),
    causalMask,
    decoderBuckets: computeBuckets(config, "decoder", queries, keys),
  };
}

/** Teacher forcing. Only the `positions` that hold a real token are scored, against `labels`. */
export function createTargetFeeds(config: T5Config, targets: number[][]): Feeds {
  const length = getMaxLength(targets);
  const written = targets.map((ids) => [config.decoder_start_token_id, ...ids.slice(0, -1)]);
  const positions = targets.flatMap((ids, row) => ids.map((_, position) => row * length + position));
  return {
    ...createDecoderFeeds(config, written),
    positions: toInt32Tensor(positions),
    labels: toInt32Tensor(targets.flat()),
  };
}
