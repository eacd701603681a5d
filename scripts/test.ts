import { existsSync } from "node:fs";
import { readFile, rm } from "node:fs/promises";
import * as z from "zod";
import { formatError } from "../src/core/errors";
import { getAssetPath } from "../src/engine/assets";
import { buildAll, buildTypes } from "./build/bundles";
import { packageExtension } from "./build/vsix";
import { canHaveCodeServer, ensureChromium, ensureCodeServer } from "./setup/editor";
import { ensureSmallModel } from "./setup/small-model";
import { runScript, printStderr, run, runForStatus, getToolPath } from "./setup/tools";

const Report = z.object({
  numPassedTests: z.int(),
  numFailedTests: z.int(),
  numTotalTests: z.int(),
  testResults: z.array(z.object({ status: z.string(), assertionResults: z.array(z.object({ status: z.string() })) })),
});

const getToolArguments = (script: string, ...args: string[]) => [getAssetPath("node_modules", script), ...args];
const createCheck =
  (script: string, ...args: string[]) =>
  () =>
    run(process.execPath, getToolArguments(script, ...args));

/** A step that fails counts as one failure, and the later ones still run, so that one run shows everything. */
type Steps = Record<string, () => Promise<unknown>>;

const STEPS: Steps = {
  "Ollama and the small model": () => ensureSmallModel(),
  "The editor": async () => canHaveCodeServer() && [await ensureCodeServer(), await ensureChromium()],
  "Build and package": () => buildAll().then(buildTypes).then(packageExtension),
  Types: createCheck("typescript/bin/tsc"),
};

/** These have the second core. */
const LINT: Steps = {
  ESLint: createCheck("eslint/bin/eslint.js", "--max-warnings", "0", "."),
  Formatting: createCheck("prettier/bin/prettier.cjs", "--check", "."),
};

async function runVitest(args: string[]): Promise<{ passed: number; failed: number; skipped: number }> {
  const file = getToolPath(`test-report-${process.pid}.json`);
  const reporters = ["--reporter=default", "--reporter=json", `--outputFile.json=${file}`];
  const status = await runForStatus(
    process.execPath,
    getToolArguments("vitest/vitest.mjs", "run", ...reporters, ...args),
  );
  if (!existsSync(file)) return { passed: 0, failed: 1, skipped: 0 };
  const report = Report.parse(JSON.parse(await readFile(file, "utf8")));
  await rm(file);
  // A file can fail outside its tests, in an import or a hook, and so can the whole run.
  const brokenFiles = report.testResults.filter(
    (result) => result.status === "failed" && result.assertionResults.every((test) => test.status !== "failed"),
  );
  return {
    passed: report.numPassedTests,
    failed: Math.max(report.numFailedTests + brokenFiles.length, status === 0 ? 0 : 1),
    skipped: report.numTotalTests - report.numPassedTests - report.numFailedTests,
  };
}

runScript(async () => {
  const failedSteps: string[] = [];
  const runSteps = async (steps: Steps) => {
    for (const [name, step] of Object.entries(steps)) {
      printStderr(`> ${name}`);
      await step().catch((error) => {
        printStderr(formatError(error));
        failedSteps.push(name);
      });
    }
  };
  await Promise.all([STEPS, LINT].map(runSteps));
  const tests = await runVitest(process.argv.slice(2));
  for (const name of failedSteps) printStderr(`Failed before the tests: ${name}`);
  if (!process.env.SECOND_READ_SLOW_TESTS) printStderr("Slow tests were left out. SECOND_READ_SLOW_TESTS=1 adds them.");
  const failed = tests.failed + failedSteps.length;
  console.log(`${tests.passed} passed, ${failed} failed${tests.skipped > 0 ? `, ${tests.skipped} skipped` : ""}`);
  return failed > 0 ? 1 : 0;
});
