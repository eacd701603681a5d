import * as z from "zod";
import { formatCount } from "./format";

/** Why and when a race stopped evaluating an arm. */
export const DroppedArm = z.object({
  /** The cases on which it was compared with the leader. */
  cases: z.int(),
  /** The name of the arm that led, and that arm's value of `metric` minus this one's. */
  leader: z.string(),
  metric: z.string(),
  deficit: z.number(),
});
export type DroppedArm = z.infer<typeof DroppedArm>;

/** A sentence for each dropped arm, and how to read their figures; empty if no arm was dropped. */
export function describeRace(arms: readonly { name: string; dropped?: DroppedArm }[]): string[] {
  const notes = arms.flatMap(({ name, dropped }) =>
    dropped
      ? `"${name}" was dropped after ${formatCount(dropped.cases, "case")}: its ${dropped.metric} was ` +
        `${dropped.deficit.toFixed(3)} below that of "${dropped.leader}".`
      : [],
  );
  const caveat =
    "The arms raced. A dropped arm's figures cover only its cases so far, and selection biases the others' upward.";
  return notes.length > 0 ? [caveat, ...notes] : [];
}

/** Tables and plots are copied out of a report one at a time, so each names a dropped arm as such. */
export function labelDroppedArms<T extends { arms: { name: string; dropped?: DroppedArm }[] }>(analysis: T): T {
  return {
    ...analysis,
    arms: analysis.arms.map((arm) => (arm.dropped ? { ...arm, name: `${arm.name} [dropped]` } : arm)),
  };
}
