import { existsSync } from "node:fs";
import { createTwoFilesPatch } from "diff";
import {
  describeCandidateStatus,
  describeOptimizationProgress,
  formatCount,
  getCandidateName,
  getOptimizedName,
  isLoopback,
  type Optimization,
  type OptimizationRequest,
  type Study,
  UserError,
} from "../index";
import type { Session } from "./session";
import { loadStudies, type StudyFlags } from "./study";
import { print, printJson, printStderr, withBar } from "./terminal";

type OptimizeFlags = StudyFlags & OptimizationRequest & { set?: number };

function selectSet(studies: Study[], setNumber: number | undefined): Study {
  const study = setNumber === undefined && studies.length > 1 ? undefined : studies[(setNumber ?? 1) - 1];
  if (study) return study;
  throw new UserError(
    "badOption",
    `This study has ${formatCount(studies.length, "set")}, and the optimizer uses one.`,
    `Give ${studies.map(({ title }, index) => `--set ${index + 1} (${title})`).join(" or ")}.`,
  );
}

function formatCandidates({ candidates, metric }: Optimization): string[] {
  return candidates.map((candidate, index) => {
    const { value, caseCount } = candidate;
    const score = value === null ? "" : ` (${metric} ${value.toFixed(3)} on ${caseCount} selection cases)`;
    return `${getCandidateName(index)}${score}: ${describeCandidateStatus(candidate)}`;
  });
}

export async function runOptimize(session: Session, file: string, flags: OptimizeFlags): Promise<boolean> {
  const { engine, signal } = session;
  const study = selectSet(await loadStudies(session, file, flags), flags.set);
  for (const url of engine.servers.namedUrls) if (!isLoopback(url)) printStderr(`Images go to ${url}.`);
  const { arm, stage, budget, proposerModel } = flags;
  const optimize = () =>
    withBar((show) => {
      const onProgress = (state: Optimization) => show(state.charged, budget, describeOptimizationProgress(state));
      return engine.optimizePrompt(study, { arm, stage, budget, proposerModel, signal, onProgress });
    });
  const optimization = await session.withDownloads(optimize).finally(() => {
    if (signal.aborted) printStderr("Stopped. Finished calls are kept; the same command continues from here.");
  });

  const { result, candidates, bestIndex, promptName, calls, charged, metric } = optimization;
  const { isImproved, before, after, interval, stopReason, summary } = result!;
  const bestText = candidates[bestIndex]!.prompt;
  const newName = isImproved ? getOptimizedName(engine.library, promptName, bestText) : null;
  const newFile = newName && engine.library.getWorkspacePath("prompt", newName);
  if (newName && !existsSync(newFile!)) engine.library.createFile("prompt", newName, bestText);
  printStderr(`${formatCount(calls, "call")} made, of a budget of ${budget}.`);
  if (flags.json) {
    printJson({
      arm: optimization.arm,
      stage: optimization.stage,
      metric,
      before,
      after,
      interval,
      improved: isImproved,
      prompt: newFile,
      calls,
      charged,
      budget,
      selectionCases: result!.selectionCaseCount,
      confirmationCases: result!.confirmationCaseCount,
      stopReason,
      candidates,
    });
    return true;
  }
  print([...formatCandidates(optimization), "", summary].join("\n"));
  if (newName) {
    print(createTwoFilesPatch(`${promptName}.prompt`, `${newName}.prompt`, candidates[0]!.prompt, bestText));
    print(`Wrote ${newFile}. Name it in an arm to use it.`);
  }
  return true;
}
