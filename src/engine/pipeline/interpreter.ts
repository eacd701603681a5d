import * as z from "zod";
import type { Case } from "../../core/case";
import { isSameName } from "../../core/files";
import {
  findGatherIndex,
  getChoices,
  getSchema,
  getStageId,
  isGathered,
  listReferences,
  type Stage,
  type StageInput,
} from "../../core/pipeline";
import type { Read, Step } from "../../core/read";
import type { Arm } from "../../core/run";
import { getVoteName } from "../../core/summary";
import type { Task } from "../../core/task";
import type { ModelReply } from "../providers/server";
import { describeReasoningLimit, readStepText, splitThoughts } from "../providers/thoughts";
import { TASK_TYPES, type TaskType, type Values } from "../tasks/task-types";
import { isRefusal, REFUSAL_NOTE } from "./refusal";
import { listSubproblems, type Subproblem } from "./subproblems";
import { createNoVote, parseVerdict, REPETITION_NOTE, type Verdict } from "./verdict";

export interface StageRequest {
  stage: Stage;
  /** The variables of the stage's prompt. */
  values: Values;
  /** Decides the seed. */
  readIndex: number;
  /** Receives the reply so far. */
  onText(text: string): void;
}

export interface StageReply extends ModelReply, Pick<Step, "experts"> {
  reference?: string;
  /** Stands in for a call that is not made. Every stage that could follow it runs, which gives an upper bound. */
  isPlaceholder?: boolean;
}

/** The interpreter knows nothing of servers, order, retries or the store. */
export type CallModel = (request: StageRequest) => Promise<StageReply>;

export interface PipelineJob {
  arm: Pick<Arm, "pipeline" | "gatherCount">;
  task: Task;
  item: Case;
  /** Is filled in as the stages run, so it keeps the finished steps if a call fails. */
  read: Read;
  /** Texts from a table, by variable, in place of any stage's. */
  imported?: Values;
  callModel: CallModel;
  /** Called when a step of `read` has changed. */
  onStep?: () => void;
}

/** The result of one call. */
interface Output {
  /** Empty if it was discarded. */
  text: string;
  verdict?: Verdict;
  /** What `when` compares: a choice, a class or answer, or parsed JSON. */
  value?: unknown;
  isPlaceholder?: boolean;
  /** Why the read cannot go on. */
  stop?: Pick<Read, "note" | "isRefusal">;
}

/** The outputs of one pass over the stages, by stage id and then by subproblem label. */
interface Scope {
  readIndex: number;
  label?: string;
  outputs: Map<string, Map<string | undefined, Output>>;
  stop?: Output["stop"];
}

/** `when` can test a stage with a verdict for this value: it gave text, but no verdict. */
export const UNREADABLE = "unreadable";
const WEIGHT_CLASSES = ["unfaithful", "faithful"];

/** Waits for every promise, even after one has rejected, so that nothing is still being written when a read ends. */
export async function awaitAll<T>(promises: Promise<T>[]): Promise<T[]> {
  if (promises.length > 1) await Promise.allSettled(promises);
  return Promise.all(promises);
}

const formatValue = (value: unknown) => (typeof value === "string" ? value : (JSON.stringify(value) ?? ""));

function getField(output: Output, reference: string): unknown {
  const path = reference.split(".").slice(1);
  return path.reduce((value, key) => (value as Record<string, unknown> | undefined)?.[key], output.value);
}

/** The text of a stage or of one JSON field, for the subproblem `label`; undefined if the stage did not run. */
function getText({ outputs }: Scope, reference: string, label?: string): string | undefined {
  const byLabel = outputs.get(getStageId(reference));
  const format = (output: Output) =>
    reference.includes(".") && !output.isPlaceholder ? formatValue(getField(output, reference)) : output.text;
  const own = byLabel?.get(label) ?? byLabel?.get(undefined);
  if (own || !byLabel?.size) return own && format(own);
  return [...byLabel].map(([name, output]) => `${name}: ${format(output)}`).join("\n");
}

