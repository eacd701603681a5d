import { execFile } from "node:child_process";
import { randomBytes } from "node:crypto";
import { lookup } from "node:dns/promises";
import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import os from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { findFreePort, spawnGuarded, type GuardedProcess } from "../../src/engine/providers/managed/guarded";
import { onPath, run } from "./tools";

const isInstalled = () => ["munged", "slurmctld", "slurmd", "sbatch"].every(onPath);

/** Why no test cluster can run here, if none can. */
export async function explainMissingSlurm(): Promise<string | undefined> {
  if (process.getuid?.() !== 0) return "Slurm's daemons need root";
  if (!isInstalled() && !onPath("apt-get")) return "Slurm is not installed, and there is no apt-get";
  // The daemons listen on the address of the machine's name, or else on all.
  const resolved = await lookup(os.hostname(), 4).catch(() => undefined);
  return resolved?.address.startsWith("127.") ? undefined : "this machine's name is not a loopback address";
}

async function ensureSlurm(): Promise<void> {
  if (isInstalled()) return;
  const env = { ...process.env, DEBIAN_FRONTEND: "noninteractive" };
  const packages = ["slurmctld", "slurmd", "slurm-client", "munge"];
  await run("apt-get", ["update", "-qq"], { env });
  await run("apt-get", ["install", "-y", "-qq", "--no-install-recommends", ...packages], { env });
}

async function createSlurmConfig(directory: string): Promise<string> {
  const host = os.hostname().split(".")[0]!;
  const { address } = await lookup(os.hostname(), 4);
  return `ClusterName=test
SlurmctldHost=${host}(${address})
SlurmctldPort=${await findFreePort()}
SlurmdPort=${await findFreePort()}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthType=auth/munge
AuthInfo=socket=${directory}/munge.sock,cred_expire=10
SlurmUser=root
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
StateSaveLocation=${directory}/state
SlurmdSpoolDir=${directory}/spool
SlurmctldPidFile=${directory}/ctl.pid
SlurmdPidFile=${directory}/d.pid
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=2
NodeName=${host} NodeAddr=${address} CPUs=16 RealMemory=65536 State=UNKNOWN
PartitionName=p Nodes=ALL Default=YES State=UP
`;
}

export interface TestCluster {
  /** Points Slurm's commands at this cluster. */
  env: NodeJS.ProcessEnv;
  runCommand: (program: string, ...args: string[]) => Promise<string>;
  stop: () => Promise<void>;
}

/** A Slurm of one node on loopback, in a temporary directory. It claims the cores and memory of two tasks. */
export async function startSlurm(): Promise<TestCluster> {
  await ensureSlurm();
  const directory = await mkdtemp(path.join(os.tmpdir(), "slurm-"));
  const resolvePath = (name: string) => path.join(directory, name);
  await Promise.all([mkdir(resolvePath("state")), mkdir(resolvePath("spool"))]);
  await writeFile(resolvePath("key"), randomBytes(1024), { mode: 0o600 });
  await writeFile(resolvePath("slurm.conf"), await createSlurmConfig(directory));

  const env = { SLURM_CONF: resolvePath("slurm.conf") };
  const options = { env: { ...process.env, ...env } };
  const runCommand = async (program: string, ...args: string[]) =>
    (await promisify(execFile)(program, args, options)).stdout.trim();
  const daemons: GuardedProcess[] = [];
  const start = async (program: string, args: string[], ready: () => Promise<unknown>) => {
    const daemon = spawnGuarded(program, args, options.env);
    let lastLine = "";
    daemons.push(daemon);
    daemon.lines.on("line", (line) => (lastLine = line));
    for (const deadline = Date.now() + 60_000; !(await ready().catch(() => false)); await sleep(250))
      if (Date.now() > deadline) throw new Error(`${program} did not start: ${lastLine}`);
  };
  const stop = async () => {
    await Promise.all(daemons.map((daemon) => daemon.stop()));
    await rm(directory, { recursive: true, force: true, maxRetries: 5 });
  };
  try {
    const socket = `--socket=${resolvePath("munge.sock")}`;
    const files = [
      `--key-file=${resolvePath("key")}`,
      `--pid-file=${resolvePath("m.pid")}`,
      `--seed-file=${resolvePath("seed")}`,
    ];
    await start("munged", ["-F", "-f", socket, ...files], () => runCommand("munge", socket, "--no-input"));
    await start("slurmctld", ["-D"], () => runCommand("scontrol", "ping"));
    await start("slurmd", ["-D"], async () => (await runCommand("sinfo", "--noheader", "--format=%t")) === "idle");
  } catch (error) {
    await stop();
    throw error;
  }
  return { env, runCommand, stop };
}
