import { isUtf8 } from "node:buffer";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { type ErrorCode, UserError } from "../../core/errors";

/** What the decoder emits for a byte sequence that is invalid in the file's encoding. */
export const REPLACEMENT_CHARACTER = "\uFFFD";

export interface DecodedText {
  text: string;
  /** Whether invalid bytes were replaced with `REPLACEMENT_CHARACTER`. */
  isLossy: boolean;
}

/** Decodes UTF-8, or UTF-16 with a byte order mark. Every text file that a user supplies is decoded here. */
export function decodeText(bytes: Buffer): DecodedText {
  const text = legacyHookDecode(bytes);
  return { text, isLossy: text.includes(REPLACEMENT_CHARACTER) && !isUtf8(bytes) };
}

export function createEncodingError(code: ErrorCode, file: string, line: number): UserError {
  const message = `${file} is not valid UTF-8 on line ${line}. Its encoding is probably Windows-1252 or another legacy code page.`;
  const remedy = 'Save it as UTF-8. In Excel, choose the file type "CSV UTF-8" or .xlsx.';
  return new UserError(code, message, code === "badData" ? remedy : "Save it as UTF-8.", { subject: file, line });
}

/** Returns the text of a file whose whole content is used, or throws an error that names its first invalid line. */
export function requireValidText({ text, isLossy }: DecodedText, code: ErrorCode, file: string): string {
  if (!isLossy) return text;
  const line = text.slice(0, text.indexOf(REPLACEMENT_CHARACTER)).split(/\r\n?|\n/).length;
  throw createEncodingError(code, file, line);
}