function isConditionMet({ when }: Stage, { outputs }: Scope, label?: string): boolean {
  if (!when) return true;
  const byLabel = outputs.get(getStageId(when.stage));
  const candidates = byLabel?.has(label) ? [byLabel.get(label)!] : [...(byLabel?.values() ?? [])];
  return candidates.some(
    (output) => output.isPlaceholder || isSameName(formatValue(getField(output, when.stage)), String(when.equals)),
  );
}

const validators = new WeakMap<object, z.ZodType>();

function parseJson(text: string, schema: Record<string, unknown>): Pick<Output, "value" | "stop"> {
  if (!validators.has(schema)) validators.set(schema, z.fromJSONSchema(schema));
  try {
    return { value: validators.get(schema)!.parse(JSON.parse(text.replace(/^```(json)?|```$/g, ""))) };
  } catch (error) {
    const reason = error instanceof z.ZodError ? z.prettifyError(error).replace(/\s+/g, " ") : "it is not valid JSON";
    return { stop: { note: `The reply does not follow the schema: ${reason}.` } };
  }
}

class Interpreter {
  private readonly taskType: TaskType;
  private readonly notes = new Set<string>();
  private gathered: Scope[] = [];
  /** The latest verdict for each subproblem of the prediction stages. */
  private readonly verdicts = new Map<string | undefined, Verdict>();
  private prediction = createNoVote("No stage with a prediction ran.");

  constructor(private readonly job: PipelineJob) {
    this.taskType = TASK_TYPES[job.task.kind];
  }

  async run(): Promise<Read> {
    const { arm, read, imported = {} } = this.job;
    const { stages } = arm.pipeline;
    for (const [stage, text] of Object.entries(imported)) read.steps.push({ stage, label: "imported", text });
    const scope: Scope = { readIndex: read.index, outputs: new Map() };
    const gatherIndex = Math.max(0, findGatherIndex(stages));
    if (gatherIndex > 0) scope.stop = await this.gather(stages.slice(0, gatherIndex));
    await this.runStages(stages.slice(gatherIndex), scope);
    const { vote, soft, note } = scope.stop ? createNoVote(scope.stop.note!) : this.prediction;
    if (note) this.notes.add(note);
    return Object.assign(read, {
      status: "done",
      vote,
      soft,
      isRefusal: scope.stop?.isRefusal,
      note: [...this.notes].join(" ") || null,
    });
  }

  /** Runs `stages` N times. A pass that stops is left out, and the read stops only if all do. */
  private async gather(stages: Stage[]): Promise<Scope["stop"]> {
    const { arm, read } = this.job;
    const scopes = Array.from({ length: arm.gatherCount ?? 1 }, (_, readIndex): Scope => ({
      readIndex,
      label: `${readIndex + 1}`,
      outputs: new Map(),
    }));
    await awaitAll(scopes.map((scope) => this.runStages(stages, scope)));
    read.steps.sort((a, b) => Number.parseInt(a.label!) - Number.parseInt(b.label!));
    this.gathered = scopes.filter(({ stop }) => !stop);
    if (this.gathered.length < scopes.length)
      this.notes.add(`${scopes.length - this.gathered.length} of ${scopes.length} reads gave no text to gather.`);
    return this.gathered.length > 0 ? undefined : scopes[0]!.stop;
  }

  private async runStages(stages: Stage[], scope: Scope): Promise<void> {
    const { task } = this.job;
    for (const stage of stages) {
      if (scope.stop) return;
      if (stage.output === "weight" && this.prediction.vote === null) continue;
      const subproblems = listSubproblems(stage.forEach, task);
      const selected = subproblems.filter(({ label }) => isConditionMet(stage, scope, label));
      const outputs = await awaitAll(selected.map((subproblem) => this.runStage(stage, subproblem, scope)));
      scope.outputs.set(stage.id, new Map(outputs.map((output, index) => [selected[index]!.label, output])));
      scope.stop = outputs.find(({ stop }) => stop)?.stop;
      if (stage.output !== "prediction" || scope.label || scope.stop || outputs.length === 0) continue;
      for (const [label, { verdict }] of scope.outputs.get(stage.id)!) {
        const isRecovered = this.verdicts.get(label)?.vote === null && !verdict!.note;
        this.verdicts.set(
          label,
          isRecovered ? { ...verdict!, note: "The reply gave no verdict, so a second call read it." } : verdict!,
        );
      }
      const verdicts = subproblems.map(
        ({ label }) => this.verdicts.get(label) ?? createNoVote(`"${label}" was not asked.`),
      );
      this.prediction = this.taskType.aggregateVerdicts(subproblems, verdicts, task.classes.length);
    }
  }

