// Connects the optimizer to a study: each candidate is a run of one arm, and the proposer is a stored text call.

import { UserError } from "../../core/errors";
import type { Candidate, Optimization, OptimizationRequest } from "../../core/optimization";
import { getArmKey } from "../../core/pipeline";
import type { Read } from "../../core/read";
import { getArmImageHashes, getArmView, type RunEvent } from "../../core/run";
import { getVoteName } from "../../core/summary";
import { findInputSteps, joinSteps } from "../../core/description";
import { requireValue } from "../files/text";
import { computeHash } from "../hash";
import { checkProposerPrompt } from "../prompts/text-prompt";
import type { RunOptions } from "../run/execute";
import { countImages } from "../run/model-needs";
import type { Plan } from "../run/plan";
import type { Study } from "../run/study";
import type { TextCallOptions, TextReply } from "../run/text-call";
import type { Services } from "../services";
import { Notes } from "../store/notes";
import { createObjective, type Objective, type Scores } from "./objective";
import { describeOptimization, optimizePrompt } from "./optimize";
import { closeProposal, type ErrorExample, formatErrors, parseProposal, splitPromptFile } from "./proposal";
import { countMaxCalls, findCandidateError, findTargetArm, findTargetPrompt, isUnconstrained } from "./target";
import type { OptimizeProgress, Proposal, ProposalRequest } from "./types";

/** The part of `Engine` that the optimizer uses. */
interface OptimizerEngine extends Pick<Services, "library" | "store" | "servers"> {
  planStudy(study: Study): Promise<Plan>;
  runStudy(plan: Plan, options: RunOptions): AsyncIterable<RunEvent>;
  callPrompt(name: string, variables: Record<string, string>, options: TextCallOptions): Promise<TextReply>;
}

export interface OptimizeStudyOptions extends OptimizationRequest {
  signal?: AbortSignal;
  /** Called after each read and each proposal. */
  onProgress?: (optimization: Optimization) => void;
}

const PROPOSER_NAME = "propose";
const TASK_VERBS = {
  classification: "choose one class for",
  ordinal: "choose one grade for",
  multilabel: "say which findings are present in",
};
const UNCONSTRAINED_RULE = "Name no disease, class or diagnosis: the model must not be told what to look for.";

class StudyOptimizer {
  private readonly armName: string;
  private readonly objective: Objective;
  private readonly original;
  private readonly stageIndex: number;
  private readonly plansByPrompt = new Map<string, Plan>();
  /** For each candidate, the images whose descriptions its proposer, or that of an ancestor, read. */
  private readonly sourceImages = new Map<string, string[]>();
  private callCount = 0;
  private readonly recordedPrompts = new Set<string>();
  private progress: OptimizeProgress;

  constructor(
    private readonly engine: OptimizerEngine,
    private readonly originalPlan: Plan,
    private readonly options: OptimizeStudyOptions,
  ) {
    const { study, arms } = originalPlan;
    const { name, prompts, pipeline } = arms[0]!;
    this.armName = name;
    this.objective = createObjective(study.task, study.cases);
    this.original = findTargetPrompt(name, prompts, options.stage);
    // An arm replaces the prompts of all stages that share a key.
    this.stageIndex = pipeline.stages.findIndex((stage) => getArmKey(stage) === getArmKey(this.original.stage));
    const prompt = this.original.text;
    this.plansByPrompt.set(prompt, originalPlan);
    this.recordedPrompts.add(prompt);
    const candidate: Candidate = { prompt, parentIndex: null, status: "best", error: null, value: null, caseCount: 0 };
    this.progress = { phase: "search", calls: 0, candidates: [candidate], bestIndex: 0 };
  }

