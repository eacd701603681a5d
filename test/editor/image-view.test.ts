import { createHash } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import sharp from "sharp";
import { describe, expect, test } from "vitest";
import { getAssetPath } from "../../src/engine/assets";
import { poll, useEditor } from "../support/drive";
import { canOpenEditor } from "../support/editor";
import { spawnCli } from "../support/workspace";
import { createDicomFile, createGreyImage, createNiftiFile } from "../unit/images/writers";

const SIDE = 96;
const SLICE_COUNT = 7;

/** Concentric rings from -1000 to 1000 whose spacing differs in each slice. */
const VOXELS = Int16Array.from({ length: SIDE * SIDE * SLICE_COUNT }, (_, index) => {
  const radius = Math.hypot((index % SIDE) - 40, (Math.floor(index / SIDE) % SIDE) - 50);
  return 1000 * Math.cos(radius / (2 + Math.floor(index / SIDE ** 2)));
});
const SAGITTAL_SFORM = [0, 0, 4.4, 0, -0.6, 0, 0, 0, 0, 0.6, 0, 0];

const JPEG_2000_FILE = getAssetPath("../shared/images/dicom/RG1_J2KI.dcm");

const getPreviewHash = (panel) => panel.locator(".picture img").getAttribute("data-hash");

async function expectPreviewWasSent({ user, panel, server }) {
  await poll(() => server.requests.length).toBeGreaterThan(0);
  await user.waitForPhase("done");
  const png = Buffer.from(server.requests.find(({ image }) => image).image, "base64");
  const { data, info } = await sharp(png).raw().toBuffer({ resolveWithObject: true });
  const sentHash = createHash("sha256").update(`${info.width}x${info.height}\n`).update(data).digest("hex");
  expect(await getPreviewHash(panel)).toBe(sentHash);
  server.take();
}

describe.skipIf(!canOpenEditor)("the image on screen is the image that is sent", () => {
  const openWorkspace = useEditor({
    // The IPv4-mapped address reaches the scripted server, and is classified as another machine.
    getHost: (url) => url.replace("127.0.0.1", "[::ffff:127.0.0.1]"),
    settings: { "secondRead.samples": 2 },
  });

  test("with a view chosen while the task picker is open, a typed crop, and another plane", async () => {
    const files = { "spine.nii": createNiftiFile([SIDE, SIDE, SLICE_COUNT], VOXELS, SAGITTAL_SFORM) };
    const session = await openWorkspace({ files });
    const { user, panel, page, workspace } = session;
    await session.chooseContextMenuItem("spine.nii", "Diagnose image");
    await user.waitForQuickInput("What is the question?");
    await user.waitForText("figcaption", /96 × 96 NIFTI, slice 4 of 7, sagittal/);
    await panel.getByRole("combobox", { name: "Window" }).selectOption({ label: "bone" });
    await user.waitForText("figcaption", /window C 400 W 1800/);
    await panel.getByRole("combobox", { name: "Send" }).selectOption({ label: "one slice" });
    await panel.getByRole("slider").fill("6");
    await user.waitForText("figcaption", /slice 6 of 7/);
    await user.pickItem("pneumonia");
    await expectPreviewWasSent(session);
    await user.waitForText("figcaption", /slice 6 of 7, sagittal, window C 400 W 1800/);

    async function typeCropField(name, value) {
      await panel.getByLabel(`Crop ${name}`, { exact: true }).fill(`${value}`);
      await page.keyboard.press("Tab");
    }
    await panel.getByText("Size and exact values").click();
    await typeCropField("x", 20);
    await typeCropField("y", 30);
    await user.waitForText("figcaption [role=alert]", /Crop not applied: x \+ width is 116, and the image is 96 wide/);
    await typeCropField("width", 40);
    await typeCropField("height", 50);
    await user.getButton("Diagnose this picture").click();
    await expectPreviewWasSent(session);
    const getCropFields = () => panel.getByLabel(/^Crop /).evaluateAll((inputs) => inputs.map(({ value }) => value));
    expect(await getCropFields()).toEqual(["20", "30", "40", "50"]);
    const options = "--frame 6 --window bone --crop 20,30,40,50 --out expected.png --json".split(" ");
    const { json } = await spawnCli(workspace.root, ["picture", "spine.nii", ...options]);
    expect(await getPreviewHash(panel)).toBe(json().hash);
    await user.getButton("Remove crop").click();
    await poll(getCropFields).toEqual(["0", "0", "96", "96"]);

    await panel.getByRole("combobox", { name: "Plane" }).selectOption({ label: "axial" });
    await user.waitForText("figcaption", /7 × 96 NIFTI, slice \d+ of 96, axial/);
    await user.waitForText(".notice.warning", /picture has changed/);
    const runRows = (await user.showHistory()).filter({ hasText: "pneumonia 1/2" });
    await poll(() => runRows.allInnerTexts()).toEqual([
      expect.stringMatching(/crop \(x 20, y 30.*frame 6/),
      expect.stringMatching(/^(?!.*crop).*frame 6/s),
    ]);
  });

  test.skipIf(!existsSync(JPEG_2000_FILE))(
    "with a JPEG 2000 DICOM that is windowed and cropped by dragging",
    async () => {
      const session = await openWorkspace({ files: { "j2k.dcm": readFileSync(JPEG_2000_FILE) } });
      const { user, panel, page, server } = session;
      await user.diagnose("j2k.dcm");
      await user.waitForText("figcaption", /896 × 896 from 1841 × 1955 DICOM, window/);
      for (const isCropping of [false, true]) {
        if (isCropping) await user.getButton("Crop").click();
        const previousHash = await getPreviewHash(panel);
        const box = await panel.locator(".picture").boundingBox();
        await page.mouse.move(box.x + box.width * 0.3, box.y + box.height * 0.3);
        await page.mouse.down();
        await page.mouse.move(box.x + box.width * 0.6, box.y + box.height * 0.5);
        await page.mouse.up();
        await poll(() => getPreviewHash(panel)).not.toBe(previousHash);
      }
      await user.getButton("Remove crop").waitFor();
      server.take();
      await user.getButton("Diagnose this picture").click();
      await user.waitForText(".change", /picture or the task changed/);
      await expectPreviewWasSent(session);
    },
  );

  test("burned-in text is reported before the image goes to another machine", async () => {
    const dicom = createDicomFile({
      ...createGreyImage(SIDE, SIDE, VOXELS.subarray(0, SIDE ** 2)),
      BurnedInAnnotation: "YES",
    });
    const session = await openWorkspace({ files: { "burned.dcm": dicom } });
    const { user, panel, server, chooseContextMenuItem } = session;
    await chooseContextMenuItem("burned.dcm", "Diagnose image");
    await user.waitForText(".notice.warning", /burned-in text.*Run sends it/);
    await user.waitForPhase("ready");
    expect(server.requests).toEqual([]);
    await user.getButton("Run").click();
    await user.pickItem("pneumonia");
    await expectPreviewWasSent(session);

    await user.closeAllEditors();
    await chooseContextMenuItem("burned.dcm", "Ask about image");
    await panel.getByRole("textbox", { name: "Question" }).waitFor();
    await user.waitForText(".notice.warning", /burned-in text/);
    expect(server.requests).toEqual([]);
  });
});