  private getInput(input: StageInput, scope: Scope, label?: string): string {
    if (!isGathered(input))
      return (
        listReferences(input)
          .map((reference) => getText(scope, reference, label))
          .findLast((text) => text !== undefined) ?? ""
      );
    const texts = this.gathered.flatMap((each) => getText(each, input.all, label) || []);
    return texts.map((text, index) => `${index + 1}. ${text}`).join("\n\n");
  }

  private async runStage(stage: Stage, { classes, label }: Subproblem, scope: Scope): Promise<Output> {
    const { task, item, read, imported, callModel, onStep } = this.job;
    const inputs = Object.entries(stage.inputs).map(
      ([name, input]) => [name, imported?.[name] ?? this.getInput(input, scope, label)] as const,
    );
    const step: Step = {
      stage: stage.id,
      label: [scope.label, label].filter(Boolean).join(": ") || undefined,
      text: "",
    };
    read.steps.push(step);
    const choices = getChoices(stage);
    // There is nothing to judge, which counts as the first choice.
    if (choices && inputs[0]?.[1] === "") return { text: "", value: (step.choice = choices[0]) };
    const values = { ...this.taskType.getValues(task, item, classes), ...item.fields, ...Object.fromEntries(inputs) };
    const onText = (text: string) => {
      step.text = splitThoughts({ text }).answer;
      onStep?.();
    };
    let reply: StageReply;
    try {
      reply = await callModel({ stage, values, readIndex: scope.readIndex, onText });
    } catch (error) {
      read.steps.splice(read.steps.indexOf(step), 1);
      throw error;
    }
    Object.assign(step, readStepText(reply), { call: reply.reference });
    const reasoningNote = describeReasoningLimit(reply);
    if (reasoningNote) this.notes.add(reasoningNote);
    const output = reply.isPlaceholder
      ? { text: reply.text, isPlaceholder: true, verdict: { vote: 0, soft: null, note: null } }
      : this.parseReply(stage, reply, step, classes);
    onStep?.();
    return output;
  }

  private parseReply(stage: Stage, reply: StageReply, step: Step, classes: readonly string[]): Output {
    const { task, item, read } = this.job;
    const text = reply.finish === "repetition" ? "" : step.text;
    const schema = getSchema(stage);
    if (schema) return { text, ...parseJson(text, schema) };
    const refusal = { note: REFUSAL_NOTE, isRefusal: true };
    if (stage.output === "text") {
      if (text !== "" && !isRefusal(text)) return { text };
      step.isDiscarded = true;
      const stop = text
        ? refusal
        : { note: reply.finish === "repetition" ? REPETITION_NOTE : `The model gave no text for "${stage.id}".` };
      if (stage.allowEmpty) this.notes.add(stop.note);
      return { text: "", stop: stage.allowEmpty ? undefined : stop };
    }
    const choices = stage.output === "weight" ? WEIGHT_CLASSES : getChoices(stage);
    const verdict = choices ? parseVerdict(reply, choices) : this.taskType.parsePrediction(reply, item, classes);
    const value =
      verdict.vote === null
        ? text
          ? UNREADABLE
          : undefined
        : getVoteName({ ...task, classes: [...(choices ?? classes)] }, verdict.vote);
    if (!choices) return { text, value, verdict, stop: isRefusal(text) ? refusal : undefined };
    const missingNote = `"${stage.id}" gave no verdict. ${verdict.note}`;
    if (stage.output === "weight") {
      read.weight = verdict.soft?.[1] ?? (verdict.vote as number | null);
      return { text, value, stop: verdict.vote === null ? { note: missingNote } : undefined };
    }
    if (verdict.vote === null) this.notes.add(missingNote);
    else step.choice = value;
    return { text: step.choice ?? text, value };
  }
}

/** Makes one read. A run, an estimate and a training all come here, and differ only in `callModel`. */
export const runPipeline = (job: PipelineJob): Promise<Read> => new Interpreter(job).run();
