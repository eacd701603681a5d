import os from "node:os";
import path from "node:path";
import which from "which";
import { UserError } from "../../../core/errors";
import { DEFAULT_URL } from "../address";

/** Where Ollama's installers put it. An editor started from the desktop often has none of these on its PATH. */
function listInstallDirectories(): string[] {
  const home = os.homedir();
  switch (process.platform) {
    case "win32":
      return [path.join(process.env.LOCALAPPDATA ?? path.join(home, "AppData", "Local"), "Programs", "Ollama")];
    case "darwin":
      return [
        ...["/", home].map((base) => path.join(base, "Applications/Ollama.app/Contents/Resources")),
        "/opt/homebrew/bin",
        "/usr/local/bin",
      ];
    default:
      return ["/usr/local/bin", "/usr/bin", "/snap/bin", path.join(home, ".local/bin")];
  }
}

export async function findOllama(): Promise<string | undefined> {
  // Only full paths are tried: the working directory is the workspace, and must not supply the program.
  const listed = (process.env.PATH ?? "").split(path.delimiter);
  // Windows allows quotes around an entry.
  const directories = [...listed.map((entry) => entry.replace(/^"(.*)"$/, "$1")), ...listInstallDirectories()];
  const name = process.platform === "win32" ? "ollama.exe" : "ollama";
  for (const directory of directories.filter((entry) => path.isAbsolute(entry))) {
    const found = await which(path.join(directory, name), { nothrow: true });
    if (found) return found;
  }
  return undefined;
}

/** `hasTriedDefaultUrl` adds to the error that no Ollama is running either. */
export async function requireOllama(hasTriedDefaultUrl: boolean): Promise<string> {
  const binary = await findOllama();
  if (binary) return binary;
  throw new UserError(
    "ollamaMissing",
    `Ollama is not installed here${hasTriedDefaultUrl ? `, and nothing answers at ${DEFAULT_URL}` : ""}.`,
    "Get it from https://ollama.com/download, or name another server with --host or secondRead.host.",
  );
}
