import * as vscode from "vscode";
import {
  type Arm,
  describeView,
  type Engine,
  formatCount,
  getVoteName,
  groupBy,
  isComplete,
  type StoredRun,
  summarizeVotes,
} from "../index";
import { runWithNotification } from "./failures";
import type { Host } from "./host";

function describeRun(run: StoredRun): string {
  const { kind, task, arms, cases, split } = run.record;
  const results = kind === "image" ? run.listResults() : [];
  if (kind === "study")
    return `${formatCount(cases, task.kind === "question" ? "question" : "case")} × ${formatCount(arms.length, "arm")}${split === "all" ? "" : `, ${split}`}`;
  if (!results[0]) return "no reads";
  const summaries = results[0].arms.map((votes) => summarizeVotes(task, votes));
  const { target, candidates, verdict } = summaries[0]!;
  const shares = summaries.map(({ counts, valid }) => `${counts[candidates.indexOf(target)]}/${valid}`).join(" vs ");
  const label =
    task.kind === "question" ? `${results[0].fields.question} ${verdict}` : `${getVoteName(task, target)} ${shares}`;
  return isComplete(results[0]) ? label : `${label}, unfinished`;
}

export class RunItem extends vscode.TreeItem {
  constructor(
    readonly engine: Engine,
    readonly run: StoredRun,
  ) {
    const { arms, seed, view, createdAt, id } = run.record;
    super(describeRun(run));
    this.id = engine.workspaceDirectory + id;
    const date = new Date(createdAt).toLocaleString(vscode.env.language, { dateStyle: "medium", timeStyle: "short" });
    this.description = [describeView(view), seed > 0 && `seed ${seed}`, date].filter(Boolean).join(" · ");
    const describeArm = ({ name, samples, stages }: Arm) =>
      `${name}, N = ${samples}, seed ${seed}: ${stages.map(({ prompt, model }) => `${prompt} (${model.name})`).join(", ")}`;
    this.tooltip = arms.map(describeArm).join("\n");
    this.contextValue = "run";
    this.command = { command: "secondRead.openRun", title: "Open", arguments: [this] };
  }
}

const getSubjectKey = ({ record }: StoredRun) => `${record.path} ${record.title} ${record.task.name}`;

/** An image or a study, with its runs. */
export class SubjectItem extends vscode.TreeItem {
  readonly file: string;

  constructor(
    readonly engine: Engine,
    readonly runs: StoredRun[],
    isExpanded: boolean,
  ) {
    const { record } = runs[0]!;
    super(record.title, vscode.TreeItemCollapsibleState[isExpanded ? "Expanded" : "Collapsed"]);
    this.id = engine.workspaceDirectory + getSubjectKey(runs[0]!);
    this.description = record.task.name;
    this.tooltip = this.file = record.path;
    this.contextValue = record.kind;
    this.iconPath = new vscode.ThemeIcon(record.kind === "image" ? "file-media" : "graph");
  }
}

/** The side bar's list of earlier runs, read from the store. */
export function createHistoryProvider(host: Host): vscode.TreeDataProvider<SubjectItem | RunItem> {
  const listSubjects = (engine: Engine) => {
    let runs: StoredRun[] = [];
    void runWithNotification(
      host,
      () => engine,
      () => (runs = engine.listRuns()),
    );
    return [...groupBy(runs, getSubjectKey).values()].map(
      (subjectRuns, index) => new SubjectItem(engine, subjectRuns, index === 0),
    );
  };
  return {
    onDidChangeTreeData: host.runsChanged.event,
    getTreeItem: (item) => item,
    getChildren(parent) {
      if (parent) return parent instanceof SubjectItem ? parent.runs.map((run) => new RunItem(parent.engine, run)) : [];
      return host.workspaces.flatMap((directory) => listSubjects(host.getEngine(directory)));
    },
  };
}
