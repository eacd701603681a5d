import { existsSync, readFileSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { getAssetPath } from "../../../src/engine/assets";
import { planStudy } from "../../../src/engine/run/plan";
import { loadStudies } from "../../../src/engine/run/study-file";
import { createFixture } from "../../support/fixture";
import { listFilesBelow } from "../../support/proof";
import { createDicomFile, createGreyImage } from "../../unit/images/writers";

async function loadParts({ engine, workspace }, data, options = {}) {
  const file = workspace.write("s.study.yaml", `data: ${data}\ntask: pneumonia\nsplit: { heldOut: 0.5 }`);
  const [tuning] = await loadStudies(engine, file, options);
  const [heldOut] = await loadStudies(engine, file, { ...options, heldOut: true });
  const findShared = (getTrait) => {
    const traits = new Set(tuning.cases.map(getTrait));
    return heldOut.cases.map(getTrait).filter((trait) => trait !== undefined && traits.has(trait));
  };
  return { tuning, heldOut, findShared };
}

const createDicoms = (getTags) =>
  Object.fromEntries(
    Array.from({ length: 16 }, (_, index) => [
      `data/${index < 8 ? "normal" : "pneumonia"}/${index}.dcm`,
      createDicomFile({ ...createGreyImage(2, 2, Uint8Array.of(0, 255, index, 9)), ...getTags(index) }),
    ]),
  );

test("DICOM's Patient ID keeps a patient on one side, is stored only as a salted hash, and is read once", async () => {
  const files = createDicoms((index) => ({ PatientID: `SECRET${index >> 1}` }));
  const [created, elsewhere] = [await createFixture(undefined, { files }), await createFixture(undefined, { files })];
  const onProgress = vi.fn();
  const { tuning, findShared } = await loadParts(created, "{ folder: data }", { onProgress });
  expect(findShared(({ id }) => Number(/\d+/.exec(id)) >> 1)).toEqual([]);
  expect(onProgress.mock.calls).toEqual(Array.from({ length: 16 }, (_, index) => [index + 1, 16]));
  const { engine } = created;
  const preview = (await engine.previewStudy(await planStudy(engine, tuning))).lines;
  expect(preview).toContain("Patients came from DICOM's Patient ID (16 cases).");
  expect(
    listFilesBelow(engine.store.root)
      .map((file) => readFileSync(file, "utf8"))
      .join(),
  ).not.toContain("SECRET");

  const other = (await loadParts(elsewhere, "{ folder: data }")).tuning;
  expect(other.cases.map(({ id }) => id)).toEqual(tuning.cases.map(({ id }) => id));
  expect(other.cases[0].groupId).not.toBe(tuning.cases[0].groupId);
});

test("an anonymiser's placeholder is no patient, and burned-in text is announced before the run", async () => {
  const files = createDicoms(() => ({ PatientID: "ANONYMOUS", BurnedInAnnotation: "YES" }));
  const created = await createFixture(undefined, { files });
  const plan = await planStudy(created.engine, (await loadParts(created, "{ folder: data }")).tuning);
  expect((await created.engine.previewStudy(plan)).lines.join()).toContain("No patients are known.");
  expect(plan.warnings).toEqual([expect.stringMatching(/Burned-in text is declared in 8 images/)]);
});

test("a set of one patient cannot be split, unless the study names its patients", async () => {
  const created = await createFixture(undefined, { files: createDicoms(() => ({ PatientID: "STUDY-A" })) });
  await expect(loadParts(created, "{ folder: data }")).rejects.toThrow(/too few patients/);
  expect((await loadParts(created, "{ folder: data, patientPattern: '\\d+' }")).heldOut.cases).toHaveLength(8);
});

const PNEUMONIA = getAssetPath("../shared/data/pneumonia/test");

test("Kermany's chest X-rays have no person number and no image on both sides", async ({ skip }) => {
  skip(!existsSync(PNEUMONIA), "../shared is missing");
  const { tuning, heldOut, findShared } = await loadParts(
    await createFixture(),
    `{ folder: ${JSON.stringify(PNEUMONIA)} }`,
  );
  expect(tuning.cases.length + heldOut.cases.length).toBe(624);
  expect(findShared(({ id }) => /person\d+/.exec(id)?.[0])).toEqual([]);
  expect(findShared(({ pixelHash }) => pixelHash)).toEqual([]);
  expect(tuning.patientSources.duplicate).toBeGreaterThan(0);
});
