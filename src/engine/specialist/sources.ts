// Locates the pretrained weights of a training configuration, and hashes their content.
import { createHash } from "node:crypto";
import { createReadStream, existsSync } from "node:fs";
import { stat } from "node:fs/promises";
import { homedir } from "node:os";
import path from "node:path";
import { pipeline } from "node:stream/promises";
import { LRUCache } from "lru-cache";
import { UserError } from "../../core/errors";
import type { TrainingConfig } from "../../core/specialist";
import type { Checksum } from "../files/download";
import { computeHash } from "../hash";

export type Role = "textModel" | "imageModel";

const FILES: Record<Role, string[]> = {
  textModel: ["config.json", "tokenizer.json", "model.safetensors"],
  imageModel: ["config.json", "model.safetensors"],
};

/** The size and checksum of a model's files, by file name. */
export type FileInfo = Record<string, { bytes: number; checksum: Checksum }>;

const pinFile = (bytes: number, hex: string) => ({ bytes, checksum: { algorithm: "sha256" as const, hex } });

const T5_TOKENIZER = pinFile(2424064, "fe2ebbbbde2985be723e0ce18217853e4020c5e9d35bd07be2c27ab9d3ead57a");

const PINNED: Record<string, FileInfo> = {
  "google/flan-t5-small": {
    "config.json": pinFile(1401, "439aa0fecf5a5546a1def68b1fc45e538e2c94528ce805378daf091e2bf6e4de"),
    "tokenizer.json": T5_TOKENIZER,
    "model.safetensors": pinFile(307867048, "495fa51e204676f1a857a9fc13c4c89f3f5ba9f480b898cebca02add25e6d749"),
  },
  "google/flan-t5-base": {
    "config.json": pinFile(1404, "7c1853dbfa0e4aac093eb109a358b6ab25fe86b7c15185a91322f0ed26f0f940"),
    "tokenizer.json": T5_TOKENIZER,
    "model.safetensors": pinFile(990345061, "1dfb70afdcedceb9f9fae2f9b68e004ad934361fb35b9b2bd50b45ea90790fc8"),
  },
  "facebook/detr-resnet-50": {
    "config.json": pinFile(4592, "e7bcf3992363f27717a863f14b193140ad2e41d4338ee012730e58a92cae17e6"),
    "model.safetensors": pinFile(166587896, "830f5e2eeaada8c8c8281779dcc8ab12833972eb8514ed0a35be6c1d4420ad81"),
  },
};

export interface Source {
  name: string;
  directory: string;
  files: string[];
  /** Those of `files` that have yet to be downloaded. */
  missing: string[];
  pins?: FileInfo;
}

export function getCachePath(...parts: string[]): string {
  return path.resolve(process.env.SECOND_READ_CACHE_DIR || path.join(homedir(), ".cache", "second-read"), ...parts);
}

export function createDownloadNeededError(name: string): UserError {
  const remedy = "Train a specialist, and agree to the download.";
  return new UserError("downloadNeeded", `${name} has not been downloaded to this machine.`, remedy, { subject: name });
}

export function resolveSource(config: TrainingConfig, role: Role): Source {
  const name = config[role];
  const isLocal = path.isAbsolute(name);
  if (!isLocal && !/^\w[\w.-]*\/\w[\w.-]*$/.test(name)) {
    const remedy = 'Give a name such as "google/flan-t5-small", or the full path of a directory.';
    throw new UserError("badOption", `"${name}" is neither a model on Hugging Face nor a directory.`, remedy);
  }
  const directory = isLocal ? name : getCachePath("models", name);
  const files = FILES[role];
  const missing = files.filter((file) => !existsSync(path.join(directory, file)));
  if (isLocal && missing[0]) {
    const remedy = `The directory of ${role} must hold ${files.join(", ")}.`;
    throw new UserError("badFile", `There is no file ${path.join(directory, missing[0])}.`, remedy);
  }
  const pins = PINNED[name];
  if (pins && Object.keys(pins).length !== files.length) {
    throw new UserError(
      "badOption",
      `${name} cannot be the ${role}.`,
      "textModel is a Flan-T5, and imageModel a DETR.",
    );
  }
  return { name, directory, files, missing, pins };
}

export function requireSource(config: TrainingConfig, role: Role): Source {
  const source = resolveSource(config, role);
  if (source.missing.length > 0) throw createDownloadNeededError(source.name);
  return source;
}

/** Keyed by a file's path, size and timestamps. */
const digests = new LRUCache<string, string, string>({
  max: 64,
  async fetchMethod(_key, _stale, { context: file }) {
    const hash = createHash("sha256");
    await pipeline(createReadStream(file, { highWaterMark: 2 ** 22 }), hash);
    return hash.digest("hex");
  },
});

async function hashFile(file: string): Promise<string> {
  const { size, mtimeMs, ctimeMs } = await stat(file);
  return digests.forceFetch([file, size, mtimeMs, ctimeMs].join("\n"), { context: file });
}

export async function computeSourceId({ directory, files, pins }: Source): Promise<string> {
  return computeHash(
    await Promise.all(files.map(async (file) => pins?.[file]?.checksum.hex ?? hashFile(path.join(directory, file)))),
  );
}

/** Checks a pinned model's files against the checksums that `computeSourceId` assumes. */
export async function verifyChecksums({ directory, pins = {} }: Source): Promise<void> {
  for (const [name, { checksum }] of Object.entries(pins)) {
    const file = path.join(directory, name);
    if ((await hashFile(file)) === checksum.hex) continue;
    const remedy = "Delete it, and it will be downloaded again.";
    throw new UserError("badFile", `${file} is damaged: its SHA-256 is not the published one.`, remedy);
  }
}

/** Hashes of the weights' content, independent of their path, for cache keys. */
export async function getWeightsIds(config: TrainingConfig): Promise<{ text: string; image: string }> {
  const text = requireSource(config, "textModel");
  const image = requireSource(config, "imageModel");
  return { text: await computeSourceId(text), image: await computeSourceId(image) };
}
