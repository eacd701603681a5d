import { inspect } from "node:util";
import { Command, InvalidArgumentError, Option } from "commander";
import * as z from "zod";
import { formatError, RELEASE, UserError } from "../index";
import { runAsk, runDiagnose } from "./case";
import { runRenderCommand } from "./image";
import {
  addCommonOptions,
  addReportOptions,
  addViewOptions,
  type CommonFlags,
  createParser,
  createSamplesOption,
  createSeedOption,
  toNumber,
} from "./options";
import { runOptimize } from "./optimize";
import { addAskOptions, addTrainOptions } from "./question-options";
import { runMarks, runReport, runVersions } from "./results";
import { Session } from "./session";
import { runSlurmTask, submitStudy } from "./slurm";
import { addSlurmOptions, createServerCommandOption, createShardOption, type SlurmFlags } from "./slurm-options";
import { runStudy } from "./study";
import { printJson, printStderr } from "./terminal";
import { runTrain } from "./train";
import { runClear, runDoctor, runForget, runInit } from "./workspace";

const Changes = z.record(z.string().min(1), z.string().min(1));

function parseField(text: string, fields: Record<string, string> = {}): Record<string, string> {
  const [, name, value] = /^([A-Za-z]\w*)=(.*)$/s.exec(text) ?? [];
  if (!name) throw new InvalidArgumentError("Give NAME=TEXT.");
  return { ...fields, [name]: value! };
}

type Handler = (session: Session, ...inputs: never[]) => boolean | Promise<boolean>;

/** `handler` gets the arguments, then the flags, and returns whether all went well. */
function createAction(handler: Handler) {
  return async function (this: Command): Promise<void> {
    const flags = this.opts<CommonFlags>();
    const session = new Session(flags);
    try {
      const ok = await handler(session, ...([...(this.processedArgs as unknown[]), flags] as never[]));
      process.exitCode = ok ? 0 : 1;
    } catch (error) {
      if (!session.signal.aborted) printStderr(formatError(error));
      if (flags.verbose) printStderr(inspect(error));
      if (flags.json)
        printJson({ error: formatError(error), code: error instanceof UserError ? error.code : "internal" });
      process.exitCode = 1;
    }
    if (session.signal.aborted) process.exitCode = 130;
    await session.engine.dispose();
  };
}

const createForceOption = () => new Option("--force", "let --out replace files that Second Read did not write");