  async run(): Promise<Optimization> {
    const { original, objective, options } = this;
    const { study, arms } = this.originalPlan;
    const result = await optimizePrompt({
      prompt: original.text,
      cases: objective.cases,
      metric: objective.metric,
      budget: options.budget,
      seed: study.seed,
      signal: options.signal,
      estimateCost: (caseIndex, isFirst) => {
        const { slabCount } = countImages(
          study.cases[objective.studyIndices[caseIndex]!]!,
          getArmView(study, arms[0]!),
        );
        return slabCount * countMaxCalls(arms[0]!, study.task, isFirst ? 0 : this.stageIndex);
      },
      evaluate: async (prompts, caseIndices) => {
        const rows = [];
        for (const prompt of prompts) rows.push(await this.evaluatePrompt(prompt, caseIndices));
        return rows;
      },
      propose: (request) => this.proposePrompt(request),
      validate: (prompt) => findCandidateError(original, prompt, study.task),
      onProgress: (progress) => {
        this.progress = progress;
        this.reportProgress();
      },
    });
    const { isImproved, before, after, interval, stopReason, calls, candidates, bestIndex } = result;
    this.progress = { phase: "confirmation", calls, candidates, bestIndex };
    return {
      ...this.getState(),
      phase: "finished",
      result: {
        isImproved,
        before,
        after,
        interval,
        selectionCaseCount: result.selectionCases.length,
        confirmationCaseCount: result.confirmationCases.length,
        stopReason,
        summary: describeOptimization(result, objective.metricName),
      },
    };
  }

  private getState(): Optimization {
    const { phase, calls: charged, candidates, bestIndex } = this.progress;
    return {
      arm: this.armName,
      stage: this.original.stage.id,
      promptName: this.original.name,
      metric: this.objective.metricName,
      budget: this.options.budget,
      calls: this.callCount,
      // The search reports its charge after a batch, and the calls of the batch in progress are part of it.
      charged: Math.max(charged, this.callCount),
      phase,
      candidates,
      bestIndex,
      result: null,
    };
  }

  private reportProgress(): void {
    this.options.onProgress?.(this.getState());
  }

  /** Counts `prompt` among the arm's versions tried, also if no run of it ever shows a vote. */
  private recordCandidate(prompt: string, version: string): void {
    if (this.recordedPrompts.has(prompt)) return;
    this.recordedPrompts.add(prompt);
    new Notes(this.engine.store, this.originalPlan.run.record.subject).add({
      kind: "candidate",
      arm: this.armName,
      version,
    });
  }

  private async getPlan(prompt: string): Promise<Plan> {
    const known = this.plansByPrompt.get(prompt);
    if (known) return known;
    const { study } = this.originalPlan;
    const name = `${this.original.name}.candidate-${computeHash(prompt).slice(0, 6)}`;
    const plan = await this.engine.planStudy({
      ...study,
      arms: { [this.armName]: { ...study.arms[this.armName], [getArmKey(this.original.stage)]: name } },
      prompts: { ...study.prompts, [name]: prompt },
      candidate: { imageHashes: this.sourceImages.get(prompt)! },
    });
    this.plansByPrompt.set(prompt, plan);
    this.recordCandidate(prompt, plan.arms[0]!.version);
    return plan;
  }

  /**
   * A call that fails for a candidate, as when its text overflows the context, is that candidate's error. Any other
   * failure ends the optimization: the next candidate would repeat the call, outside the budget.
   */
  private assertFailureIsCandidates(plan: Plan, { steps, note }: Read): void {
    const sharedStages = plan.arms[0]!.pipeline.stages.slice(0, this.stageIndex);
    const hasSharedSteps = sharedStages.every(({ id }) => steps.some(({ stage }) => stage === id));
    if (plan === this.originalPlan || !hasSharedSteps)
      throw new UserError("callFailed", `A read failed: ${note}`, "Finished calls are kept. Start again to continue.");
  }

  private async evaluatePrompt(prompt: string, caseIndices: number[]): Promise<Scores[]> {
    const { objective, callCount } = this;
    const { signal } = this.options;
    const plan = await this.getPlan(prompt);
    const studyIndices = caseIndices.map((index) => objective.studyIndices[index]!);
    this.reportProgress();
    const failedReads = new Map<number, Read>();
    for await (const event of this.engine.runStudy(plan, { signal, caseIndices: studyIndices })) {
      if (event.type === "readFinished" && event.read.status === "failed") failedReads.set(event.caseIndex, event.read);
      if (event.type !== "progress" && event.type !== "finished") continue;
      this.callCount = callCount + event.progress.calls;
      this.reportProgress();
    }
    signal?.throwIfAborted();
    const results = new Map(plan.run.listResults().map((result) => [result.index, result]));
    // An image that cannot be read makes no call.
    for (const [index, read] of failedReads)
      if (results.get(index)!.imageHashes.length > 0) this.assertFailureIsCandidates(plan, read);
    return studyIndices.map((index) => objective.getScores(plan.run.record, results.get(index)!, 0));
  }

