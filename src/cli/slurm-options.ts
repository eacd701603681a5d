import { type Command, Option } from "commander";
import * as z from "zod";
import type { Resources } from "../index";
import { createParser, toFields, toNumber } from "./options";
import type { StudyFlags } from "./study";

export interface SlurmFlags extends StudyFlags, Resources {
  slurm: number;
  serverCommand?: string;
  printScript?: boolean;
}

const DEFAULT_SHARDS = 8;
/** Slurm's own limit on an array, unless a site raises it. */
const MAX_SHARDS = 1000;

const Shard = z.object({ index: z.int().min(1), count: z.int() }).refine(({ index, count }) => index <= count);

const createPatternParser = (pattern: RegExp, expected: string) =>
  createParser(z.string().regex(pattern), String, expected);

export const createShardOption = () =>
  new Option("--shard <i/k>", "run only every K-th case, from the I-th").argParser(
    createParser(Shard, toFields("/", "index", "count"), "I/K with I from 1 to K, such as 2/8"),
  );

export const createServerCommandOption = () =>
  new Option(
    "--server-command <command>",
    "starts vLLM, llama-server or SGLang on {port}, in place of Ollama",
  ).argParser(createPatternParser(/\{port\}/, "a command with {port} where the port goes"));

function createSbatchOption(flags: string, description: string): Option {
  const word = createPatternParser(
    /^(--[a-z][a-z-]*(=\P{Cc}*)?|-[A-Za-z][^\s\p{Cc}]*)$/u,
    "one option, such as --account=lab",
  );
  return new Option(flags, description).default([], "none").argParser((text, all: string[]) => [...all, word(text)]);
}

export function addSlurmOptions(study: Command): void {
  const slurm = new Option("--slurm [k]", "submit the study as an array of K tasks, each with its own model server")
    .preset(String(DEFAULT_SHARDS))
    .argParser(createParser(z.int().min(1).max(MAX_SHARDS), toNumber, `a number of tasks from 1 to ${MAX_SHARDS}`))
    .conflicts(["shard", "privateServer"]);
  const dependent = [
    new Option("--partition <name>", "where the tasks run").argParser(
      createPatternParser(/^\P{Cc}+$/u, "a name on one line"),
    ),
    new Option("--gpus <n>", "GPUs for each task: 0, 2 or a100:1")
      .default("1")
      .argParser(createPatternParser(/^([\w.-]+:)?\d+$/, "a count, or TYPE:COUNT")),
    new Option("--time <limit>", "each task's time limit").argParser(
      createPatternParser(/^(\d+-)?\d+(:\d+){0,2}$/, "minutes, H:MM:SS or D-H:MM:SS"),
    ),
    new Option("--mem <size>", "each task's memory: 16G, or 32G with --server-command").argParser(
      createPatternParser(/^\d+([KMGT]B?)?$/i, "a size such as 32G"),
    ),
    createSbatchOption(
      "--sbatch <option>",
      "a further option for sbatch, such as --sbatch=--account=lab; may be repeated",
    ),
    createSbatchOption("--report-sbatch <option>", "the same, for the report's job alone"),
    createServerCommandOption(),
    new Option("--print-script", "print the array's script, and submit nothing"),
  ];
  study.optionsGroup("On a Slurm cluster:");
  for (const option of [slurm, ...dependent]) study.addOption(option);
  study.optionsGroup("Options:");

  study.hook("preAction", () => {
    const omitUndefined = (name: string) => study.getOptionValueSource(name) === "cli";
    const stray = omitUndefined("slurm")
      ? undefined
      : dependent.find((option) => omitUndefined(option.attributeName()));
    if (stray) study.error(`error: ${stray.long} goes with --slurm.`);
    if (omitUndefined("slurm") && omitUndefined("host"))
      study.error("error: with --slurm each task starts its own server. Leave out --host, or use --shard.");
  });
}
