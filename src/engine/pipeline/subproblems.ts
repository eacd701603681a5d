import { formatCount } from "../../core/format";
import type { Stage } from "../../core/pipeline";
import { NO_VOTE } from "../../core/read";
import type { Task } from "../../core/task";
import { createNoVote, type Verdict } from "./verdict";

/** One call of a stage: the classes that it offers, and each one's index in the task (null for "all others"). */
export interface Subproblem {
  classes: readonly string[];
  classIndices: (number | null)[];
  /** Absent where the stage makes one call. */
  label?: string;
}

export function listSubproblems(forEach: Stage["forEach"], { classes, kind }: Task): Subproblem[] {
  if (!forEach) return [{ classes, classIndices: [...classes.keys()] }];
  // "no finding" is itself a finding of CheXpert's, and its opposite is not "no no finding".
  const negate = (name: string) => (/^no /i.test(name) ? `some ${name.slice(3)}` : `no ${name}`);
  if (kind === "multilabel")
    return classes.map((name, index) => ({ classes: [negate(name), name], classIndices: [null, index], label: name }));
  const pairs =
    forEach === "class"
      ? classes.map((name, index) => ({ classes: [`not ${name}`, name], classIndices: [null, index] }))
      : classes.flatMap((first, a) =>
          classes
            .slice(a + 1)
            .map((second, offset) => ({ classes: [first, second], classIndices: [a, a + 1 + offset] })),
        );
  return pairs.map((pair) => ({ ...pair, label: pair.classes.join(" / ") }));
}

/** The class with the most wins. Probabilities break a tie; without them a tie is no vote, never the lowest class. */
export function aggregateVerdicts(
  subproblems: readonly Subproblem[],
  verdicts: readonly Verdict[],
  classCount: number,
): Verdict {
  const unreadable = verdicts.find(({ vote }) => vote === null);
  if (unreadable) return unreadable;
  if (subproblems.length === 1) return verdicts[0]!;
  const wins = new Array<number>(classCount).fill(0);
  const masses = [...wins];
  subproblems.forEach(({ classIndices }, index) =>
    classIndices.forEach((classIndex, side) => {
      if (classIndex === null) return;
      if (verdicts[index]!.vote === side) wins[classIndex]!++;
      masses[classIndex]! += verdicts[index]!.soft?.[side] ?? NaN;
    }),
  );
  const total = masses.reduce((sum, mass) => sum + mass);
  const soft = total > 0 ? masses.map((mass) => mass / total) : null;
  const findLargest = (indices: number[], values: number[]) => {
    const largest = Math.max(...indices.map((index) => values[index]!));
    return indices.filter((index) => values[index] === largest);
  };
  const leaders = findLargest([...wins.keys()], wins);
  const winners = soft ? findLargest(leaders, soft) : leaders;
  if (winners.length > 1) return createNoVote("The verdicts tie between classes.");
  return { vote: winners[0]!, soft, note: verdicts.find(({ note }) => note)?.note ?? null };
}

/** One verdict for each finding. A finding without one leaves the others valid. */
export function aggregateFindings(_subproblems: readonly Subproblem[], verdicts: readonly Verdict[]): Verdict {
  const missing = verdicts.filter(({ vote }) => vote === null);
  if (missing.length === verdicts.length) return missing[0]!;
  return {
    vote: verdicts.map(({ vote }) => (vote as number | null) ?? NO_VOTE.invalid),
    soft: verdicts.some(({ soft }) => soft) ? verdicts.map(({ soft }) => soft?.[1] ?? NO_VOTE.invalid) : null,
    note: missing.length > 0 ? `No verdict on ${formatCount(missing.length, "finding")}. ${missing[0]!.note}` : null,
  };
}
