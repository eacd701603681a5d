import fc from "fast-check";
import { expect, test } from "vitest";
import { findPathPatient } from "../../../src/engine/datasets/groups";
import { partitionSets } from "../../../src/engine/run/partition";

test.each([
  ["PNEUMONIA/person12_bacteria_47.jpeg", "person12"],
  ["train/patient00012/study1/view1_frontal.jpg", "patient00012"],
  ["sub-12/anat/sub-12_T1w.nii.gz", "sub-12"],
  ["sub-CTL07/anat/T1w.nii.gz", "sub-CTL07"],
  ["files/p10/p10000032/s50414267/a.jpg", "p10000032"],
  ["images/00000013_024.png", "00000013"],
  ["NORMAL/NORMAL2-IM-0246-0001-0002.jpeg", "NORMAL2-IM-0246"],
  ["10_left.jpeg", "10"],
  ["slides/TCGA-A6-2671-01Z.tif", "TCGA-A6-2671"],
  ["normal/20240101_001.png", undefined],
  ["sub-folder/script12.png", undefined],
])("the patient in %s is %s", (id, expected) => {
  expect(findPathPatient(id)).toBe(expected);
});

/** An image file. Its patient is known from a table, a DICOM tag or its path, from several of them, or not at all. */
const anyFile = fc.record({
  pixels: fc.nat(60),
  patient: fc.nat(25),
  knownFrom: fc.subarray(["table", "dicom", "path"]),
});
/** Sets draw their rows from the same files, each with labels of its own. */
const anyStudy = fc.record({
  files: fc.array(anyFile, { minLength: 20, maxLength: 50, size: "max" }),
  sets: fc.array(fc.array(fc.tuple(fc.nat(49), fc.nat(2)), { minLength: 15, maxLength: 40 }), {
    minLength: 1,
    maxLength: 3,
  }),
  split: fc.record({ heldOut: fc.constantFrom(0.3, 0.5, 0.7), seed: fc.nat() }),
});

test("no patient and no pixels are on both sides of a split, in any set", async () => {
  const property = fc.asyncProperty(anyStudy, async ({ files, sets, split }) => {
    const identifyCases = async (cases) =>
      cases.map(({ file }) => ({
        pixelHash: `pixels${file.pixels}`,
        patientHash: file.knownFrom.includes("dicom") ? `hash${file.patient}` : undefined,
      }));
    const createCase = ([row, label]) => {
      const file = files[row % files.length];
      const name = `person${file.patient}`;
      const id = `${file.knownFrom.includes("path") ? name : "image"}_${row % files.length}.png`;
      return {
        id,
        target: label,
        file,
        images: { image: { kind: "blank" } },
        groupId: file.knownFrom.includes("table") ? name : null,
      };
    };
    const loaded = sets.map((rows) => ({
      cases: rows.map(createCase),
      hasPattern: false,
      task: { classes: ["a", "b", "c"] },
      selectCases: (cases) => cases,
      skipped: [],
    }));
    const selection = { split, part: "tuning", seed: 0, exampleCount: 0 };
    const partitions = await partitionSets({ identities: { identifyCases } }, loaded, selection, {}).catch((error) => {
      expect(error.message).toMatch(/too few patients/);
      return fc.pre(false);
    });
    const listTraits = ({ file }) => [
      `pixels ${file.pixels}`,
      ...(file.knownFrom.some((source) => source !== "dicom") ? [`name ${file.patient}`] : []),
      ...(file.knownFrom.includes("dicom") && !file.knownFrom.includes("table") ? [`tag ${file.patient}`] : []),
    ];
    const tuning = new Set(partitions.flatMap(({ cases }) => cases.flatMap(listTraits)));
    expect(
      partitions.flatMap(({ heldOut }) => heldOut.flatMap(listTraits)).filter((trait) => tuning.has(trait)),
    ).toEqual([]);
    expect(partitions.map(({ cases, heldOut }) => cases.length + heldOut.length)).toEqual(
      sets.map((rows) => rows.length),
    );
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
});
