import { STORE_DIRECTORY } from "../store/store";

/** What to ask of Slurm. No value holds a control character. */
export interface Resources {
  partition?: string;
  /** A count, or a type and a count such as a100:2. */
  gpus: string;
  time?: string;
  mem?: string;
  /** Further options of sbatch, one word each. */
  sbatch: string[];
  reportSbatch: string[];
}

export interface Submission extends Resources {
  job: string;
  shards: number;
  workspace: string;
  /** The words that start Second Read on a node. */
  program: string[];
  taskFlags: string[];
  serverCommand?: string;
  out: string;
  force?: boolean;
  anonymize?: boolean;
  svgOnly?: boolean;
}

const PLAIN = /^[\w%+,./:=@-]+$/;
const FOR_GPU_NODES = /^(-[GC]|--(gres|gpu|[a-z]+-per-gpu|constraint|exclusive))/;

/** One word for bash, on one line, since sbatch looks for directives at the start of any line. */
export function quoteShellWord(text: string): string {
  if (PLAIN.test(text)) return text;
  const escapeBytes = (run: string) => Buffer.from(run).toString("hex").replace(/../g, "\\x$&");
  return `'${text.replaceAll("'", "'\\''").replace(/[\p{Cc}\p{Cf}]+/gu, (run) => `'$'${escapeBytes(run)}''`)}'`;
}

/** sbatch splits a directive at spaces, ends it at #, and takes quotes and backslashes out. */
const formatDirective = (option: string) =>
  `#SBATCH ${PLAIN.test(option) ? option : `"${option.replace(/["\\]/g, "\\$&")}"`}`;

function createScript(
  { job, workspace, partition }: Submission,
  log: string,
  options: unknown[],
  command: string,
): string {
  const directory = `${workspace}/${STORE_DIRECTORY}/jobs/${job}`;
  // Slurm expands % in the whole path. It cannot be given a backslash or a line break, so bash then opens the log.
  const bashLogs = /[\\\p{Cc}]/u.test(directory);
  const redirect = bashLogs
    ? ` >>${quoteShellWord(`${directory}/`)}${log.replace("%a", '"$SLURM_ARRAY_TASK_ID"')}.log 2>&1`
    : "";
  const all = [
    `--output=${bashLogs ? "/dev/null" : `${directory.replaceAll("%", "%%")}/${log}.log`}`,
    "--open-mode=append",
    "--requeue",
    partition && `--partition=${partition}`,
    ...options,
  ];
  const directives = all.filter((option) => typeof option === "string").map(formatDirective);
  return [
    "#!/bin/bash",
    ...directives,
    "set -eu",
    `cd ${quoteShellWord(workspace)}`,
    `exec ${command}${redirect}`,
    "",
  ].join("\n");
}

/**
 * Slurm's default is one core, and often 1 or 2 GB. Ollama with a 4B model needs these; a server such as vLLM, or a
 * model without a GPU, needs more. Slurm refuses two options for one resource, so the user's option replaces the default.
 */
function getDefaultResources({ gpus, mem, sbatch, serverCommand }: Submission): (string | false)[] {
  const hasOption = (pattern: RegExp) => sbatch.some((option) => pattern.test(option));
  const coreCount = gpus === "0" || serverCommand ? 8 : 4;
  return [
    !hasOption(/^(-c|--cpus-per-(task|gpu)|--exclusive)/) && `--cpus-per-task=${coreCount}`,
    !mem && !hasOption(/^--mem(-per-[cg]pu)?(=|$)/) && `--mem=${serverCommand ? "32G" : "16G"}`,
  ];
}

export function createArrayScript(submission: Submission): string {
  const { job, shards, gpus, time, mem, sbatch, program, taskFlags } = submission;
  const options = [
    "--job-name=second-read",
    `--array=1-${shards}`,
    "--nodes=1",
    gpus !== "0" && `--gres=gpu:${gpus}`,
    time && `--time=${time}`,
    mem && `--mem=${mem}`,
    ...getDefaultResources(submission),
    ...sbatch,
  ];
  const words = [...program, "slurm-task", job, ...taskFlags].map(quoteShellWord).join(" ");
  return createScript(submission, "task-%a", options, `${words} --shard "$SLURM_ARRAY_TASK_ID/${shards}"`);
}

/** The report needs no GPU, but does need the account and whatever else admits a job. */
export function createReportScript(submission: Submission): string {
  const { job, time, mem, sbatch, reportSbatch, program, out, force, anonymize, svgOnly } = submission;
  const options = [
    "--job-name=second-read-report",
    time && `--time=${time}`,
    mem && `--mem=${mem}`,
    ...sbatch.filter((option) => !FOR_GPU_NODES.test(option) && !/^(-a|--array)/.test(option)),
    ...reportSbatch,
  ];
  const flags = [force && "--force", anonymize && "--anonymize", svgOnly && "--svg-only"];
  const words = [...program, "report", job, `--out=${out}`, ...flags.filter((flag) => typeof flag === "string")];
  return createScript(submission, "report", options, words.map(quoteShellWord).join(" "));
}
