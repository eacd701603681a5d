import { randomBytes } from "node:crypto";
import { appendFileSync, closeSync, openSync, readdirSync, readSync, statSync } from "node:fs";
import path from "node:path";
import type * as z from "zod";
import { getErrorMessage, UserError } from "../../core/errors";
import { ensurePrivateDirectory } from "./permissions";

const CHUNK_BYTES = 4 << 20;
/** Far above any record. What is longer is damage, and is passed over. */
const MAX_LINE_BYTES = 128 << 20;
const NEWLINE = 10;

export function createStoreError(cause: unknown): UserError {
  const remedy = "Free some disk space or check the folder's permissions, and run again. What was stored is kept.";
  return new UserError("store", `Cannot write to the store: ${getErrorMessage(cause)}.`, remedy, { cause });
}

/** What the store put in a directory, without the files that macOS and Windows add to those that a user looks into. */
export function listDirectory(directory: string): string[] {
  try {
    return readdirSync(directory)
      .filter((name) => !/^(\.|Thumbs\.db$|desktop\.ini$)/i.test(name))
      .sort();
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOENT") return [];
    throw error;
  }
}

/** The record on a line; undefined where a crash or a full disk has damaged it. */
export function parseRecord<T>(line: string, schema: z.ZodType<T>, options?: { jitless: boolean }): T | undefined {
  try {
    return schema.parse(JSON.parse(line), options);
  } catch {
    return undefined;
  }
}

const createWriterName = () => `${Date.now().toString(36)}-${randomBytes(4).toString("hex")}`;
let writer = createWriterName();

/** A line that has just been appended. */
interface Written {
  file: string;
  bytes: number;
}

/** Append-only JSON Lines in a directory, one file for each writing process, so that none needs a lock. */
export class Log {
  /** How far each file has been read. */
  private readonly offsets = new Map<string, number>();

  constructor(
    private readonly directory: string,
    private readonly name: string,
  ) {}

  append(record: unknown): Written {
    const [file, line] = [`${this.name}.${writer}.jsonl`, `${JSON.stringify(record)}\n`];
    try {
      appendFileSync(this.getPath(file), line, { mode: ensurePrivateDirectory(this.directory) });
      return { file, bytes: Buffer.byteLength(line) };
    } catch (cause) {
      // The file may now end in half a line, which would swallow the next record.
      writer = createWriterName();
      throw createStoreError(cause);
    }
  }

  /** Every call passes here, and `path.join` would normalise the same directory each time. */
  private getPath(file: string): string {
    return this.directory + path.sep + file;
  }

  private listFiles(): string[] {
    return listDirectory(this.directory).filter((file) => file.startsWith(`${this.name}.`) && file.endsWith(".jsonl"));
  }

  /** Whether some file is empty or ends inside a line, as after a power cut. */
  get isCut(): boolean {
    return this.listFiles().some((file) => {
      const { size } = statSync(this.getPath(file));
      return size === 0 || this.read(file, size - 1, 1)[0] !== NEWLINE;
    });
  }

  /** The whole lines, of every writer, that this object has not yet given. A `known` line may be left out. */
  *readNewLines(known?: Written): Generator<string> {
    for (const file of this.listFiles()) {
      const { size } = statSync(this.getPath(file));
      let offset = this.offsets.get(file) ?? 0;
      if (file === known?.file && size === offset + known.bytes) this.offsets.set(file, (offset = size));
      for (let byteCount = CHUNK_BYTES; offset < size;) {
        const bytes = this.read(file, offset, Math.min(byteCount, size - offset));
        const end = bytes.lastIndexOf(NEWLINE);
        if (end < 0 && byteCount >= size - offset) break;
        if (end < 0 && byteCount >= MAX_LINE_BYTES) this.offsets.set(file, (offset += byteCount));
        else if (end < 0) byteCount *= 2;
        else {
          this.offsets.set(file, (offset += end + 1));
          yield* bytes.toString("utf8", 0, end).split("\n");
        }
      }
    }
  }

  *readNewRecords<T>(schema: z.ZodType<T>, known?: Written): Generator<T> {
    for (const line of this.readNewLines(known)) {
      const record = parseRecord(line, schema);
      if (record !== undefined) yield record;
    }
  }

  private read(file: string, offset: number, length: number): Buffer {
    const descriptor = openSync(this.getPath(file), "r");
    try {
      const buffer = Buffer.allocUnsafe(length);
      return buffer.subarray(0, readSync(descriptor, buffer, 0, length, offset));
    } finally {
      closeSync(descriptor);
    }
  }
}
