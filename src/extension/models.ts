import * as vscode from "vscode";
import { describeDevice, type Engine, formatBytes, isLoopback, type ModelRef, SUGGESTED_MODELS } from "../index";
import { choose, withDownload } from "./dialogs";
import type { Host } from "./host";

export async function pullModel(engine: Engine, name: string): Promise<true> {
  await withDownload(`Downloading ${name}`, (signal, show) => engine.servers.pull(name, signal, show));
  return true;
}

/** Lists the server's own models, and offers the suggested ones that it lacks. */
export async function pickModel(host: Host, engine: Engine, vision: boolean): Promise<string | undefined> {
  await host.requireTrust();
  const { servers } = engine;
  const models = vision ? await servers.listVisionModels() : await (await servers.getPrimary()).server.listModels();
  host.completeWalkthroughStep("hasServer");
  const installed = models.map(({ name, bytes }) => ({
    label: name,
    description: bytes ? formatBytes(bytes) : "",
    missing: false,
  }));
  const offered = Object.entries(SUGGESTED_MODELS)
    .filter(([name]) => !models.some((model) => model.name === name))
    .map(([label, size]) => ({ label, description: `download, ${size}`, missing: true }));
  const title = vision ? "Choose a vision model" : "Choose the second stage's model";
  const choice = await choose([...installed, ...offered], { title });
  if (choice?.missing) await pullModel(engine, choice.label);
  if (choice) host.completeWalkthroughStep("hasModel");
  return choice?.label;
}

export async function saveDefaultModel(name: string): Promise<void> {
  const configuration = vscode.workspace.getConfiguration("secondRead");
  await configuration.update("model", name, configuration.inspect("model")?.workspaceValue === undefined);
}

export async function chooseDefaultModel(host: Host, engine: Engine): Promise<boolean> {
  const name = await pickModel(host, engine, true);
  if (name) await saveDefaultModel(name);
  return name !== undefined;
}

/** Where images go and, if the model is loaded, what it runs on. */
export async function describeServer({ servers }: Engine, model?: ModelRef): Promise<string> {
  const remote = servers.namedUrls.filter((url) => !isLoopback(url));
  const here = vscode.env.remoteName ? "the workspace's machine" : "this machine";
  const location = remote.length > 0 ? `Images go to ${remote.join(", ")}` : `Images stay on ${here}`;
  const share = model && (await servers.getGpuShare(model));
  return share === undefined ? location : `${location} · model runs ${describeDevice(share)}`;
}
