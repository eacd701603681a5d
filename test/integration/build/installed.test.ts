import { exec, execFile, execFileSync } from "node:child_process";
import { cpSync, existsSync, readFileSync, statSync, symlinkSync, unlinkSync } from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { unzipSync } from "fflate";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { packageExtension, VSIX } from "../../../scripts/build/vsix";
import { getAssetPath } from "../../../src/engine/assets";
import { createFixture } from "../../support/fixture";
import { createPatientDicom, formatStudyFile } from "../../support/proof";
import { createRecorder } from "../../support/recorder";
import { replyByParity } from "../../support/scripted";
import { createWorkspace } from "../../support/workspace";

const LONG = 15 * 60_000;

/** A user's shell has none of what `npm test` hands down, such as this checkout's programs and settings. */
function runShell(command, cwd, more = {}) {
  const ours = /^(npm_(package|lifecycle)_|npm_config_(local_prefix|onnx)|node_path$)/i;
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !ours.test(name)));
  const key = Object.keys(env).find((name) => name.toUpperCase() === "PATH");
  const directories = env[key].split(path.delimiter).filter((directory) => !/node_modules[\\/]\.bin$/.test(directory));
  return promisify(exec)(command, { cwd, env: { ...env, [key]: directories.join(path.delimiter), ...more } });
}

async function expectMainJob(source, env) {
  const files = { "package.json": "{}", "chest.dcm": createPatientDicom(1), "s.study.yaml": formatStudyFile(2) };
  const { workspace, server } = await createFixture(replyByParity, { files });
  await workspace.addCases(4);
  await runShell(`npm install --prefer-offline --no-audit --no-fund "${source}"`, workspace.root, env);
  const program = path.join("node_modules", ".bin", "second-read");
  const run = async (args) =>
    JSON.parse(
      (await runShell(`${program} ${args} --json --model vision:1b --host ${server.url}`, workspace.root)).stdout,
    );
  expect(await run("diagnose chest.dcm --samples 4")).toMatchObject({
    picture: { format: "dicom" },
    arms: [{ counts: { normal: 2, pneumonia: 2 } }],
  });
  expect((await run("study s.study.yaml --out report")).arms).toMatchObject([{ cases: 4, scored: 4, auc: 0.5 }]);
  expect(readFileSync(workspace.path("report/report.html"), "utf8")).toContain("4 of 4 scored");
  return { workspace, server };
}

const CONSUMER = `import { createEngine, type RunEvent } from "second-read";

export async function listEventTypes(file: string): Promise<RunEvent["type"][]> {
  const engine = createEngine({ workspaceDirectory: ".", model: "vision:1b" });
  const [study] = await engine.loadStudies(file);
  const types: RunEvent["type"][] = [];
  for await (const event of engine.runStudy(study)) types.push(event.type);
  // @ts-expect-error A study's path is a string.
  study.path.toFixed();
  return types;
}
`;

async function expectLibrary({ workspace, server }) {
  const runNode = async (...args) =>
    (await promisify(execFile)(process.execPath, args, { cwd: workspace.root })).stdout;
  expect(await runNode("--print", 'typeof require("second-read").createEngine')).toBe("function\n");
  cpSync(workspace.path("node_modules/second-read/examples/library.mjs"), workspace.path("library.mjs"));
  expect(await runNode("library.mjs", "s.study.yaml", "vision:1b", server.url)).toMatch(/AUC 0\.500/);
  const compilerOptions = {
    strict: true,
    noEmit: true,
    skipLibCheck: false,
    module: "nodenext",
    target: "es2022",
    types: ["node"],
    typeRoots: [getAssetPath("node_modules/@types")],
  };
  workspace.write("consumer.mts", CONSUMER);
  workspace.write("tsconfig.json", JSON.stringify({ compilerOptions, files: ["consumer.mts"] }));
  expect(await runNode(getAssetPath("node_modules/typescript/bin/tsc")).catch(({ stdout }) => stdout)).toBe("");
}

let inVsix;

beforeAll(async () => {
  if (!existsSync(VSIX)) await packageExtension();
  inVsix = [];
  unzipSync(readFileSync(VSIX), { filter: ({ name }) => void inVsix.push(name) });
}, LONG);

test("the VSIX is under 25 MB", () => {
  expect(inVsix).toContain("extension/dist/extension.js");
  expect(statSync(VSIX).size).toBeLessThan(25e6);
});

describe.skipIf(!existsSync(getAssetPath(".git")))(
  "installed outside the checkout, the command runs its main job",
  () => {
    // Packing builds dist/ anew, which the other tests are using, so it is done in a copy of the working tree.
    let copy;
    beforeAll(() => {
      copy = createWorkspace();
      const runGit = (cwd, ...args) => execFileSync("git", args, { cwd, encoding: "utf8" });
      const files = runGit(getAssetPath(), "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0");
      for (const file of files.filter((file) => file && existsSync(getAssetPath(file))))
        cpSync(getAssetPath(file), copy.path(file));
      runGit(copy.root, "init", "--quiet");
      runGit(copy.root, "add", ".");
      const settings = ["user.name=test", "user.email=test@localhost", "commit.gpgsign=false"];
      runGit(copy.root, ...settings.flatMap((setting) => ["-c", setting]), "commit", "--quiet", "--message=Copy");
    }, LONG);
    afterAll(() => copy.remove());

    test(
      "from npm pack's tarball, which lacks nothing that the VSIX has and is a typed library",
      { timeout: LONG },
      async () => {
        symlinkSync(getAssetPath("node_modules"), copy.path("node_modules"), "junction");
        const packing = runShell("npm pack --json", copy.root).finally(() => unlinkSync(copy.path("node_modules")));
        const [{ filename, files }] = JSON.parse((await packing).stdout);
        const listDirectories = (names) => new Set(names.flatMap((name) => /^[^/]+(?=\/)/.exec(name) ?? []));
        expect(listDirectories(files.map((file) => file.path))).toEqual(
          listDirectories(inVsix.map((name) => name.replace("extension/", ""))),
        );
        await expectLibrary(await expectMainJob(copy.path(filename)));
      },
    );

    test.runIf(process.env.SECOND_READ_SLOW_TESTS)(
      "from a git URL, for which ONNX Runtime downloads nothing",
      { timeout: LONG },
      async () => {
        const { env, events } = createRecorder();
        await expectMainJob(`git+${pathToFileURL(copy.root)}`, env);
        const scripts = events().map(({ script }) => script);
        expect(scripts).toContainEqual(expect.stringMatching(/build\.ts$/));
        expect(scripts.filter((script) => script.includes("onnxruntime"))).toEqual([]);
      },
    );
  },
);
