import os from "node:os";
import { parseArgs } from "node:util";
import { RELEASE } from "../../src/engine/assets";

export function computeQuantile(values: number[], share: number): number {
  const sorted = values.toSorted((a, b) => a - b);
  const position = share * (sorted.length - 1);
  const [low, high] = [sorted[Math.floor(position)], sorted[Math.ceil(position)]];
  return low + (high - low) * (position % 1);
}

export const computeMedian = (values: number[]) => computeQuantile(values, 0.5);

/** The median, with the range where there are repeats. */
export function formatSpread(values: number[], digits = 0): string {
  const [low, middle, high] = [0, 0.5, 1].map((share) => computeQuantile(values, share).toFixed(digits));
  return values.length > 1 ? `${middle} (${low} to ${high}, n = ${values.length})` : middle;
}

export const formatGoal = (holds: boolean) => (holds ? "met" : "**missed**");

export function printTable(rows: Record<string, unknown>[]): void {
  if (rows.length === 0) return;
  const titles = Object.keys(rows[0]);
  const lines = [titles, titles.map(() => "---"), ...rows.map((row) => titles.map((title) => row[title] ?? ""))];
  console.log(`\n${lines.map((cells) => `| ${cells.join(" | ")} |`).join("\n")}\n`);
}

export function printMachine(...more: string[]): void {
  const memory = `${(os.totalmem() / 2 ** 30).toFixed(0)} GiB`;
  const machine = `${os.cpus()[0]?.model}, ${os.availableParallelism()} cores, ${memory}, ${os.type()} ${os.arch()}`;
  const versions = [`Second Read ${RELEASE}`, `Node ${process.versions.node}`, ...more].join(", ");
  console.log(`${machine}; load ${os.loadavg()[0].toFixed(1)} at the start. ${versions}.\n`);
}

/** Reads `--only JOB[,JOB]`, and a flag with a whole number for each of `sizes`. */
export function readFlags(args: string[], jobs: string[], sizes: Record<string, number>) {
  const options = Object.fromEntries(["only", ...Object.keys(sizes)].map((name) => [name, { type: "string" }]));
  const { only, ...numbers } = parseArgs({ args, options }).values;
  const chosen = only?.split(",") ?? jobs;
  if (chosen.some((job) => !jobs.includes(job))) throw new Error(`--only takes ${jobs.join(", ")}.`);
  const bad = Object.keys(numbers).find((name) => !/^[1-9]\d*$/.test(numbers[name]));
  if (bad) throw new Error(`--${bad} takes a whole number from 1.`);
  const given = Object.entries(numbers).map(([name, text]) => [name, Number(text)]);
  return { jobs: jobs.filter((job) => chosen.includes(job)), sizes: { ...sizes, ...Object.fromEntries(given) } };
}
