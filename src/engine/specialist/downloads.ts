import path from "node:path";
import type { TrainingConfig } from "../../core/specialist";
import { downloadFile } from "../files/download";
import { fetchBinaries, findBinding, RUNTIME } from "./binaries";
import { type FileInfo, resolveSource, type Source } from "./sources";

/** The runtime or a model's weights. */
export interface Download {
  name: string;
  bytes: number | null;
}

interface Options {
  signal?: AbortSignal;
  onProgress?: (name: string, bytes: number, total: number) => void;
}

export const getHubUrl = () => (process.env.HF_ENDPOINT || "https://huggingface.co").replace(/\/$/, "");

const sumBytes = (files: string[], info: FileInfo) => files.reduce((sum, file) => sum + info[file]!.bytes, 0);

function listIncompleteSources(config: TrainingConfig): Source[] {
  const sources = [resolveSource(config, "textModel"), resolveSource(config, "imageModel")];
  return sources.filter(({ missing }) => missing.length > 0);
}

/** What must be downloaded before `config` can run here. It makes no network request. */
// eslint-disable-next-line @typescript-eslint/require-await -- so that an invalid config rejects, as it does in `download`
export async function listMissingDownloads(config: TrainingConfig): Promise<Download[]> {
  const models = listIncompleteSources(config).map(({ name, missing, pins }) => ({
    name,
    bytes: pins ? sumBytes(missing, pins) : null,
  }));
  return findBinding() ? models : [{ name: RUNTIME.name, bytes: RUNTIME.bytes }, ...models];
}

/** Downloads what `listMissingDownloads` lists. Call it only once the user has agreed. */
export async function download(config: TrainingConfig, { signal, onProgress }: Options): Promise<void> {
  const sources = listIncompleteSources(config);
  if (!findBinding())
    await fetchBinaries({ signal, onProgress: (bytes) => onProgress?.(RUNTIME.name, bytes, RUNTIME.bytes) });
  for (const { name, directory, missing, pins } of sources) {
    const info = pins ?? (await (await import("./hub")).fetchFileInfo(getHubUrl(), name, missing, signal));
    for (const [index, file] of missing.entries()) {
      const url = `${getHubUrl()}/${name}/resolve/main/${file}`;
      const earlierBytes = sumBytes(missing.slice(0, index), info);
      await downloadFile(
        { url, file: path.join(directory, file), checksum: info[file]!.checksum },
        { signal, onProgress: (bytes) => onProgress?.(name, earlierBytes + bytes, sumBytes(missing, info)) },
      );
    }
  }
}