export function createProgram(): Command {
  const program = new Command("second-read")
    .description("Ask a local vision model about medical images, N times. A research tool, not a medical device.")
    .version(RELEASE);

  addViewOptions(program.command("diagnose <images...>"))
    .description(
      "read one case N times, be it an image, several views or a volume, and show the votes and every rationale",
    )
    .option("--task <name>", "a task in prompts/tasks", "pneumonia")
    .addOption(createSamplesOption())
    .addOption(createSeedOption())
    .option("--method <pipeline>", "a pipeline in prompts/pipelines (default: describe-then-diagnose)")
    .option(
      "--field <name=text>",
      "text for a prompt's variable, such as indication=cough; may be repeated",
      parseField,
    )
    .option("--describe <prompt>", "the first stage's prompt, by name")
    .option("--diagnose <prompt>", "the second stage's prompt, by name")
    .option("--diagnose-model <name>", "the second stage's model")
    .option("--compare", "add the dictated arm, on the same seeds")
    .option(
      "--against <changes>",
      "add an arm that differs as stated, such as describe=mine or model=gemma3:4b",
      createParser(
        Changes,
        (text) => Object.fromEntries(new URLSearchParams(text.replaceAll(",", "&"))),
        "KEY=NAME, where KEY is a stage, method, model or diagnoseModel",
      ),
    )
    .option("--brief", "leave the rationales out")
    .action(createAction(runDiagnose));

  const study = program
    .command("study <file>")
    .description("run a study file, or continue it, and print its results")
    .addOption(createSamplesOption())
    .option("--held-out", "score the held-out part; each scoring is counted in the report")
    .addOption(
      new Option(
        "--race",
        "evaluate the arms on growing sets of cases, and drop those that are clearly behind",
      ).conflicts(["shard", "slurm"]),
    )
    .option("--dry-run", "show the cases and the work left, and make no call")
    .option("--download", "fetch what is missing: a MedMNIST set, or a specialist's runtime and weights")
    .addOption(createShardOption())
    .option("--out <folder>", "also export the report there")
    .addOption(createForceOption())
    .action(
      createAction((session, file: string, flags: SlurmFlags) =>
        (flags.slurm ? submitStudy : runStudy)(session, file, flags),
      ),
    );
  addReportOptions(study);
  addSlurmOptions(study);

  const parseCount = createParser(z.int().min(1), toNumber, "a whole number from 1");
  program
    .command("optimize <study>")
    .description("search the tuning cases for a better prompt, and write it as a new file if its gain is confirmed")
    .option("--arm <name>", "the arm (default: the only one)")
    .option("--stage <id>", "the stage whose prompt is improved (default: the one that votes)")
    .requiredOption("--budget <calls>", "the most calls to make", parseCount)
    .option("--proposer-model <name>", "the model that proposes the edits (default: the stage's)")
    .option("--set <n>", "the set, from 1, in a study with several", parseCount)
    .addOption(createSamplesOption())
    .action(createAction(runOptimize));

  addAskOptions(program.command("ask <image> <question>"))
    .description("ask MedCoT about one image N times, and show the answers and every chain")
    .action(createAction(runAsk));

  addTrainOptions(program.command("train <questions-or-study>"))
    .description("train MedCoT's Diagnostic Specialist on a set of questions, or those that a study file needs")
    .action(createAction(runTrain));

  program
    .command("slurm-task <job>", { hidden: true })
    .addOption(createShardOption().makeOptionMandatory())
    .addOption(createServerCommandOption())
    .action(createAction(runSlurmTask));

  const report = program
    .command("report [study-or-run]")
    .description("export a stored run, by default the last study's: HTML, LaTeX, Markdown, figures and rows")
    .option("--out <folder>", "where to write", "report")
    .option("--held-out", "export the held-out part's run (default: the part that ran last)")
    .addOption(new Option("--tuning", "export the tuning part's run").conflicts("heldOut"))
    .addOption(createForceOption())
    .action(createAction(runReport));
  addReportOptions(report);

  program
    .command("versions [study-or-run]")
    .description("list every version of a study's arms, best first; or compare, annotate or restore one")
    .option("--compare <versions...>", 'compare two on the same cases, such as --compare "ours v1" "ours v2"')
    .option("--note <version-and-text...>", 'keep a note on a version, such as --note "ours v2" "shorter"')
    .option("--restore <version>", "make the arm that version again: its prompts, pipeline and models")
    .option("--force", "let --restore replace edits that were never run")
    .action(createAction(runVersions));

  program
    .command("marks [study-or-run]")
    .description("list a study's marked reads and pinned cases; or mark a read, or pin a case")
    .option("--case <id>", "the case, as the export names it")
    .option("--arm <name>", "the arm (default: the first)")
    .option("--read <n>", "the read, from 1", createParser(z.int().min(1), toNumber, "a whole number from 1"))
    .option("--set <mark>", 'the mark, such as "made-up finding"; an empty one removes it')
    .option("--pin", "pin the case")
    .option("--no-pin", "unpin it")
    .action(createAction(runMarks));

  addViewOptions(program.command("picture <image>"))
    .description("write the picture that the model would get")
    .requiredOption("--out <png>", "where to write")
    .addOption(createForceOption())
    .action(createAction(runRenderCommand));

  program
    .command("init")
    .description("copy the default prompts, tasks, pipelines and an example study here; no file is replaced")
    .action(createAction(runInit));

  program
    .command("doctor")
    .description("check the set-up, time some reads, and say what would speed them up")
    .option("--pull", "download the model first")
    .action(createAction(runDoctor));

  program
    .command("forget <image>")
    .description("remove from the store all that comes from one image, or from every image in a directory")
    .option("--yes", "do not ask first")
    .action(createAction(runForget));

  program
    .command("clear")
    .description("remove this folder's whole store; prompts, study files and reports stay")
    .option("--yes", "do not ask first")
    .action(createAction(runClear));

  program.commands.forEach(addCommonOptions);
  return program;
}
