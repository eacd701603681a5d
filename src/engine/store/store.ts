import { existsSync, readFileSync, statSync } from "node:fs";
import path from "node:path";
import * as z from "zod";
import { getErrorMessage, UserError } from "../../core/errors";
import { STORE_FORMAT } from "../../core/run";
import { toPortablePath } from "../datasets/files";
import { isInside } from "../files/paths";
import { replaceFile } from "../files/replace";
import { createStoreError, parseRecord } from "./log";
import { adoptWorkspaceGroup, ensurePrivateDirectory, isPermissionError, restrictAccess } from "./permissions";

export const STORE_DIRECTORY = ".second-read";

const StoreFile = z.object({ format: z.number() });

/** The `.second-read/` directory of a workspace. Nothing is created until something is written. */
export class Store {
  readonly root: string;

  constructor(readonly workspaceDirectory: string) {
    this.root = path.join(workspaceDirectory, STORE_DIRECTORY);
  }

  getPath(...parts: string[]): string {
    return path.join(this.root, ...parts);
  }

  /** Where all that comes from one image is filed. */
  getImageDirectory(hash: string): string {
    return this.getPath("pictures", hash.slice(0, 2), hash.slice(0, 32));
  }

  /** Refuses a store that a newer release wrote, before anything in it is read or changed. Restricts access to any other. */
  check(): void {
    const format = this.readJson(this.getPath("store.json"), StoreFile)?.format;
    if (format === undefined) return;
    if (format > STORE_FORMAT)
      throw new UserError(
        "store",
        `${this.root} was written by a newer Second Read (format ${format}; this release reads ${STORE_FORMAT}).`,
        "Update Second Read. The folder has not been changed.",
      );
    restrictAccess(this.root, this.workspaceDirectory);
  }

  /** Makes the directory ready to be written. */
  open(): void {
    this.check();
    if (this.isCurrent()) return;
    // Older releases refuse the store from here on. Its earlier runs stay as they are: see `format-1.ts`.
    if (existsSync(this.getPath("store.json"))) return this.markAsCurrent();
    this.write(this.getPath(".gitignore"), "*\n");
    adoptWorkspaceGroup(this.root, this.workspaceDirectory);
    restrictAccess(this.root, this.workspaceDirectory);
    this.write(this.getPath("store.json"), JSON.stringify({ format: STORE_FORMAT }));
  }

  private isCurrent(): boolean {
    return this.readJson(this.getPath("store.json"), StoreFile)?.format === STORE_FORMAT;
  }

  private markAsCurrent(): void {
    try {
      this.write(this.getPath("store.json"), JSON.stringify({ format: STORE_FORMAT }));
    } catch (error) {
      if (!isPermissionError(error)) throw error;
    }
  }

  /** A path that stays the same when the workspace moves: relative if `file` is inside it. */
  toStoredPath(file: string): string {
    const relativePath = toPortablePath(this.workspaceDirectory, file);
    return isInside(relativePath) ? relativePath : file;
  }

  /** Where `file` is now, given that it was recorded when the workspace was at `origin`, on any platform. */
  relocate(file: string, origin = this.inferOrigin(file)): string {
    if (origin === this.workspaceDirectory) return file;
    const [from = "", to = ""] = [origin, file].map((each) => `/${each.replaceAll("\\", "/")}`);
    const relativePath = path.posix.relative(from, to);
    const moved = path.resolve(this.workspaceDirectory, relativePath);
    // A file outside the workspace may have stayed behind, or have moved along with it.
    return isInside(relativePath) || (!existsSync(file) && existsSync(moved)) ? moved : file;
  }

  /** Where the workspace was when `file` was recorded, judged by the longest end of its path that the workspace has. */
  inferOrigin(file: string): string {
    const { workspaceDirectory } = this;
    if (isInside(path.relative(workspaceDirectory, path.resolve("/", file)))) return workspaceDirectory;
    const segments = file.split(/[\\/]/);
    const start = segments.findIndex(
      (_, index) => index > 0 && existsSync(path.join(workspaceDirectory, ...segments.slice(index))),
    );
    const origin = segments.slice(0, start).join("/");
    // A file that still exists was in this workspace only if this is a copy of the one that holds it.
    return start > 0 && (!existsSync(file) || existsSync(path.join(origin, STORE_DIRECTORY)))
      ? origin
      : workspaceDirectory;
  }

  /** Replaces a file whole, so that a reader or a crash never meets half of it. */
  write(file: string, content: string | Uint8Array): void {
    try {
      replaceFile(file, content, ensurePrivateDirectory(path.dirname(file)));
    } catch (cause) {
      throw createStoreError(cause);
    }
  }

  /** For writes that stored results do not depend on. Returns false if the store exists and is read-only. */
  tryWrite(write: () => void): boolean {
    this.open();
    try {
      write();
      return true;
    } catch (error) {
      if (isPermissionError(error)) return false;
      throw error;
    }
  }

  read(file: string): Buffer | undefined {
    try {
      return statSync(file, { throwIfNoEntry: false })?.isFile() ? readFileSync(file) : undefined;
    } catch (cause) {
      if (!isPermissionError(cause)) throw cause;
      const remedy = "Ask its owner for read permission, or use a workspace of your own.";
      throw new UserError("store", `Cannot read the store: ${getErrorMessage(cause)}.`, remedy, { cause });
    }
  }

  readJson<T>(file: string, schema: z.ZodType<T>): T | undefined {
    const bytes = this.read(file);
    // Compiling a schema takes longer than parsing one file with it.
    return bytes && parseRecord(bytes.toString(), schema, { jitless: true });
  }
}
