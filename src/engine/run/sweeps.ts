// A list in an arm of a study file is a sweep: it stands for one arm for each value.

import { describeView } from "../../core/format";
import { ArmSpec, MAX_ARM_NAME_LENGTH, MAX_ARMS } from "../../core/study";
import type { Rewritten } from "../files/yaml";

/** These keys take a list, as does every stage's key. */
export const SWEEP_KEYS = ["method", "model", "diagnoseModel", "view"];

const isMapping = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

function listSweptKeys(arm: unknown): [key: string, values: unknown[]][] {
  return Object.entries(isMapping(arm) ? arm : {}).filter(
    (entry): entry is [string, unknown[]] =>
      Array.isArray(entry[1]) && (SWEEP_KEYS.includes(entry[0]) || !Object.hasOwn(ArmSpec.shape, entry[0])),
  );
}

export const isSweep = (arm: unknown) => listSweptKeys(arm).length > 0;

const formatValue = (value: unknown) => (isMapping(value) ? describeView(value) || "default view" : String(value));

interface SweptArm {
  name: string;
  spec: unknown;
  /** The name of its entry in the file, and for each swept key the index of its value. */
  entryName: string;
  valueIndices: Map<string, number>;
}

/** One arm for each combination of values; the last key varies fastest. */
function expandArm(entryName: string, arm: unknown): SweptArm[] {
  const sweptKeys = listSweptKeys(arm);
  if (sweptKeys.length === 0) return [{ name: entryName, spec: arm, entryName, valueIndices: new Map() }];
  let combinations = [new Map<string, number>()];
  for (const [key, values] of sweptKeys)
    combinations = combinations.flatMap((indices) => values.map((_, index) => new Map(indices).set(key, index)));
  return combinations.map((valueIndices, index) => {
    const chosen = sweptKeys.map(([key, values]) => [key, values[valueIndices.get(key)!]] as const);
    const fullName = `${entryName} (${chosen.map(([, value]) => formatValue(value)).join(", ")})`;
    const name = fullName.length <= MAX_ARM_NAME_LENGTH ? fullName : `${entryName} (${index + 1})`;
    return { name, spec: { ...(arm as object), ...Object.fromEntries(chosen) }, entryName, valueIndices };
  });
}

/** Expands the sweeps in a parsed study file, before it is validated. */
export function expandSweeps(file: unknown): Rewritten {
  const issues: Rewritten["issues"] = [];
  const unchanged = { data: file, issues, getSourcePath: (path: PropertyKey[]) => path };
  if (!isMapping(file) || !isMapping(file.arms) || !Object.values(file.arms).some(isSweep)) return unchanged;

  const armsByName = new Map<string, SweptArm>();
  let armCount = 0;
  for (const [entryName, arm] of Object.entries(file.arms)) {
    const sweptKeys = listSweptKeys(arm);
    const path = ["arms", entryName];
    for (const [key, values] of sweptKeys) {
      const texts = values.map(formatValue);
      const repeatIndex = texts.findIndex((text, index) => texts.indexOf(text) < index);
      if (values.length === 0) issues.push({ path: [...path, key], message: "List at least one value." });
      if (repeatIndex >= 0)
        issues.push({ path: [...path, key, repeatIndex], message: `"${texts[repeatIndex]}" is listed twice.` });
    }
    armCount += sweptKeys.reduce((product, [, values]) => product * values.length, 1);
    if (armCount > MAX_ARMS)
      issues.push({ path, message: `With this arm, the study has ${armCount} arms; the limit is ${MAX_ARMS}.` });
    if (issues.length > 0) return unchanged;
    for (const expanded of expandArm(entryName, arm)) {
      if (armsByName.has(expanded.name))
        issues.push({ path, message: `Two arms would be named "${expanded.name}". Rename one of them.` });
      armsByName.set(expanded.name, expanded);
    }
  }
  const getSourcePath = (path: PropertyKey[]) => {
    const [root, name, key, ...rest] = path;
    const arm = root === "arms" ? armsByName.get(name as string) : undefined;
    if (!arm) return path;
    const valueIndex = arm.valueIndices.get(key as string);
    return ["arms", arm.entryName, key, valueIndex, ...rest].filter((step) => step !== undefined);
  };
  const arms = Object.fromEntries([...armsByName].map(([name, { spec }]) => [name, spec]));
  return { data: { ...file, arms }, issues, getSourcePath };
}
