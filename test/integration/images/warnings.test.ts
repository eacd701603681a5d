import { expect, test } from "vitest";
import { createFixture } from "../../support/fixture";
import { replyByParity } from "../../support/scripted";
import { spawnCli } from "../../support/workspace";
import { createDicomFile, createGreyImage, createNiftiFile } from "../../unit/images/writers";

const RAMP = createGreyImage(2, 2, Uint16Array.of(1000, 2000, 3000, 4000));
const files = {
  "burned.dcm": createDicomFile({ ...RAMP, BurnedInAnnotation: "YES" }),
  "missed.dcm": createDicomFile({ ...RAMP, WindowCenter: [128], WindowWidth: [256] }),
  "volume.nii": createNiftiFile([2, 3, 4], new Int16Array(24)),
};

test.each([
  ["diagnose", []],
  ["ask", ["Is it normal?", "--no-specialist"]],
])("%s warns of burned-in text before it sends the image to another machine", async (command, commandArguments) => {
  let stderr = "";
  let stderrAtFirstRequest;
  const replyAndRecord = (request) => {
    stderrAtFirstRequest ??= stderr;
    return replyByParity(request);
  };
  const { server, workspace } = await createFixture(replyAndRecord, { files });
  const options = ["--samples", "1", "--json", "--model", "vision:1b", "--host"];
  const runCommand = (host) => spawnCli(workspace.root, [command, "burned.dcm", ...commandArguments, ...options, host]);

  // The IPv4-mapped address reaches the same scripted server, and is classified as another machine.
  const remoteRun = runCommand(server.url.replace("127.0.0.1", "[::ffff:127.0.0.1]"));
  remoteRun.child.stderr.on("data", (text) => (stderr += text));
  expect((await remoteRun).json().warnings).toEqual([expect.stringMatching(/burned-in text.* goes to http/)]);
  expect(stderrAtFirstRequest).toContain("burned-in text");

  expect((await runCommand(server.url)).json().warnings).toEqual([]);
});

test("the diagnose and picture commands report that the file's window was not used", async () => {
  const { cli: runCommand } = await createFixture(replyByParity, { files });
  const warning = "The image is flat or nearly flat with the file's window, so the min-max rule is used.";
  const { json, stderr } = await runCommand("diagnose", "missed.dcm", "--samples", "1", "--json");
  expect(json()).toMatchObject({ warnings: [warning], picture: { display: "min-max", skippedRule: "window" } });
  expect(stderr).toContain(warning);
  const { stdout } = await runCommand("picture", "missed.dcm", "--out", "out.png");
  expect(stdout).toContain("the file's window would hide the image");
});

test("--plane chooses the plane", async () => {
  const { cli: runCommand } = await createFixture(replyByParity, { files });
  const { stdout } = await runCommand("picture", "volume.nii", "--plane", "coronal", "--out", "out.png");
  expect(stdout).toContain("from 2 × 4 NIFTI, slice 2 of 3, coronal");
});
