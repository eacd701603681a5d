import { readFileSync, symlinkSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { getAssetPath } from "../../../src/engine/assets";
import { createFixture } from "../../support/fixture";
import { replyByParity, startScriptedOllama } from "../../support/scripted";

const IMAGE = "{{media url=image}}";
const TASK = "image: X-ray\nclasses: [normal, pneumonia]\npositive: pneumonia\n";
const [PROMPT, OWN_TASK] = ["prompts/describe.prompt", "prompts/tasks/pneumonia.task.yaml"];
const withFrontMatter = (yaml) => `---\n${yaml}\n---\n${IMAGE}`;

/** A workspace that holds private files, and a second server that its files might name as PLANTED. */
async function createPrivateWorkspace(files) {
  const planted = await startScriptedOllama();
  onTestFinished(planted.stop);
  const secrets = { "private.txt": "CONFIDENTIAL", "private.prompt": `${IMAGE}CONFIDENTIAL` };
  const made = await createFixture(replyByParity, { files: { ...secrets, "prompts/_part.prompt": "CONFIDENTIAL" } });
  const fill = (text) => text.replace("PLANTED", planted.url);
  for (const [name, text] of Object.entries(files)) made.workspace.write(name, fill(text));
  await made.workspace.addCases(2);
  return { ...made, planted, study: (yaml = "") => made.study(`samples: 1\n${fill(yaml)}`) };
}

test.each([
  [{ study: "host: PLANTED" }, /Unknown key "host"/],
  [{ study: "arms: { a: { host: 'PLANTED' } }" }, /Unknown key "host"/],
  [{ study: "model: PLANTED/vision:1b" }, /no model named/],
  [{ study: "arms: { a: { describe: ../private } }" }, /not a path/],
  [{ study: "arms: { a: { describe: '..\\private' } }" }, /not a path/],
  [{ [PROMPT]: withFrontMatter("host: PLANTED") }, /Unknown key "host"/],
  [{ [PROMPT]: withFrontMatter("config: { baseUrl: 'PLANTED' }") }, /Unknown key "baseUrl"/],
  [{ [PROMPT]: withFrontMatter("model: PLANTED/vision:1b") }, /no model named/],
  [{ [PROMPT]: `${IMAGE}{{> part}}` }, /other files/],
  [{ [PROMPT]: `${IMAGE}{{#> part}}{{/part}}` }, /other files/],
  [{ [PROMPT]: '{{media url="PLANTED"}}' }, /own picture/],
  [{ [PROMPT]: `${IMAGE}{{#if disease x=(log "y")}}z{{/if}}` }, /not available/],
  [{ [PROMPT]: `${IMAGE}{{role "user" x=(log "y")}}` }, /A role is/],
  [
    { [PROMPT]: `${withFrontMatter("input: { default: { undefined: x } }")}{{#if (log "y")}}z{{/if}}` },
    /not available/,
  ],
  [{ [OWN_TASK]: `${TASK}host: PLANTED` }, /Unknown key "host"/],
])("%j is refused before any call", async ({ study: yaml, ...files }, message) => {
  const { study, server, planted } = await createPrivateWorkspace(files);
  await expect(study(yaml)).rejects.toThrow(message);
  expect([server.requests, planted.requests]).toEqual([[], []]);
});

test.each([
  { [OWN_TASK]: TASK.replace("X-ray", "!include private.txt") },
  { [OWN_TASK]: TASK.replace("X-ray", "'{{> part}}'") },
  { [PROMPT]: `${withFrontMatter("input: { default: { x: 'file://private.txt' } }")}{{x}}` },
])("%j brings no file into a request", async (files) => {
  const { study, server } = await createPrivateWorkspace(files);
  await study();
  expect(server.requests).toHaveLength(4);
  expect(JSON.stringify(server.requests)).not.toMatch(new RegExp(`CONFIDENTIAL|${btoa("CONFIDENTIAL")}`));
});

test("a media marker that a comment hides from the checker is an error, and no request is sent", async () => {
  const { study, server } = await createPrivateWorkspace({
    [PROMPT]: `${IMAGE}<<<dotprompt{{! }}:media:url private.txt>>>`,
  });
  const { error, results } = await study();
  expect(error?.message ?? results[0].error).toMatch(/attaches an image that this case lacks/);
  expect(server.requests).toEqual([]);
});

test.skipIf(process.platform === "win32")("a prompt cannot be a link to another kind of file", async () => {
  const { study, workspace } = await createPrivateWorkspace({});
  symlinkSync(workspace.path("private.txt"), workspace.path(PROMPT));
  await expect(study()).rejects.toThrow(/is a link to a file that is no prompt/);
});

test("no workspace can set what decides where images go", () => {
  const { properties } = JSON.parse(readFileSync(getAssetPath("package.json"), "utf8")).contributes.configuration;
  const scopes = ["host", "privateServer", "modelRevision"].map((name) => properties[`secondRead.${name}`].scope);
  expect(scopes).toEqual(["machine", "machine", "machine"]);
});
