import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import globals from "globals";
import typescript from "typescript-eslint";

/** Forbids, in `files`, imports whose path matches one of `patterns`. See the table in docs/architecture.md. */
const forbidImports = (files, ...patterns) => ({
  files,
  rules: { "no-restricted-imports": ["error", { patterns: patterns.map((regex) => ({ regex })) }] },
});

const VSCODE = "^vscode$";
const matchDirectories = (...names) => `(^|/)(${names.join("|")})/`;
const FRONT_ENDS = matchDirectories("cli", "extension", "webview");
const forbidInEngine = (directories, ...forbidden) =>
  forbidImports(
    directories.map((name) => `src/engine/${name}/**`),
    VSCODE,
    FRONT_ENDS,
    matchDirectories(...forbidden),
  );

/** Properties are exempt, since users' files and stores have keys such as `folder` and `picture`. */
const DENIED_NAMES =
  "/^(at|place|wanted|patience|lane|ticket|errand|lesson|trainee|fault|usual|rival|tell|say)$|[a-z]Of$|^(folder|picture)s?$/";

export default defineConfig(
  { ignores: ["dist", ".tools", ".vscode-test"] },
  js.configs.recommended,
  typescript.configs.recommended,
  {
    languageOptions: { globals: { ...globals.node, ...globals.browser } },
    rules: { "@typescript-eslint/no-unused-vars": ["error", { ignoreRestSiblings: true }] },
  },
  {
    files: ["src/**/*.{ts,tsx}", "webview/**/*.{ts,tsx}", "scripts/**/*.ts"],
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      // With only inline `type` names, the statement stays in the bundle and loads its module at start-up.
      "@typescript-eslint/no-import-type-side-effects": "error",
      "@typescript-eslint/switch-exhaustiveness-check": ["error", { considerDefaultExhaustiveForUnions: true }],
    },
  },
  {
    rules: {
      "no-restricted-syntax": [
        "error",
        {
          selector: "ImportDeclaration[source.value='zod'] > ImportSpecifier[imported.name='z']",
          message: 'Write import * as z from "zod": the named import puts all of zod into every bundle.',
        },
        {
          selector: "ExportNamedDeclaration[source][exportKind='value']:not(:has(ExportSpecifier[exportKind='value']))",
          message: "Write export type { … }: this statement would load its module at start-up.",
        },
        {
          selector: `:matches(VariableDeclarator, FunctionDeclaration) > Identifier.id[name=${DENIED_NAMES}], :function > Identifier.params[name=${DENIED_NAMES}]`,
          message: "Use the standard term (index, expected, directory, image), and a verb and a noun for a function.",
        },
      ],
    },
  },
  forbidImports(
    ["src/core/**", "src/protocol/**", "src/figures/**", "webview/**"],
    VSCODE,
    "^node:",
    matchDirectories("engine"),
    "/src/index$",
  ),
  forbidImports(["src/cli/**"], VSCODE, matchDirectories("engine", "extension")),
  forbidImports(["src/extension/**"], matchDirectories("engine", "cli")),
  forbidImports(["src/engine/**"], VSCODE, FRONT_ENDS),
  forbidInEngine(["images", "datasets"], "pipeline", "scheduler", "store", "run"),
  forbidInEngine(["prompts", "pipeline"], "scheduler", "store", "run"),
  forbidInEngine(["providers", "scheduler", "specialist"], "pipeline", "store", "run"),
  forbidInEngine(["store", "stats"], "scheduler", "run"),
);
