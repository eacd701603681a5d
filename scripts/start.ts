// npm start [-- IMAGE FLAGS…]
import { buildAll } from "./build/bundles";
import { chooseFirstModel, CLI, SAMPLE_IMAGE } from "./setup/first-model";
import { ensureOllama, withOllama } from "./setup/ollama";
import { runScript, runForStatus } from "./setup/tools";

const args = process.argv.slice(2);
const hasFlag = (flag: string) => args.some((arg) => arg === flag || arg.startsWith(`${flag}=`));

function diagnose(flags: string[], env: NodeJS.ProcessEnv): Promise<number> {
  const image = args[0] === undefined || args[0].startsWith("-") ? [SAMPLE_IMAGE] : [];
  const task = hasFlag("--task") ? [] : ["--task", "pneumonia"];
  // Ctrl-C is for the CLI, which keeps the reads that are done.
  process.on("SIGINT", () => undefined);
  // npm runs scripts in the package's directory, and INIT_CWD is where the user's paths start.
  const options = { env, cwd: process.env.INIT_CWD };
  return runForStatus(process.execPath, [CLI, "diagnose", ...image, ...args, ...task, ...flags], options);
}

runScript(async () => {
  await buildAll();
  if (hasFlag("--host")) return diagnose([], process.env);
  if (hasFlag("--model")) return diagnose([], withOllama(await ensureOllama()));
  const { name, env, release } = await chooseFirstModel();
  return diagnose(["--model", name], env).finally(release);
});
