import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { StudyFile } from "../../../src/core/study";
import { getAssetPath } from "../../../src/engine/assets";
import { checkYaml } from "../../../src/engine/files/yaml";
import { Library } from "../../../src/engine/prompts/library";
import { loadArm } from "../../../src/engine/run/plan";
import { checkStudy } from "../../../src/engine/run/study-file";
import { createFixture } from "../../support/fixture";

const HEAD = "data: { folder: x }\ntask: pneumonia\n";
const library = new Library(getAssetPath());

test("letter case and quoted numbers give the clean file's study", () => {
  const clean = checkYaml(
    `${HEAD}samples: 8\nview: { window: lung, size: 224 }\narms: { a: { method: zero-shot } }`,
    StudyFile,
  );
  const typed = `${HEAD}samples: "8"\nview: { window: Lung, size: "224" }\narms: { a: { method: Zero-Shot } }`;
  expect(checkYaml(typed, StudyFile).value).toEqual({ ...clean.value, arms: { a: { method: "Zero-Shot" } } });
  expect(library.loadPipeline("Zero-Shot")).toEqual(library.loadPipeline("zero-shot"));
  expect(clean.value.samples).toBe(8);
  expect(library.loadTask("Pneumonia")).toEqual(library.loadTask("pneumonia"));
});

test.each([
  [`${HEAD}host: example.org`, 3, /Unknown key "host"/],
  [`${HEAD}samples: 2000`, 3, /1024/],
  [`${HEAD}samples: "1,000"`, 3, /a number/],
  [`${HEAD}samples:`, 3, /no value/],
  [`${HEAD}arms:\n  a:\n    describe: ../../secret`, 5, /not a path/],
  [`${HEAD}arms:\n  a: { method: zero-shot, describe: describe }`, 4, /no such stage/],
  [`${HEAD}arms:\n  a: {}\n  a: {}`, 5, /unique/],
  [`\`\`\`yaml\n${HEAD}\`\`\``, 1, /Remove the lines/],
  ["task: pneumonia", 1, /data: This key is required/],
])("%j is refused on line %i", (text, line, message) => {
  expect(checkStudy({ library }, text).problems[0]).toMatchObject({ line, message: expect.stringMatching(message) });
});

test.each(
  readdirSync(getAssetPath("examples")).filter((name) => name.endsWith(".study.yaml") && !name.startsWith("medcot")),
)("the example %s is valid and names shipped prompts", (name) => {
  const { value, problems } = checkYaml(readFileSync(getAssetPath("examples", name), "utf8"), StudyFile);
  expect(problems).toEqual([]);
  for (const { task } of value.sets ?? [value])
    for (const arm of Object.values(value.arms ?? { default: {} }))
      for (const { warnings } of loadArm({ library }, arm, library.loadTask(task)).prompts)
        expect(warnings).toEqual([]);
});

test("the tuning and held-out parts share no case, and only the first is cut to the subset", async () => {
  const { study, workspace } = await createFixture();
  await workspace.addCases(20);
  const yaml = "samples: 1\nsplit: { heldOut: 0.5 }\nsubset: 4";
  const [tuning, heldOut] = [await study(yaml), await study(yaml, { heldOut: true })].map(({ results }) =>
    results.map(({ id }) => id),
  );
  expect([tuning.length, heldOut.length, new Set([...tuning, ...heldOut]).size]).toEqual([4, 10, 14]);
});
