import { homedir } from "node:os";
import path from "node:path";
import { MedmnistName, MedmnistSize } from "../../core/data";
import { downloadFile, type DownloadOptions } from "../files/download";
import { MEDMNIST } from "./medmnist";

interface Archive {
  url: string;
  /** The local path, which MedMNIST's Python package also uses. */
  file: string;
  md5: string;
}

export function getMedmnistArchive(name: MedmnistName, size: MedmnistSize): Archive {
  const fileName = size === 28 ? `${name}.npz` : `${name}_${size}.npz`;
  const site = process.env.SECOND_READ_MEDMNIST_URL || "https://zenodo.org/records/10519652/files";
  return {
    url: `${site.replace(/\/$/, "")}/${fileName}?download=1`,
    file: path.resolve(process.env.SECOND_READ_MEDMNIST_DIR || path.join(homedir(), ".medmnist"), fileName),
    md5: MEDMNIST[name].md5[size],
  };
}

/** Downloads a set and returns its path. The file appears only once it is complete and its MD5 matches. */
export async function downloadMedmnist(
  name: MedmnistName,
  size: MedmnistSize,
  options: DownloadOptions = {},
): Promise<string> {
  const { url, file, md5 } = getMedmnistArchive(name, size);
  await downloadFile({ url, file, checksum: { algorithm: "md5", hex: md5 } }, options);
  return file;
}

/** Downloads what a "downloadNeeded" error names in `details.subject`. */
export async function downloadSubject(subject: string, options?: DownloadOptions): Promise<string> {
  const [name, size] = subject.split(":");
  return downloadMedmnist(MedmnistName.parse(name), MedmnistSize.parse(Number(size)), options);
}
