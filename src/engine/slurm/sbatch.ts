import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { getErrorMessage, UserError } from "../../core/errors";

/** Submits a script from the workspace, and returns the job id. */
export async function runSbatch(workspace: string, args: string[]): Promise<string> {
  // Slurm stores a job's environment, and no task uses a named server.
  const env = { ...process.env, SECOND_READ_API_KEY: undefined, OLLAMA_HOST: undefined };
  try {
    const { stdout } = await promisify(execFile)("sbatch", ["--parsable", ...args], { cwd: workspace, env });
    const jobId = /^(\d+)(;.*)?$/m.exec(stdout)?.[1];
    if (jobId) return jobId;
    throw new Error("it gave no job number");
  } catch (cause) {
    const { code, stderr } = cause as { code?: unknown; stderr?: string };
    if (code === "ENOENT")
      throw new UserError(
        "badOption",
        "There is no sbatch on this machine.",
        "Run this on the cluster's login node, or add --print-script to see the script.",
      );
    throw new UserError(
      "badOption",
      `Slurm refused the job: ${stderr?.trim() || getErrorMessage(cause)}.`,
      "Check --partition, --gpus, --time, --mem and --sbatch.",
      { cause },
    );
  }
}
