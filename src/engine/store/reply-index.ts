import { readdirSync, readFileSync } from "node:fs";
import path from "node:path";
import { type CallRecord, createReference } from "./calls";

const KEY_PREFIX = '{"key":"';
const KEY_LENGTH = 32;

function listCallFiles(directory: string): string[] {
  try {
    return readdirSync(directory).filter((name) => name.startsWith("calls.") && name.endsWith(".jsonl"));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOENT") return [];
    throw error;
  }
}

function parseCall(line: string): CallRecord | undefined {
  try {
    const record = JSON.parse(line) as CallRecord;
    return typeof record.text === "string" ? record : undefined;
  } catch {
    return undefined;
  }
}

/**
 * A snapshot of one image's stored calls, for reading a whole run. Unlike `Calls`, it parses only the lines that are
 * asked for, which in a store of many prompt versions are a small part.
 */
export class ReplyIndex {
  private readonly linesByKey = new Map<string, string[]>();

  constructor(directory: string) {
    for (const name of listCallFiles(directory))
      for (const line of readFileSync(directory + path.sep + name, "utf8").split("\n")) {
        if (!line.startsWith(KEY_PREFIX)) continue;
        const key = line.slice(KEY_PREFIX.length, KEY_PREFIX.length + KEY_LENGTH);
        const lines = this.linesByKey.get(key);
        if (lines) lines.push(line);
        else this.linesByKey.set(key, [line]);
      }
  }

  /** The reference's text hash is compared only where several processes stored its key. */
  resolveReference(reference: string): CallRecord | undefined {
    const lines = this.linesByKey.get(reference.slice(0, KEY_LENGTH)) ?? [];
    if (lines.length === 1) return parseCall(lines[0]!);
    return lines.map(parseCall).find((record) => record && createReference(record) === reference);
  }
}
