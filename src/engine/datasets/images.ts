import path from "node:path";
import pMap from "p-map";
import { IMAGE_EXTENSIONS } from "../../core/image";
import { looksLikeImage } from "../images/sniff";
import { FILE_CONCURRENCY, type Listing, toPortablePath } from "./files";
import type { Image } from "./source";

/** The name without its image extension, of which ".nii.gz" is one. */
export function removeExtension(name: string): string {
  const lower = name.toLowerCase();
  const extension = IMAGE_EXTENSIONS.find((ending) => lower.endsWith(ending));
  return extension ? name.slice(0, -extension.length) : name;
}

/** Selects images by extension, and otherwise by content, since DICOM files often have no extension. */
export async function listImageNames({ directory, files }: Pick<Listing, "directory" | "files">): Promise<string[]> {
  const isImage = async (name: string) => removeExtension(name) !== name || looksLikeImage(path.join(directory, name));
  const verdicts = await pMap(files, isImage, { concurrency: FILE_CONCURRENCY });
  return files.filter((_, index) => verdicts[index]);
}

/** `root` and `file` are normalized, so the id of a file under `root` is a suffix, which is faster than a relative path. */
export function createImage(root: string, file: string): Image {
  const id = file.startsWith(root + path.sep)
    ? file.slice(root.length + 1).replaceAll(path.sep, "/")
    : toPortablePath(root, file);
  return { id: id.normalize("NFC"), sources: { image: { kind: "file", path: file } } };
}
