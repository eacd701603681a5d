// `diagnose` and `ask`: a study of one image.

import {
  type Arm,
  type ArmSpec,
  type CaseRequest,
  compareReads,
  describeAnswerer,
  describeExperts,
  describeImageSet,
  describeNoise,
  DICTATED,
  findDefaultSpecialist,
  formatCount,
  formatPercent,
  formatPoints,
  getChainFields,
  getCtWindow,
  getDefaultMethod,
  getImageWarnings,
  getReadFields,
  getVoteName,
  listVisibleSteps,
  NOT_A_DEVICE,
  type Read,
  requestFiles,
  type RunRecord,
  splitOptions,
  type Study,
  summarizeReads,
  type Task,
  UNCONSTRAINED,
} from "../index";
import { type CommonFlags, getView, type ViewFlags } from "./options";
import type { Session } from "./session";
import { print, printJson, printStderr, printWarnings } from "./terminal";

interface CaseFlags extends CommonFlags, ViewFlags {
  seed: number;
  method?: string;
  brief?: boolean;
}

interface DiagnoseFlags extends CaseFlags {
  task: string;
  describe?: string;
  diagnose?: string;
  diagnoseModel?: string;
  field?: Record<string, string>;
  compare?: boolean;
  against?: Record<string, string>;
}

interface AskFlags extends CaseFlags, Pick<ArmSpec, "rationale" | "import"> {
  options?: string;
  specialist?: string | false;
}

const BAR_WIDTH = 32;

/** A model's text, indented and broken into lines. */
const wrapText = (text: string) =>
  (text.replace(/\s+/g, " ").match(/\S.{0,93}(?= |$)|\S+/gu) ?? []).map((line) => `      ${line}`);

function formatRead(task: Task, arm: Arm, read: Read): string[] {
  const { index, vote, status, note } = read;
  if (status === "pending") return [];
  const steps = listVisibleSteps(arm, read);
  const texts = steps.flatMap(({ title, text, choice, isCut, experts }) => [
    `${title ? `${title}: ` : ""}${choice ?? text}${isCut ? " [cut off]" : ""}`,
    ...(experts ? [`experts: ${describeExperts(experts)}`] : []),
  ]);
  const label = vote === null ? (status === "failed" ? "failed" : "no vote") : getVoteName(task, vote);
  return [`  ${String(index + 1).padStart(2)}. ${label}`, ...[...texts, note ? `[${note}]` : ""].flatMap(wrapText)];
}

function formatHistogram(task: Task, arm: Arm, reads: Read[]): string[] {
  const { candidates, counts, invalid, refused, failed, verdict, score, interval, softScore, target } = summarizeReads(
    task,
    reads,
  );
  const others = Object.entries({ "no vote": invalid - refused, refused, failed }).filter(([, count]) => count > 0);
  const rows = [...candidates.map((vote, index) => [getVoteName(task, vote), counts[index]!] as const), ...others];
  const width = Math.max(...rows.map(([name]) => name.length));
  const formatBar = (count: number) =>
    "█".repeat(Math.round((BAR_WIDTH * count) / reads.length)).padEnd(BAR_WIDTH, "·");
  const soft = softScore === null ? "" : `; soft ${formatPercent(softScore)}`;
  const isQuestion = task.kind === "question";
  return [
    `${isQuestion ? "Answer" : `${arm.name} (${[...new Set(arm.stages.map(({ model }) => model.name))].join(", ")})`}: ${verdict}`,
    ...rows.map(([name, count]) => `  ${name.padEnd(width)}  ${formatBar(count)}  ${count}`),
    ...(score === null
      ? []
      : [
          `  Share for ${getVoteName(task, target)}: ${formatPercent(score)} (95% interval ${interval!.map(formatPercent).join(" to ")})${soft}`,
        ]),
    ...(isQuestion ? [describeAnswerer(arm)] : []),
    ...(reads[0]?.slabs ? [`  ${reads[0].slabs.summary}`] : []),
    "",
  ];
}

function formatComparison({ task, arms }: RunRecord, reads: Read[][], armIndex: number): string[] {
  const { target } = summarizeReads(task, reads[0]!);
  const { shares, flipCount, pairCount, p } = compareReads(reads[0]!, reads[armIndex]!, target);
  if (!shares) return [];
  const change = `${formatPoints(shares.after - shares.before)} for ${getVoteName(task, target)}`;
  return [
    `${arms[armIndex]!.name} against ${arms[0]!.name}: ${change}; ${formatCount(flipCount, "vote")} of ${pairCount} flipped. ${describeNoise(p)}`,
    "",
  ];
}

