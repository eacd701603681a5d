import path from "node:path";
import * as z from "zod";
import { UserError } from "../../core/errors";
import { isSameName } from "../../core/files";
import { type Arm, ArmStage } from "../../core/run";
import { RationaleSource, SpecialistRef, type Training } from "../../core/specialist";
import { suggestName } from "../files/suggest";
import { readTrainingState } from "../specialist/checkpoint";
import { listSubdirectories } from "./directories";
import { Log } from "./log";
import type { Store } from "./store";

export const SpecialistRecord = SpecialistRef.extend({
  createdAt: z.iso.datetime(),
  /** The hashes of the published weights that it starts from. */
  weights: z.object({ text: z.string(), image: z.string() }),
  rationale: RationaleSource.optional(),
  /** The prompts and models that wrote its rationales. */
  stages: z.array(ArmStage.partial({ hasImage: true })),
  train: z.int(),
  validation: z.int(),
  /** How many of the training questions are closed. */
  closed: z.int(),
});
export type SpecialistRecord = z.infer<typeof SpecialistRecord>;

/** Whether a specialist's training had questions of this type. */
export const hasLearntType = (record: SpecialistRecord, closed: boolean) =>
  closed ? record.closed > 0 : record.closed < record.train;

/** No name of the user's can be this one. */
const DEFAULT_NAME = "";

/** The hashes of what a specialist has learnt from, in training or validation. */
const TrainingSet = z.object({ pictures: z.array(z.string()), questions: z.array(z.string()) });
type TrainingSet = z.infer<typeof TrainingSet>;

const NameEntry = z.object({ at: z.number(), name: z.string(), id: z.string() });

/** The workspace's specialists. Each is filed by a hash of what trained it, and a name points to the last so named. */
export class Specialists {
  constructor(private readonly store: Store) {}

  getDirectory(id: string): string {
    return this.store.getPath("specialists", path.basename(id));
  }

  /** Those that are trained, and those that have begun. */
  listAll(): SpecialistRecord[] {
    return listSubdirectories(this.store.getPath("specialists")).flatMap((id) => this.findById(id) ?? []);
  }

  findById(id: string): SpecialistRecord | undefined {
    const record = this.store.readJson(path.join(this.getDirectory(id), "specialist.json"), SpecialistRecord);
    if (record?.id !== id) return undefined;
    const [textModel = "", imageModel = ""] = [record.recipe.textModel, record.recipe.imageModel].map((weights) =>
      path.win32.isAbsolute(weights) ? this.store.relocate(weights) : weights,
    );
    return { ...record, recipe: { ...record.recipe, textModel, imageModel } };
  }

  getTrainingSet(id: string): TrainingSet {
    return (
      this.store.readJson(path.join(this.getDirectory(id), "lessons.json"), TrainingSet) ?? {
        pictures: [],
        questions: [],
      }
    );
  }

  startTraining(record: SpecialistRecord, trainingSet: TrainingSet): void {
    this.store.open();
    this.store.write(path.join(this.getDirectory(record.id), "lessons.json"), JSON.stringify(trainingSet));
    this.store.write(path.join(this.getDirectory(record.id), "specialist.json"), JSON.stringify(record, null, 2));
  }

  private openNameLog(): Log {
    return new Log(this.store.getPath("specialists"), "names");
  }

  /** The id that each name points to, the newest first. */
  private listNameEntries(): z.infer<typeof NameEntry>[] {
    const all = [...this.openNameLog().readNewRecords(NameEntry)].reverse().sort((a, b) => b.at - a.at);
    return all.filter((naming) => naming === all.find(({ name }) => isSameName(name, naming.name)));
  }

  /** Makes a trained specialist known by its name. */
  publish({ id, name }: Pick<SpecialistRef, "id" | "name">): void {
    if (this.listNameEntries().find((known) => known.name === name)?.id !== id)
      this.openNameLog().append({ at: Date.now(), name, id });
  }

  setDefault(id: string): void {
    this.publish({ id, name: DEFAULT_NAME });
  }

  /** The one that answers typed questions unless the user picks another. */
  getDefault(): SpecialistRecord | undefined {
    const id = this.listNameEntries().find(({ name }) => name === DEFAULT_NAME)?.id;
    return this.listNamed().find((record) => record.id === id);
  }

  /** The trained specialists under each of their names, the newest first. */
  listNamed(): SpecialistRecord[] {
    return this.listNameEntries().flatMap(({ id, name }) => {
      const record = name !== DEFAULT_NAME && this.getState(id)?.finished && this.findById(id);
      return record ? { ...record, name } : [];
    });
  }

  getState(id: string) {
    return readTrainingState(this.getDirectory(id));
  }

  /** The trainings of the arms' specialists that have begun. */
  listTrainings(arms: readonly Pick<Arm, "specialist">[]): Training[] {
    const specialists = new Map(
      arms.flatMap(({ specialist }) => (specialist ? [[specialist.id, specialist] as const] : [])),
    );
    return [...specialists].flatMap(([id, specialist]) => {
      const state = this.getState(id);
      return state ? { specialist, ...state } : [];
    });
  }

  getByName(name: string): SpecialistRecord {
    const all = this.listNamed();
    const found = all.find((known) => isSameName(known.name, name));
    if (found) return found;
    const names = all.map((known) => known.name);
    const remedy =
      all.length > 0 ? suggestName(name, names) : 'Make one with "Train specialist" or "second-read train".';
    throw new UserError("badOption", `This workspace has no trained specialist named "${name}".`, remedy);
  }
}
