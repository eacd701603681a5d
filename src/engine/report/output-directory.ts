// Replaces the earlier export in a directory, and none of the user's files.
import {
  accessSync,
  chmodSync,
  constants,
  existsSync,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  rmdirSync,
  rmSync,
  statSync,
} from "node:fs";
import path from "node:path";
import { getErrorMessage, UserError } from "../../core/errors";
import { formatList } from "../datasets/text";
import { renameWithRetry } from "../files/replace";
import { createManifestEntry, MANIFEST_FILE, matchesEntry, readManifest, writeManifest } from "./manifest";
import { EXPORT_NAMES, type ExportKind, recognizeExportedFiles } from "./signatures";

export interface ExportOptions {
  /** Also replace files that no export wrote, or that were edited since. */
  force?: boolean;
  /** Replace paths and patient ids by codes. */
  anonymize?: boolean;
  /** Leave out the PDF and PNG figures, which take most of a small export's time. */
  svgOnly?: boolean;
}

const STAGING_PREFIX = ".second-read-staging-";
/** A staging directory older than this was left by a killed process. */
const STAGING_EXPIRY_MS = 24 * 3600 * 1000;

export class OutputConflictError extends UserError {
  constructor(directory: string, names: string[]) {
    super(
      "badOption",
      `An export to ${directory} could overwrite ${formatList(names)}, which Second Read did not write, or which changed since.`,
      "Give another --out, or add --force to replace what is there.",
    );
  }
}

function toExportError(directory: string, cause: unknown): unknown {
  if (!(cause instanceof Error && "syscall" in cause)) return cause;
  const remedy = "Choose a directory that you can write to, and close any program that has its files open.";
  return new UserError("badOption", `Cannot export to ${directory}: ${getErrorMessage(cause)}.`, remedy, { cause });
}

/** The files of the earlier export that are unchanged. An edited one is the user's. */
function listExportedFiles(directory: string): string[] {
  const manifest = readManifest(directory);
  if (!manifest) return recognizeExportedFiles(directory, readdirSync(directory));
  const entries = manifest.files
    .filter(({ name }) => Object.values(EXPORT_NAMES).some((pattern) => pattern.test(name)))
    .filter((entry) => matchesEntry(directory, entry));
  return [...new Set(entries.map(({ name }) => name))];
}

function assertWritable(directory: string): void {
  let existingDirectory = path.resolve(directory);
  while (!existsSync(existingDirectory) && path.dirname(existingDirectory) !== existingDirectory)
    existingDirectory = path.dirname(existingDirectory);
  if (!statSync(existingDirectory).isDirectory())
    throw new UserError(
      "badOption",
      `Cannot export to ${directory}: ${existingDirectory} is a file.`,
      "Give another --out.",
    );
  accessSync(existingDirectory, constants.W_OK | constants.X_OK);
}

/** Throws if an export of `kind` cannot be written to `directory`, or could overwrite a user's file. Writes nothing. */
export function checkOutputDirectory(directory: string, force = false, kind: ExportKind = "study"): void {
  try {
    assertWritable(directory);
    if (!existsSync(directory)) return;
    const exportedNames = new Set(listExportedFiles(directory));
    // On a case-insensitive file system, `cases.csv` also finds `Cases.csv`.
    const names = new Set(readdirSync(directory).map((name) => name.toLowerCase()));
    const conflicts = [...names].filter((name) => {
      if (!EXPORT_NAMES[kind].test(name) || exportedNames.has(name)) return false;
      const file = path.join(directory, name);
      const stats = lstatSync(file, { throwIfNoEntry: false });
      if (stats?.isDirectory())
        throw new UserError(
          "badOption",
          `Cannot export to ${directory}: ${file} is a directory.`,
          "Give another --out.",
        );
      return stats !== undefined && !force;
    });
    if (conflicts.length > 0) throw new OutputConflictError(directory, conflicts.sort());
  } catch (cause) {
    throw toExportError(directory, cause);
  }
}

function removeExpiredStaging(directory: string): void {
  for (const name of readdirSync(directory).filter((each) => each.startsWith(STAGING_PREFIX))) {
    const stats = lstatSync(path.join(directory, name), { throwIfNoEntry: false });
    if (stats && Date.now() - stats.mtimeMs > STAGING_EXPIRY_MS)
      rmSync(path.join(directory, name), { recursive: true, force: true });
  }
}

function removeSetExport(directory: string): void {
  if (!lstatSync(directory, { throwIfNoEntry: false })?.isDirectory()) return;
  for (const name of [...listExportedFiles(directory), MANIFEST_FILE])
    rmSync(path.join(directory, name), { force: true });
  if (readdirSync(directory).length === 0) rmdirSync(directory);
}

/** Removes what the earlier export has and the new one, of `names` and `sets`, does not. */
function removeStaleEntries(directory: string, names: string[], sets: string[]): void {
  for (const name of listExportedFiles(directory))
    if (!names.includes(name)) rmSync(path.join(directory, name), { force: true });
  for (const set of readManifest(directory)?.sets ?? [])
    if (!sets.includes(set)) removeSetExport(path.join(directory, set));
}

/** Moves the staged files in. After a crash at any step, the manifest still lists every file of both exports. */
function commitFiles(directory: string, stagingDirectory: string, names: string[], sets: string[]): void {
  const files = names.map((name) => createManifestEntry(stagingDirectory, name));
  const earlier = readManifest(directory) ?? {
    files: listExportedFiles(directory).map((name) => createManifestEntry(directory, name)),
    sets: [],
  };
  writeManifest(directory, { files: [...earlier.files, ...files], sets: earlier.sets });
  removeStaleEntries(directory, names, sets);
  for (const name of names) {
    const replaced = lstatSync(path.join(directory, name), { throwIfNoEntry: false });
    if (replaced?.isFile()) chmodSync(path.join(stagingDirectory, name), replaced.mode & 0o777);
    renameWithRetry(path.join(stagingDirectory, name), path.join(directory, name));
  }
  writeManifest(directory, { files, sets });
}

/**
 * Calls `write` to fill a staging directory, and replaces the earlier export with the files that it names. If `write`
 * fails, the earlier export is unchanged. `subdirectories` hold the exports of its sets, and are kept. Returns the files' paths.
 */
export async function replaceExport(
  directory: string,
  kind: ExportKind,
  { force = false, subdirectories = [] }: ExportOptions & { subdirectories?: string[] },
  write: (stagingDirectory: string) => Promise<string[]>,
): Promise<string[]> {
  checkOutputDirectory(directory, force, kind);
  let stagingDirectory: string | undefined;
  try {
    mkdirSync(directory, { recursive: true });
    removeExpiredStaging(directory);
    stagingDirectory = mkdtempSync(path.join(directory, STAGING_PREFIX));
    const names = await write(stagingDirectory);
    // A large export takes minutes, in which the user may have saved a file here.
    checkOutputDirectory(directory, force, kind);
    commitFiles(directory, stagingDirectory, names, subdirectories);
    return names.map((name) => path.join(directory, name));
  } catch (cause) {
    throw toExportError(directory, cause);
  } finally {
    if (stagingDirectory !== undefined) rmSync(stagingDirectory, { recursive: true, force: true });
  }
}

/** Where each set of a study is exported: `directory` itself if there is only one. */
export function getSetDirectories(directory: string, taskNames: readonly string[]): string[] {
  if (taskNames.length === 1) return [directory];
  return taskNames.map((name, index) => path.join(directory, `${index + 1}-${name}`));
}