  private async describeError(plan: Plan, studyIndex: number): Promise<ErrorExample & { imageHashes: string[] }> {
    const { task, cases } = plan.study;
    const { stage } = this.original;
    const item = cases[studyIndex]!;
    const { result, arms } = await plan.run.readCase(studyIndex);
    const reads = arms[0]!;
    const read = reads.find(({ vote }) => vote === null || !this.objective.isCorrectVote(item, vote)) ?? reads[0]!;
    const inputs = [
      ...Object.entries(item.fields),
      ...Object.keys(stage.inputs).map((name) => [name, joinSteps(findInputSteps(read, stage, name))] as const),
    ].flatMap(([name, text]) => (text ? `${name}: ${text}` : []));
    return {
      input: inputs.length > 0 ? inputs.join("; ") : undefined,
      output: joinSteps(read.steps.filter((step) => step.stage === stage.id)) ?? "(nothing)",
      predicted: read.vote === null ? `none. ${read.note}` : getVoteName(task, read.vote),
      expected: this.objective.formatTarget(item),
      imageHashes: [...getArmImageHashes(result!, 0), ...(result!.arms[0]!.exampleHashes ?? [])],
    };
  }

  private async proposePrompt({ prompt, errors, seed }: ProposalRequest<Scores>): Promise<Proposal> {
    const { engine, original, options } = this;
    const plan = await this.getPlan(prompt);
    const { task } = plan.study;
    const examples = [];
    for (const { caseIndex } of errors)
      examples.push(await this.describeError(plan, this.objective.studyIndices[caseIndex]!));
    const imageHashes = [
      ...new Set([...(this.sourceImages.get(prompt) ?? []), ...examples.flatMap((each) => each.imageHashes)]),
    ];
    const variables = {
      task:
        task.kind === "question"
          ? "The task is to answer questions about medical images."
          : `The task is to ${TASK_VERBS[task.kind]} a ${task.image}: ${task.classes.join(", ")}.`,
      prompt: splitPromptFile(prompt).text,
      errors: formatErrors(examples),
      constraint: isUnconstrained(original, task) ? UNCONSTRAINED_RULE : "",
    };
    const stageModel = plan.arms[0]!.stages.find(({ stage }) => stage === original.stage.id)!.model.name;
    const reply = await engine.callPrompt(PROPOSER_NAME, variables, {
      kind: "optimizer",
      model: options.proposerModel ?? stageModel,
      seed,
      imageHashes,
      signal: options.signal,
    });
    if (!reply.isReused) this.callCount++;
    // Small models often end their turn without the closing tag. A reply that was cut off must have its own.
    const proposal = parseProposal(reply.isCut ? reply.text : closeProposal(reply.text), prompt);
    if (!this.sourceImages.has(proposal.prompt)) this.sourceImages.set(proposal.prompt, imageHashes);
    if (proposal.error ?? findCandidateError(original, proposal.prompt, task))
      this.recordCandidate(proposal.prompt, computeHash(proposal.prompt));
    return proposal;
  }
}

function loadProposer({ library }: OptimizerEngine) {
  const { name, file, text } = library.readFile("optimizer", PROPOSER_NAME);
  return requireValue(checkProposerPrompt(name, text), file);
}

export async function optimizeStudy(
  engine: OptimizerEngine,
  study: Study,
  options: OptimizeStudyOptions,
): Promise<Optimization> {
  const armName = findTargetArm(study, options);
  const proposer = loadProposer(engine);
  const proposerModel = options.proposerModel ?? proposer.model;
  const arms = { [armName]: study.arms[armName]! };
  const plan = await engine.planStudy({
    ...study,
    arms,
    isRace: undefined,
    heldOut: undefined,
    candidate: { imageHashes: [] },
  });
  // A missing model is reported now, and not after the first cases have been read.
  if (proposerModel !== undefined) await engine.servers.find([proposerModel]);
  return new StudyOptimizer(engine, plan, { ...options, proposerModel }).run();
}
