import { mkdir, writeFile } from "node:fs/promises";
import * as z from "zod";
import { TaskFile } from "../../src/core/files";
import { PipelineFile } from "../../src/core/pipeline";
import { QuestionStudyFile, StudyFile } from "../../src/core/study";
import { getAssetPath } from "../../src/engine/assets";
import { SWEEP_KEYS } from "../../src/engine/run/sweeps";

/** Sweeps are expanded before a study file is validated, so only the editor's schema has their lists. */
function allowSweeps({ jsonSchema: { properties } }: { jsonSchema: z.core.JSONSchema.BaseSchema }): void {
  if (!properties?.method || !properties.diagnoseModel) return;
  for (const key of SWEEP_KEYS) {
    const value = properties[key];
    if (typeof value === "object")
      properties[key] = { description: value.description, anyOf: [value, { type: "array", items: value }] };
  }
}

/** Writes the JSON Schemas that give completion in task and study files. */
export async function buildSchemas(): Promise<void> {
  await mkdir(getAssetPath("dist/schemas"), { recursive: true });
  for (const [name, schema] of Object.entries({
    task: TaskFile,
    pipeline: PipelineFile,
    study: z.union([StudyFile, QuestionStudyFile]),
  })) {
    const json = z.toJSONSchema(schema, { io: "input", target: "draft-7", override: allowSweeps });
    await writeFile(getAssetPath(`dist/schemas/${name}.json`), JSON.stringify(json));
  }
}
