import { randomBytes } from "node:crypto";
import { existsSync, linkSync, readFileSync, rmSync } from "node:fs";
import * as z from "zod";
import { UserError } from "../../core/errors";
import { RELEASE } from "../assets";
import { Library } from "../prompts/library";
import { EXAMPLE_PROMPT } from "../run/examples";
import { loadArm, type Plan, planStudy } from "../run/plan";
import { createUntrainedError, getSpecialistName, type Study } from "../run/study";
import type { Services } from "../services";
import { createStoreError } from "../store/log";
import { findRun, type StoredRun } from "../store/runs";
import type { Store } from "../store/store";

/**
 * A study as it was when it went into a cluster's queue: its cases, tasks, pipelines and prompts. Array tasks may start
 * days apart, and read only this, so that edits in between cannot split one run in two.
 */
export class SlurmJob {
  private constructor(
    private readonly store: Store,
    readonly id: string,
  ) {}

  /** Checks every prompt before it writes anything. */
  static create(services: Services, studies: Study[]): { job: SlurmJob; warnings: string[] } {
    const { store, specialists } = services;
    const arms = studies.flatMap(({ arms, task }) => Object.values(arms).map((spec) => loadArm(services, spec, task)));
    const trainedNames = specialists.listNamed().map(({ name }) => name);
    for (const study of studies)
      for (const [name, { train }] of Object.entries(study.arms))
        if (train && !trainedNames.includes(getSpecialistName(study, name))) throw createUntrainedError(study.path);
    const job = new SlurmJob(store, `job-${new Date().toISOString().slice(0, 10)}-${randomBytes(4).toString("hex")}`);
    const library = new Library(job.getPath());
    store.open();
    for (const { pipeline, prompts } of arms) {
      store.write(library.getWorkspacePath("pipeline", pipeline.name), pipeline.text);
      for (const { name, text } of prompts) store.write(library.getWorkspacePath("prompt", name), text);
    }
    store.write(
      library.getWorkspacePath("prompt", EXAMPLE_PROMPT),
      services.library.readFile("prompt", EXAMPLE_PROMPT).text,
    );
    store.write(job.getPath("job.json"), JSON.stringify({ release: RELEASE, studies }));
    return { job, warnings: [...new Set(arms.flatMap(({ prompts }) => prompts.flatMap(({ warnings }) => warnings)))] };
  }

  static find({ store }: Services, id: string): SlurmJob | undefined {
    store.check();
    const job = new SlurmJob(store, id);
    return /^job-[\da-f-]+$/.test(id) && existsSync(job.getPath("job.json")) ? job : undefined;
  }

  getPath(...parts: string[]): string {
    return this.store.getPath("jobs", this.id, ...parts);
  }

  /** The plans of a task whose `libraryDirectory` is this job's. The first task to get here names the runs for all. */
  async createPlans(services: Services): Promise<Plan[]> {
    const { release, studies } = JSON.parse(readFileSync(this.getPath("job.json"), "utf8")) as {
      release: string;
      studies: Study[];
    };
    if (release !== RELEASE)
      throw new UserError(
        "store",
        `This job was submitted with Second Read ${release}, and this is ${RELEASE}.`,
        "Submit the study again.",
      );
    const plans: Plan[] = [];
    for (const study of studies) plans.push(await planStudy(services, study));
    const ids = plans.map(({ run }) => run.record.id);
    this.proposeRuns(ids);
    if (this.listRunIds().join() !== ids.join())
      throw new UserError(
        "modelUnsuitable",
        "This task's server has other weights than the job's first task had.",
        "Give every node the same model, at the same path, and submit the study again.",
      );
    for (const { run, study } of plans) run.start(study.skipped);
    return plans;
  }

  /** A link is made whole or not at all, and never over another, on a network disk too. */
  private proposeRuns(ids: string[]): void {
    const draft = this.getPath(`runs.${randomBytes(4).toString("hex")}.tmp`);
    this.store.write(draft, JSON.stringify(ids.map((id) => ({ id }))));
    try {
      linkSync(draft, this.getPath("runs.json"));
    } catch (cause) {
      if ((cause as NodeJS.ErrnoException).code !== "EEXIST") throw createStoreError(cause);
    } finally {
      rmSync(draft);
    }
  }

  private listRunIds(): string[] {
    return (
      this.store.readJson(this.getPath("runs.json"), z.array(z.object({ id: z.string() })))?.map(({ id }) => id) ?? []
    );
  }

  /** The runs that the tasks write to, one for each set. */
  listRuns(): StoredRun[] {
    const runs = this.listRunIds().flatMap((id) => findRun(this.store, id) ?? []);
    if (runs.length > 0) return runs;
    throw new UserError(
      "badOption",
      `No task of ${this.id} has reached a model yet.`,
      `Wait for the queue, or see the logs in ${this.getPath()}.`,
    );
  }
}
