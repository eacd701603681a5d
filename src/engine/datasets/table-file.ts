import { readFile } from "node:fs/promises";
import { promisify } from "node:util";
import { gunzip } from "node:zlib";
import { getErrorMessage, UserError } from "../../core/errors";
import { isGzip } from "../images/sniff";
import { statPath, throwUnreadable } from "./files";

const MAX_BYTES = 256 << 20;
const SIZE_REMEDY = "Keep only the columns that the study needs.";

async function decompressTable(file: string, bytes: Buffer): Promise<Buffer> {
  try {
    return await promisify(gunzip)(bytes, { maxOutputLength: MAX_BYTES });
  } catch (cause) {
    if ((cause as NodeJS.ErrnoException).code === "ERR_BUFFER_TOO_LARGE")
      throw new UserError("badData", `${file} is larger than 256 MB when decompressed.`, SIZE_REMEDY);
    const message = `${file} cannot be decompressed as gzip: ${getErrorMessage(cause)}.`;
    throw new UserError("badData", message, "Download or copy it again.", { cause });
  }
}

/** Reads the bytes of a label or question file. gzip is detected by content, since browsers may decompress a download. */
export async function readTableFile(file: string): Promise<Buffer> {
  if (/\.(xls|xlsb|ods|numbers|parquet|feather)(\.gz)?$/i.test(file))
    throw new UserError("badData", `${file} is in a format that is not read.`, "Save it as .xlsx or CSV.");
  if (/\.(zip|7z|rar|bz2|xz|zst|tar|tgz|tar\.gz)$/i.test(file))
    throw new UserError("badData", `${file} is a compressed archive that is not read.`, "Extract the table from it.");
  if ((await statPath(file)).size > MAX_BYTES)
    throw new UserError("badData", `${file} is larger than 256 MB.`, SIZE_REMEDY);
  const bytes = await readFile(file).catch((error: unknown) => throwUnreadable(file, error));
  return isGzip(bytes) ? decompressTable(file, bytes) : bytes;
}
