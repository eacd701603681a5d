import type { Designs, Sweep } from "../../core/question-analysis";
import type { Arm } from "../../core/run";
import { PRESETS, type RationaleSource, type TrainingConfig } from "../../core/specialist";
import { groupBy } from "../datasets/text";

/** An arm that ends in a trained specialist, and its index in the run. */
type Trained = Arm & { rationale: RationaleSource; table: string | null; arm: number; recipe: TrainingConfig };

const SOURCES = { none: "No rationale", initial: "Initial", "follow-up": "Follow-up", imported: "Imported" };
const FUSION_KEYS = ["fusion", "experts", "topK", "relu"] as const;

/** The same for arms whose recipes and numbers of reads differ in nothing but `varied`. */
function getConfigKey({ recipe: config, samples }: Trained, varied: readonly (keyof TrainingConfig)[]): string {
  return JSON.stringify([
    samples,
    Object.entries(config)
      .filter(([key]) => !varied.includes(key as keyof TrainingConfig))
      .sort(),
  ]);
}

const getSourceKey = ({ rationale, table, stages }: Trained) => JSON.stringify([rationale, table, stages]);

/** Names each arm by its rationales and by whatever else, apart from `varied`, tells it from the others. */
function createLabels(arms: Trained[], varied: readonly (keyof TrainingConfig)[]): string[] {
  const labels = arms.map(({ rationale, table, recipe: config, samples }) => {
    const own = (Object.keys(config) as (keyof TrainingConfig)[]).filter(
      (key) => !varied.includes(key) && arms.some((other) => other.recipe[key] !== config[key]),
    );
    return [
      rationale === "none" ? SOURCES.none : `${SOURCES[rationale]} rationale`,
      ...(table === null ? [] : [table.split(/[\\/]/).at(-1)]),
      ...own.map((key) => `${key} ${config[key]}`),
      ...(arms.some((other) => other.samples !== samples) ? [`N = ${samples}`] : []),
    ].join(", ");
  });
  const isShared = (label: string) => labels.indexOf(label) !== labels.lastIndexOf(label);
  return labels.map((label, index) => (isShared(label) ? `${label} (as in ${arms[index]!.name})` : label));
}

/** The groups of arms with experts that differ in `varied` alone. */
function findSweeps(trained: Trained[], varied: "experts" | "topK"): Sweep[] {
  const sparse = trained.filter(({ recipe: config }) => config.fusion === "experts");
  const listDistinctArms = (arms: Trained[]) =>
    [...groupBy(arms, ({ recipe: config }) => config[varied]).values()].map(([first]) => first!);
  const groups = [...groupBy(sparse, (arm) => getSourceKey(arm) + getConfigKey(arm, [varied])).values()]
    .map(listDistinctArms)
    .filter(({ length }) => length > 1);
  const labels = createLabels(
    groups.map(([first]) => first!),
    [varied],
  );
  return groups.map((group, index) => {
    const first = group[0]!;
    // With fewer experts than k, using them all is as near as an arm can come.
    const isCapped = (arm: Trained) =>
      varied === "experts" &&
      arm.recipe.experts < first.recipe.topK &&
      arm.recipe.topK === arm.recipe.experts &&
      getSourceKey(arm) + getConfigKey(arm, ["experts", "topK"]) ===
        getSourceKey(first) + getConfigKey(first, ["experts", "topK"]);
    const points = listDistinctArms([...group, ...sparse.filter(isCapped)]).map(({ arm, recipe: config }) => ({
      x: config[varied],
      arm,
    }));
    return { label: labels[index]!, points: points.sort((a, b) => a.x - b.x) };
  });
}

/** Four arms that cross the follow-up with the experts and differ in nothing else: of several, the nearest the paper's. */
function findAblation(trained: Trained[]): Designs["ablation"] {
  const computeDistance = ({ recipe: config }: Trained) =>
    Math.abs(config.experts - PRESETS.paper.experts) + Math.abs(config.topK - PRESETS.paper.topK);
  const complete = trained.filter(
    ({ rationale, recipe: config }) => rationale === "follow-up" && config.fusion === "experts",
  );
  for (const full of complete.sort((a, b) => computeDistance(a) - computeDistance(b))) {
    const cells = [false, true].flatMap((experts) =>
      [false, true].flatMap((followUp) => {
        const varied = experts ? [] : FUSION_KEYS;
        const found = trained.find(
          (arm) =>
            arm.recipe.fusion === (experts ? "experts" : "gate") &&
            getConfigKey(arm, varied) === getConfigKey(full, varied) &&
            (followUp
              ? getSourceKey(arm) === getSourceKey(full)
              : arm.rationale === "initial" && JSON.stringify(arm.stages[0]) === JSON.stringify(full.stages[0])),
        );
        return found ? [{ followUp, experts, arm: found.arm }] : [];
      }),
    );
    if (cells.length === 4) return cells;
  }
  return [];
}

export function findDesigns(arms: readonly Arm[]): Designs {
  const trained = arms.flatMap((each, arm) =>
    each.specialist && each.rationale
      ? { ...each, rationale: each.rationale, table: each.spec.import ?? null, arm, recipe: each.specialist.recipe }
      : [],
  );
  const expertCounts = findSweeps(trained, "experts");
  const swept = trained.filter(({ arm }) => expertCounts.some(({ points }) => points.at(-1)!.arm === arm));
  const alike = new Set(swept.map((arm) => getConfigKey(arm, FUSION_KEYS)));
  const gates = trained.filter((arm) => arm.recipe.fusion === "gate" && alike.has(getConfigKey(arm, FUSION_KEYS)));
  return {
    ablation: findAblation(trained),
    expertCounts,
    gates: createLabels(gates, FUSION_KEYS).map((label, index) => ({
      label: `${label}, plain gate`,
      arm: gates[index]!.arm,
    })),
    topK: findSweeps(trained, "topK"),
  };
}
