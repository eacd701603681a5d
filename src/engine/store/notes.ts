import * as z from "zod";
import { Log } from "./log";
import type { Store } from "./store";

/** What the researcher adds to results. The latest entry about a thing counts, and an empty one removes it. */
export const Note = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("version"), version: z.string(), text: z.string() }),
  /** A prompt that the optimizer proposed for an arm. */
  z.object({ kind: z.literal("candidate"), arm: z.string(), version: z.string() }),
  z.object({ kind: z.literal("pin"), caseId: z.string(), pinned: z.boolean() }),
  /** A mark belongs to one text: that of an arm's version, with one seed, on one image. */
  z.object({
    kind: z.literal("mark"),
    version: z.string(),
    seed: z.int(),
    caseId: z.string(),
    picture: z.string(),
    read: z.int(),
    mark: z.string(),
  }),
]);
export type Note = z.infer<typeof Note>;
const Entry = z.object({ at: z.number(), note: Note });

function getTopic(note: Note): string {
  const { text, pinned, mark, ...about } = { text: "", pinned: false, mark: "", ...note };
  return JSON.stringify(about);
}

/** The notes on one subject, shared by all its runs. */
export class Notes {
  private readonly log: Log;
  private readonly latest = new Map<string, z.infer<typeof Entry>>();

  constructor(
    private readonly store: Store,
    subject: string,
  ) {
    this.log = new Log(store.getPath("notes"), subject);
  }

  add(note: Note): void {
    this.store.open();
    this.log.append({ at: Date.now(), note });
  }

  list<K extends Note["kind"]>(kind: K): Extract<Note, { kind: K }>[] {
    for (const entry of this.log.readNewRecords(Entry))
      if (entry.at >= (this.latest.get(getTopic(entry.note))?.at ?? 0)) this.latest.set(getTopic(entry.note), entry);
    const notes = [...this.latest.values()].map(({ note }) => note);
    return notes.filter((note): note is Extract<Note, { kind: K }> => note.kind === kind);
  }
}
