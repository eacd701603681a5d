// The package's API, and all that the command line and the extension import. docs/library.md names the stable part.

export { type Case, listSources } from "./core/case";
export { DownloadsNeeded, formatError, getErrorMessage, UserError } from "./core/errors";
export * from "./core/files";
export { extractFindings, type Finding, type Polarity } from "./core/findings/extract";
export { type ArmFindings, FindingQuery, type StudyFindings } from "./core/findings/study";
export * from "./core/format";
export * from "./core/image";
export * from "./core/optimization";
export { ModelRef } from "./core/model";
export { getArmKey, PipelineFile, Stage } from "./core/pipeline";
export { hasEnded, type Read, type Step, type Vote } from "./core/read";
export type { StudyAnalysis, Version } from "./core/results";
export * from "./core/run";
export { Settings } from "./core/settings";
export * from "./core/specialist";
export * from "./core/study";
export * from "./core/summary";
export { QUESTION_TASK, Task } from "./core/task";
export { VqaSpec } from "./core/vqa";
export { getAssetPath, RELEASE } from "./engine/assets";
export { resolvePath } from "./engine/datasets/files";
export { groupBy } from "./engine/datasets/text";
export { createEngine, Engine } from "./engine/engine";
export { toAbsolutePath } from "./engine/files/paths";
export { applyEdits, type Problem } from "./engine/files/text";
export { hasForeignContent } from "./engine/images/output-file";
export { getBurnedInTextWarnings, getImageWarnings } from "./engine/images/warnings";
export { getOptimizedName } from "./engine/optimize/prompt-name";
export type { PromptUse } from "./engine/optimize/prompt-uses";
export type { OptimizeStudyOptions } from "./engine/optimize/study-optimizer";
export { getArmSpec, getDefaultMethod } from "./engine/pipeline/arm";
export { getChainFields, getReadFields } from "./engine/pipeline/read-fields";
export {
  checkPipelineFile,
  checkPromptFile,
  listMethods,
  listPipelines,
  listSuitablePrompts,
  listTasks,
  previewPrompt,
} from "./engine/prompts/file-support";
export { checkTask, type FileKind } from "./engine/prompts/library";
export { listVariables } from "./engine/prompts/prompt";
export { checkProposerPrompt, PROPOSER_VARIABLES } from "./engine/prompts/text-prompt";
export { isLoopback } from "./engine/providers/address";
export { type ExportOptions, OutputConflictError } from "./engine/report/output-directory";
export { warnOfBurnedInText } from "./engine/results/data-notes";
export type { RunResults } from "./engine/results/results";
export { checkStudyExport, exportStudy } from "./engine/results/study-export";
export type { VersionRef } from "./engine/results/versions";
export type { RunOptions } from "./engine/run/execute";
export { loadArm, type Plan } from "./engine/run/plan";
export type { Preview } from "./engine/run/preview";
export type { StudyOptions } from "./engine/run/study-file";
export { getStudySchema, isStudyFile } from "./engine/run/study-schema";
export { findDefaultSpecialist, getCaseTitle, getDefaultArms, type Study } from "./engine/run/study";
export type { TextCallOptions, TextReply } from "./engine/run/text-call";
export { isInShard, type Shard } from "./engine/run/work";
export type { EngineOptions } from "./engine/services";
export { SlurmJob } from "./engine/slurm/job";
export { runSbatch } from "./engine/slurm/sbatch";
export { createArrayScript, createReportScript, type Resources } from "./engine/slurm/script";
export { startTaskServer } from "./engine/slurm/task-server";
export type { ImageSet } from "./engine/store/images";
export { isComplete, requireNoFailedCalls, StoredRun } from "./engine/store/runs";
