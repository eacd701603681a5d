import { createHmac, randomBytes } from "node:crypto";
import { writeFileSync } from "node:fs";
import os from "node:os";
import * as z from "zod";
import { type Case, listSources } from "../../core/case";
import { UserError } from "../../core/errors";
import type { ImageSource } from "../../core/image";
import { mapSourcePath } from "../files/paths";
import { computeHash } from "../hash";
import { Renderer } from "../images/renderer";
import { getFileFingerprint, type ImageCache } from "./images";
import { Log } from "./log";
import { ensurePrivateDirectory } from "./permissions";
import type { Store } from "./store";

export const IdentityRecord = z.object({
  /** A hash of the source and its file's size and times. */
  key: z.string(),
  /** Hashes of the file's path and of its directories, by which `forget` finds the record. */
  of: z.string(),
  directoryTags: z.array(z.string()),
  pixelHash: z.string(),
  contentHash: z.string().optional(),
  /** Absent for one. */
  frameCount: z.int().optional(),
  /** A salted hash of DICOM's Patient ID. */
  patientHash: z.string().optional(),
  hasBurnedInText: z.boolean().optional(),
});
const CachedIdentity = IdentityRecord.omit({ of: true, directoryTags: true });
export type Identity = Omit<z.infer<typeof CachedIdentity>, "key">;

export interface IdentifyOptions {
  signal?: AbortSignal;
  /** Called only while files that the cache lacks are being read. */
  onProgress?: (doneCount: number, totalCount: number) => void;
}

/** What anonymisers write in place of a Patient ID. It is the same for all patients, and so identifies none. */
const PLACEHOLDER_ID = /^(anon(ymous|ymi[sz]ed)?|unknown|none|n\/?a|removed|patient ?id|[\W0_x]*)$/i;
const MAX_WORKERS = 8;
/** A worker takes about as long to start as this many small files take to read. */
const FILES_PER_WORKER = 200;

/** Reads what identifies an image's content, and caches it for as long as the file is unchanged. */
export class Identities {
  constructor(
    private readonly store: Store,
    private readonly renderer: Renderer,
    private readonly images: ImageCache,
  ) {}

  /** The store's salt. On a store that cannot be written, one that lasts for this call. */
  getSalt(): string {
    const file = this.store.getPath("salt");
    const salt = randomBytes(16).toString("hex");
    this.store.check();
    try {
      this.store.open();
      writeFileSync(file, salt, { flag: "wx", mode: ensurePrivateDirectory(this.store.root) });
    } catch {
      // The file exists already, or the store is read-only.
    }
    return this.store.read(file)?.toString() ?? salt;
  }

  /** What identifies each case, from all its images. */
  async identifyCases(cases: readonly Case[], options?: IdentifyOptions) {
    const found = await this.identify(cases.flatMap(listSources), options);
    let start = 0;
    return cases.map((item) => {
      const own = found.slice(start, (start += listSources(item).length));
      return {
        pixelHash: own[0]?.pixelHash,
        otherPixelHashes: own.length > 1 ? own.slice(1).map((each) => each?.pixelHash) : undefined,
        contentHash: own.length > 1 ? own.map((each) => each?.contentHash).join() : own[0]?.contentHash,
        patientHash: own.find((each) => each?.patientHash)?.patientHash,
        hasBurnedInText: own.some((each) => each?.hasBurnedInText) || undefined,
        frameCounts: own.some((each) => each?.frameCount) ? own.map((each) => each?.frameCount ?? 1) : undefined,
      };
    });
  }

  /** The identity of each source; undefined for an image that cannot be read, which its run then reports. */
  async identify(sources: readonly ImageSource[], options: IdentifyOptions = {}): Promise<(Identity | undefined)[]> {
    const salt = this.getSalt();
    const keys = sources.map((source) =>
      computeHash([
        salt,
        "content",
        mapSourcePath(source, (file) => this.store.toStoredPath(file)),
        getFileFingerprint(source),
      ]),
    );
    // The cache is sharded by a key's first digit, so that one image does not load the records of 100,000.
    const openLog = (key: string) => new Log(this.store.getPath("identities"), key[0]!);
    const known = new Map<string, Identity>();
    for (const digit of new Set(keys.map((key) => key[0]!)))
      for (const record of openLog(digit).readNewRecords(CachedIdentity)) known.set(record.key, record);
    const missing = new Map(keys.flatMap((key, index) => (known.has(key) ? [] : [[key, sources[index]!] as const])));

    let doneCount = 0;
    const queue = missing.entries();
    const readQueue = async (renderer: Renderer) => {
      for (const [key, source] of queue) {
        options.signal?.throwIfAborted();
        const identity = await readIdentity(renderer, source, salt);
        options.onProgress?.(++doneCount, missing.size);
        if (!identity) continue;
        known.set(key, identity);
        try {
          openLog(key).append({ key, ...this.images.getTags(source), ...identity });
        } catch {
          // On a read-only store, the next command reads the file again.
        }
      }
    };
    const workerCount = Math.min(MAX_WORKERS, os.availableParallelism(), missing.size / FILES_PER_WORKER);
    const extraRenderers = Array.from({ length: workerCount - 1 }, () => new Renderer());
    try {
      await Promise.all([this.renderer, ...extraRenderers].map(readQueue));
    } finally {
      await Promise.all(extraRenderers.map((renderer) => renderer.dispose()));
    }
    return keys.map((key) => known.get(key));
  }
}

async function readIdentity(renderer: Renderer, source: ImageSource, salt: string): Promise<Identity | undefined> {
  try {
    const { pixelHash, contentHash, frameCount, patientId = "", hasBurnedInText } = await renderer.identify(source);
    const patientHash = PLACEHOLDER_ID.test(patientId)
      ? undefined
      : createHmac("sha256", salt).update(patientId).digest("hex").slice(0, 12);
    return {
      pixelHash: pixelHash.slice(0, 32),
      contentHash: contentHash.slice(0, 16),
      frameCount: frameCount > 1 ? frameCount : undefined,
      patientHash,
      hasBurnedInText,
    };
  } catch (error) {
    if (error instanceof UserError) return undefined;
    throw error;
  }
}