function toArmJson(task: Task, arm: Arm, reads: Read[]) {
  const { score, interval, softScore, expectedGrade, candidates, counts, invalid, refused, failed } = summarizeReads(
    task,
    reads,
  );
  const getFields = task.kind === "question" ? getChainFields : getReadFields;
  return {
    name: arm.name,
    score,
    interval,
    softScore,
    ...(task.kind === "ordinal" && { expectedGrade }),
    invalid,
    refused,
    failed,
    counts: Object.fromEntries(candidates.map((vote, index) => [getVoteName(task, vote), counts[index]])),
    stages: arm.stages.map(({ stage, prompt, model }) => ({ stage, prompt, model })),
    reads: reads.map((read) => ({
      ...read,
      ...getFields(arm, read),
      vote: read.vote === null ? null : getVoteName(task, read.vote),
    })),
  };
}

/** `getJson` gives the command's own fields. */
async function runCase(
  session: Session,
  request: CaseRequest,
  flags: CaseFlags,
  getJson: (study: Study, record: RunRecord, reads: Read[][]) => object,
): Promise<boolean> {
  const { engine } = session;
  const study = await engine.createCaseStudy({
    ...request,
    view: getView(flags),
    seed: flags.seed,
    samples: flags.samples,
  });
  const { images } = await engine.images.get(study.cases[0]!.images, {
    ...study.view,
    ctWindow: getCtWindow(study.model),
  });
  const infos = images.map(({ info }) => info);
  if (infos.length > 1) printStderr(describeImageSet(infos));
  const imageWarnings = [...new Set(infos.flatMap((info) => getImageWarnings(info, engine.servers.namedUrls)))];
  printWarnings(imageWarnings);
  const plan = await session.planStudy(study);
  const hasFinished = await session.runPlan(plan);
  const { record } = plan.run;
  const { task, arms } = record;
  const { arms: reads } = await plan.run.readCase();
  if (flags.json)
    printJson({
      run: record.id,
      picture: infos[0],
      pictures: infos,
      warnings: [...imageWarnings, ...plan.warnings],
      ...getJson(study, record, reads),
    });
  else {
    const formatTexts = (arm: Arm, index: number) => [
      `${request.question ?? `${arm.name}:`}`,
      ...reads[index]!.flatMap((read) => formatRead(task, arm, read)),
      "",
    ];
    const lines = [
      ...(flags.brief ? [] : arms.flatMap(formatTexts)),
      ...arms.flatMap((arm, index) => formatHistogram(task, arm, reads[index]!)),
      ...arms.slice(1).flatMap((_, index) => formatComparison(record, reads, index + 1)),
    ];
    print([...lines, NOT_A_DEVICE].join("\n"));
  }
  return (
    hasFinished &&
    reads.every(
      (armReads) => armReads.every(({ status }) => status === "done") && summarizeReads(task, armReads).score !== null,
    )
  );
}

export function runDiagnose(session: Session, images: string[], flags: DiagnoseFlags): Promise<boolean> {
  const { method, describe, diagnose, diagnoseModel, compare, against } = flags;
  const arm = { method, describe, diagnose, diagnoseModel };
  const name =
    describe ??
    (method && method !== getDefaultMethod({ kind: "classification" }) ? method : Object.keys(UNCONSTRAINED)[0]!);
  const arms = {
    [name]: arm,
    ...(compare && { dictated: { ...arm, ...DICTATED.dictated } }),
    ...(against && { [Object.entries(against).flat().join(" ")]: against.method ? against : { ...arm, ...against } }),
  };
  return runCase(
    session,
    { ...requestFiles(images), fields: flags.field, task: flags.task, arms },
    flags,
    (_study, { task, arms }, reads) => ({
      task: task.name,
      arms: arms.map((each, index) => toArmJson(task, each, reads[index]!)),
    }),
  );
}

export function runAsk(session: Session, image: string, question: string, flags: AskFlags): Promise<boolean> {
  const { method, rationale } = flags;
  const request = { path: image, question, options: splitOptions(flags.options ?? "") };
  const specialist =
    (flags.specialist ?? (method ? undefined : findDefaultSpecialist(session.engine, request))) || undefined;
  const arms = { [method ?? "medcot"]: { method, rationale, import: flags.import, specialist } };
  return runCase(session, { ...request, arms }, flags, ({ cases }, { task, arms: [arm] }, reads) => {
    const { counts, invalid, failed, reads: chains } = toArmJson(task, arm!, reads[0]!);
    const answer = summarizeReads(task, reads[0]!).candidates[0] ?? null;
    return {
      question,
      options: cases[0]!.details!.options,
      answer,
      counts,
      unreadable: invalid,
      failed,
      specialist: arm!.specialist?.name ?? null,
      reads: chains,
    };
  });
}
