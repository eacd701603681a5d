import path from "node:path";
import { removeExtension } from "./images";

const LOST_ZEROS = "image not found, probably because a spreadsheet removed the id's leading zeros";
const ADDED_DECIMAL = "image not found, probably because the id was saved as a decimal number";
const ROUNDED = "image not found, probably because a spreadsheet rounded the id";

const INTEGER = /^0*(\d+)(\.0+)?$/;

const getStem = (name: string) => removeExtension(name.slice(name.search(/[^\\/]*$/)));

/**
 * Returns a function that explains a missing name that a spreadsheet has converted to a number. The similar file is
 * only suggested: "2", "02" and "002" may be different images.
 */
export function createIdDiagnoser(
  paths: readonly string[],
): (name: string) => { reason: string; similarName?: string } | undefined {
  const namesByNumber = new Map<string, string>();
  for (const entry of paths) {
    const number = INTEGER.exec(getStem(entry))?.[1];
    if (number !== undefined && !namesByNumber.has(number)) namesByNumber.set(number, path.posix.basename(entry));
  }
  return (name) => {
    const stem = getStem(name);
    if (/^\d([.,]\d+)?e\+\d+$/i.test(stem)) return { reason: ROUNDED };
    const [, number = "", fraction = ""] = INTEGER.exec(stem) ?? [];
    const similarName = namesByNumber.get(number);
    if (similarName === undefined) return undefined;
    if (getStem(similarName).length > stem.length - fraction.length) return { reason: LOST_ZEROS, similarName };
    return fraction ? { reason: ADDED_DECIMAL, similarName } : undefined;
  };
}
