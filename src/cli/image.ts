import { mkdirSync, statSync, writeFileSync } from "node:fs";
import path from "node:path";
import { describeImage, getCtWindow, getErrorMessage, hasForeignContent, UserError } from "../index";
import { type CommonFlags, getView, type ViewFlags } from "./options";
import type { Session } from "./session";
import { printResult } from "./terminal";

type ImageFlags = CommonFlags & ViewFlags & { out: string; force?: boolean };

/** Also true through a symbolic or hard link. */
function isSameFile(first: string, second: string): boolean {
  const [a, b] = [first, second].map((file) => statSync(file, { bigint: true, throwIfNoEntry: false }));
  return a !== undefined && a.ino !== 0n && a.ino === b?.ino && a.dev === b.dev;
}

function writeImage(png: Uint8Array, image: string, { out, force }: ImageFlags): void {
  if (isSameFile(out, image))
    throw new UserError("badOption", `--out would overwrite the image ${image}.`, "Give another path.");
  if (!force && hasForeignContent(out))
    throw new UserError(
      "badOption",
      `--out would overwrite ${out}, which Second Read did not write.`,
      "Give another path, or add --force to replace it.",
    );
  mkdirSync(path.dirname(out), { recursive: true });
  writeFileSync(out, png);
}

export async function runRenderCommand({ engine }: Session, image: string, flags: ImageFlags) {
  const { info, png } = await engine.renderer.render({ kind: "file", path: path.resolve(image) }, getView(flags), {
    ctWindow: getCtWindow(engine.settings.model),
  });
  try {
    writeImage(png, image, flags);
  } catch (cause) {
    if (cause instanceof UserError) throw cause;
    throw new UserError("badOption", `Cannot write ${flags.out}: ${getErrorMessage(cause)}.`, "Give another path.", {
      cause,
    });
  }
  printResult(flags, { out: flags.out, ...info }, `Wrote ${flags.out}: ${describeImage(info)}.`);
  return true;
}
