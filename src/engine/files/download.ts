import { createHash } from "node:crypto";
import { writeFile } from "node:fs/promises";
import { getErrorMessage, UserError } from "../../core/errors";
import { replacePath } from "./replace";

export interface DownloadOptions {
  signal?: AbortSignal;
  /** `total` is null if the response has no Content-Length. */
  onProgress?: (bytes: number, total: number | null) => void;
}

export interface Checksum {
  algorithm: "md5" | "sha1" | "sha256" | "sha512";
  hex: string;
  /** Hashed before the content, as Git does. */
  prefix?: string;
}

/** Node's `fetch` ignores the proxy variables. Without them it is preferred, since VS Code patches in its proxy setting. */
export function createProxyFetch(signal?: AbortSignal): typeof fetch {
  return async (url) => {
    const { env } = process;
    if (!(env.https_proxy || env.HTTPS_PROXY || env.http_proxy || env.HTTP_PROXY)) return fetch(url, { signal });
    const undici = await import("undici");
    const dispatcher = new undici.EnvHttpProxyAgent();
    return (await undici.fetch(url as string, { signal, dispatcher })) as unknown as Response;
  };
}

export function createDownloadError(url: string, remedy: string, cause: unknown): UserError {
  // `fetch` keeps the network error in `cause`.
  const reason = getErrorMessage((cause as Error).cause ?? cause) || getErrorMessage(cause);
  return new UserError("badData", `The download of ${url} failed: ${reason}.`, remedy, { cause });
}

/** Creates `file` only once the download is complete and matches `checksum`. */
export async function downloadFile(
  { url, file, checksum }: { url: string; file: string; checksum: Checksum },
  { signal, onProgress }: DownloadOptions,
  remedy = `Try again, or download it another way and save it as ${file}.`,
): Promise<void> {
  async function* verifyChunks(response: Response) {
    const hash = createHash(checksum.algorithm).update(checksum.prefix ?? "");
    const total = Number(response.headers.get("content-length")) || null;
    let bytes = 0;
    for await (const chunk of response.body as unknown as AsyncIterable<Uint8Array>) {
      hash.update(chunk);
      bytes += chunk.length;
      onProgress?.(bytes, total);
      yield chunk;
    }
    const received = hash.digest("hex");
    if (received === checksum.hex) return;
    throw new Error(`its ${checksum.algorithm.toUpperCase()} is ${received}, not the published ${checksum.hex}`);
  }
  try {
    const response = await createProxyFetch(signal)(url);
    if (!response.ok) {
      await response.body?.cancel();
      throw new Error(`the server answered ${response.status} ${response.statusText}`);
    }
    await replacePath(file, (temporaryPath) => writeFile(temporaryPath, verifyChunks(response), { signal }));
  } catch (error) {
    signal?.throwIfAborted();
    throw createDownloadError(url, remedy, error);
  }
}
