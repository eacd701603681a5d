import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import * as vscode from "vscode";

async function waitUntil(find) {
  for (let attempt = 0; attempt < 600; attempt++) {
    const found = await find();
    if (found) return found;
    await sleep(100);
  }
  assert.fail(`Timed out waiting for ${find}`);
}

const getUri = (name) => vscode.Uri.joinPath(vscode.workspace.workspaceFolders[0].uri, name);

async function listCompletions(name, line, character) {
  await vscode.workspace.openTextDocument(getUri(name));
  const { items } = await vscode.commands.executeCommand(
    "vscode.executeCompletionItemProvider",
    getUri(name),
    new vscode.Position(line, character),
  );
  return items.filter(({ kind }) => kind !== vscode.CompletionItemKind.Text).map(({ label }) => label);
}

/** Expects exactly one diagnostic for each entry of `patterns`, whose keys are line numbers from 1. */
async function expectDiagnostics(name, patterns) {
  const { uri } = await vscode.workspace.openTextDocument(getUri(name));
  await waitUntil(() => vscode.languages.getDiagnostics(uri).length > 0);
  const messages = vscode.languages
    .getDiagnostics(uri)
    .map(({ range, message }) => [`${range.start.line + 1}`, message]);
  assert.deepEqual(
    messages.map(([line]) => line).sort(),
    Object.keys(patterns).sort(),
    `${name}: ${messages.join("; ")}`,
  );
  for (const [line, message] of messages) assert.match(message, patterns[line]);
}

/** Runs inside the extension host: in desktop VS Code through @vscode/test-electron, or else in code-server. */
export async function run() {
  const document = await vscode.workspace.openTextDocument(getUri("prompts/diagnose.prompt"));
  assert.equal(document.languageId, "second-read-prompt");
  const problem = await waitUntil(() => vscode.languages.getDiagnostics(document.uri)[0]);
  assert.deepEqual([problem.range.start.line, problem.severity], [3, vscode.DiagnosticSeverity.Error]);
  assert.match(problem.message, /Did you mean "description"/);

  assert.ok((await listCompletions("prompts/diagnose.prompt", 3, 2)).includes("description"));
  assert.ok((await listCompletions("prompts/diagnose.prompt", 1, 10)).includes("maxOutputTokens"));
  assert.ok((await listCompletions("a.study.yaml", 1, 6)).includes("colorectal-cancer"));
  assert.ok((await listCompletions("a.study.yaml", 3, 15)).includes("chain-of-thought"));
  assert.ok((await listCompletions("a.study.yaml", 5, 4)).includes("diagnoseModel"));

  const describePrompts = await listCompletions("misspelt.study.yaml", 3, 17);
  assert.ok(
    describePrompts.includes("describe.dictated") && !describePrompts.includes("diagnose"),
    `${describePrompts}`,
  );
  const pipeline = "prompts/pipelines/second-look.pipeline.yaml";
  assert.ok((await listCompletions(pipeline, 3, 22)).includes("correct"));
  assert.deepEqual(await listCompletions(pipeline, 3, 48), ["describe"]);
  assert.ok((await listCompletions(pipeline, 2, 14)).includes("inputs"));

  await expectDiagnostics("misspelt.study.yaml", { 1: /dta/, 4: /descibe/ });
  await expectDiagnostics("task.study.yaml", { 2: /pnemonia/ });
  await expectDiagnostics("prompts/unclosed.prompt", { 2: /each block its end/ });
  await expectDiagnostics("prompts/braces.prompt", { 2: /classes/ });
  await expectDiagnostics("prompts/pipelines/broken.pipeline.yaml", { 3: /descibe/ });

  await vscode.workspace.fs.delete(document.uri);
  assert.ok((await listCompletions("a.study.yaml", 3, 15)).includes("second-look"));
  await vscode.commands.executeCommand("secondRead.diagnoseSample");
  await waitUntil(() =>
    vscode.window.tabGroups.all.flatMap(({ tabs }) => tabs).find(({ label }) => label === "sample-chest.png"),
  );
}
