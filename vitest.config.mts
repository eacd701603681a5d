import { configDefaults, defineConfig } from "vitest/config";

const MINUTE = 60_000;

/** Files that would push a run on two cores past 20 minutes. They run only with SECOND_READ_SLOW_TESTS=1. */
const SLOW_FILES = [
  "test/ollama/{llama-server,slots,slurm,two-servers}.test.ts",
  "test/editor/{image-view,pipelines,radiology-cases,release,specialist}.test.ts",
  "test/specialist/learning.test.ts",
];

/** `vi.mock` replaces a module for its whole process, so each of these files gets a process of its own. */
const MOCK_FILES = "test/integration/**/*.mock.test.ts";

/** A worker's files share its modules, since loading them takes longer than most files' tests. */
const withoutModel = (name: string, include: string, testTimeout: number) => ({
  extends: true as const,
  test: {
    name,
    include: [include],
    exclude: [...configDefaults.exclude, MOCK_FILES],
    testTimeout,
    isolate: false,
    // Vitest would leave one core idle, which on two cores is half of them.
    maxWorkers: "100%",
  },
});

/** Tests that run a model take one file at a time: two models at once slow each other past any timeout. */
const withModel = (name: string, groupOrder: number, globalSetup = "test/support/global-setup.ts") => ({
  test: {
    name,
    include: [`test/${name}/**/*.test.ts`],
    exclude: [...configDefaults.exclude, ...(process.env.SECOND_READ_SLOW_TESTS ? [] : SLOW_FILES)],
    globalSetup,
    fileParallelism: false,
    sequence: { groupOrder },
    testTimeout: 10 * MINUTE,
    hookTimeout: 10 * MINUTE,
  },
});

export default defineConfig({
  test: {
    // PDF and PNG figures take seconds for each export. The tests that check them unset this.
    env: { SECOND_READ_SVG_ONLY: "1" },
    projects: [
      withoutModel("unit", "test/unit/**/*.test.{ts,tsx}", MINUTE),
      withoutModel("integration", "test/integration/**/*.test.ts", 5 * MINUTE),
      { extends: true, test: { name: "mocks", include: [MOCK_FILES], testTimeout: 5 * MINUTE, maxWorkers: "100%" } },
      withModel("ollama", 1),
      withModel("editor", 2),
      withModel("specialist", 3, "test/specialist/global-setup.ts"),
    ],
  },
});
