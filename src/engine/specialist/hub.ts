import { listFiles } from "@huggingface/hub";
import { type Checksum, createDownloadError, createProxyFetch } from "../files/download";
import type { FileInfo } from "./sources";

/** The checksum and size of each of `files` in a model's repository. `listFiles` follows the listing's pages. */
export async function fetchFileInfo(
  hubUrl: string,
  repo: string,
  files: string[],
  signal?: AbortSignal,
): Promise<FileInfo> {
  const found = new Map<string, FileInfo[string]>();
  try {
    for await (const { path, size, oid = "", lfs } of listFiles({ repo, hubUrl, fetch: createProxyFetch(signal) })) {
      // The Hub gives the SHA-256 of an LFS file, and the Git object id of any other.
      const checksum: Checksum = lfs
        ? { algorithm: "sha256", hex: lfs.oid }
        : { algorithm: "sha1", hex: oid, prefix: `blob ${size}\0` };
      found.set(path, { bytes: size, checksum });
    }
    const absent = files.find((file) => !found.has(file));
    if (absent) throw new Error(`${repo} has no ${absent}`);
    return Object.fromEntries(found);
  } catch (error) {
    signal?.throwIfAborted();
    const remedy = "Check the model's name, or download its files another way and give their directory.";
    throw createDownloadError(`${hubUrl}/${repo}`, remedy, error);
  }
}
