import * as z from "zod";
import { computeHash } from "../hash";
import { ModelReply } from "../providers/server";
import { splitThoughts } from "../providers/thoughts";
import { Log } from "./log";

const CallRecord = ModelReply.extend({
  key: z.string(),
  /** Milliseconds since 1970. */
  at: z.number(),
  stage: z.string(),
  model: z.string(),
  seed: z.int(),
  /** The images that the call depends on, besides those whose directory it is in. `forget` finds it by them. */
  imageHashes: z.array(z.string()).optional(),
  /** Only from a trained specialist that has experts: their weights. */
  experts: z.array(z.number()).optional(),
});
export type CallRecord = z.infer<typeof CallRecord>;

/** Names one reply. Two processes may store different replies under one key, and a read must show the one that it used. */
export const createReference = ({ key, text }: CallRecord) => `${key}:${computeHash(text).slice(0, 8)}`;

/** The stored calls about one image, of this process and of any other. */
export class Calls {
  private readonly log: Log;
  private readonly records = new Map<string, CallRecord>();
  /** Records that an earlier one with their key has superseded. */
  private readonly superseded: CallRecord[] = [];

  constructor(directory: string) {
    this.log = new Log(directory, "calls");
  }

  get(key: string): CallRecord | undefined {
    if (!this.records.has(key)) this.addRecords(this.log.readNewRecords(CallRecord));
    return this.records.get(key);
  }

  /** The record for a result of `createReference`. Some runs of format 1 have bare keys. */
  resolveReference(reference: string): CallRecord | undefined {
    const [key = "", textHash] = reference.split(":");
    const current = this.get(key);
    if (!current || textHash === undefined) return current;
    return [current, ...this.superseded].find((record) => record.key === key && createReference(record) === reference);
  }

  /**
   * A call's stored reply, and the key under which it belongs. A reply from a release without a thinking budget may have
   * spent its token limit on reasoning. Its run still shows it, and later runs make that call again under a derived key.
   */
  findReusable(callKey: string): { key: string; record?: CallRecord } {
    const record = this.get(callKey);
    const isCutByReasoning = record?.finish === "length" && splitThoughts(record).hasReasoning;
    if (!isCutByReasoning || record.thinkingTokens !== undefined) return { key: callKey, record };
    const key = computeHash([callKey, "thinking budget"]);
    return { key, record: this.get(key) };
  }

  /** Stores a call and gives the record that counts, which is another process's if that one came first. */
  put(record: CallRecord): CallRecord {
    const written = this.log.append(record);
    this.addRecords([...this.log.readNewRecords(CallRecord, written), record]);
    return this.records.get(record.key)!;
  }

  private addRecords(records: Iterable<CallRecord>): void {
    for (const record of records) {
      const other = this.records.get(record.key);
      const isEarlier = !other || record.at < other.at;
      if (isEarlier) this.records.set(record.key, record);
      if (other && other.text !== record.text) this.superseded.push(isEarlier ? other : record);
    }
  }
}
