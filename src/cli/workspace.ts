// The commands that set up, check or clean a workspace.

import { confirm, print } from "./terminal";
import { constants, copyFileSync, existsSync, lstatSync } from "node:fs";
import path from "node:path";
import { getAssetPath, STORE_CONTENTS, UserError } from "../index";
import type { CommonFlags } from "./options";
import type { Session } from "./session";
import { printJson, printResult } from "./terminal";

const EXAMPLE = "pneumonia.study.yaml";

/** Unlike `existsSync`, true for a broken symbolic link, which a write would follow. */
const hasEntry = (file: string) => lstatSync(file, { throwIfNoEntry: false }) !== undefined;

export function runInit({ engine: { library, workspaceDirectory } }: Session, flags: CommonFlags): boolean {
  const written: string[] = [];
  for (const kind of ["prompt", "task", "pipeline", "optimizer"] as const)
    for (const name of library.listNames(kind))
      if (!hasEntry(library.getWorkspacePath(kind, name)))
        written.push(path.relative(workspaceDirectory, library.ensureEditable(kind, name)));
  if (!hasEntry(path.join(workspaceDirectory, EXAMPLE))) {
    copyFileSync(getAssetPath("examples", EXAMPLE), path.join(workspaceDirectory, EXAMPLE), constants.COPYFILE_EXCL);
    written.push(EXAMPLE);
  }
  printResult(
    flags,
    { written },
    written.map((file) => `Wrote ${file}`).join("\n") || "Every file is already here; none was changed.",
  );
  return true;
}

export async function runDoctor(session: Session, flags: CommonFlags & { pull?: boolean }): Promise<boolean> {
  if (flags.pull) await session.pullModel(session.engine.settings.model);
  const checks = [];
  for await (const check of session.engine.checkSetup(session.signal)) {
    checks.push(check);
    if (!flags.json) print(`${check.ok ? "ok  " : "FAIL"}  ${check.name.padEnd(8)} ${check.detail}`);
  }
  const ok = checks.every((check) => check.ok);
  if (flags.json) printJson({ ok, checks });
  return ok;
}

type RemovalFlags = CommonFlags & { yes?: boolean };

async function requireConsent(description: string, { yes }: RemovalFlags): Promise<void> {
  if (yes ?? (await confirm(`${description} Remove them?`))) return;
  throw new UserError("badOption", `Nothing was removed. ${description}`, "Add --yes to remove them.");
}

export async function runForget({ engine }: Session, image: string, flags: RemovalFlags): Promise<boolean> {
  let traces = await engine.findTraces(image);
  const { description } = traces;
  if (description) {
    await requireConsent(description, flags);
    if (!flags.yes) traces = await engine.findTraces(image);
    traces.remove();
  }
  printResult(
    flags,
    traces.counts,
    description ? `${description} They have been removed.` : `The store holds nothing of ${image}.`,
  );
  return true;
}

export async function runClear({ engine }: Session, flags: RemovalFlags): Promise<boolean> {
  const { store } = engine;
  store.check();
  const removed = existsSync(store.root);
  if (removed) {
    await requireConsent(`${store.root} ${STORE_CONTENTS}`, flags);
    await engine.clearStore();
  }
  printResult(flags, { removed }, removed ? `Removed ${store.root}.` : "This folder has no store.");
  return true;
}
