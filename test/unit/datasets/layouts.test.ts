import path from "node:path";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { detectLayout } from "../../../src/engine/datasets/layouts";
import { suggestData } from "../../../src/engine/datasets/suggest";
import {
  createDirectoryWith,
  getFindingNames,
  getImageNames,
  labelsById,
  load,
  pneumonia,
  readShippedTask,
} from "./support";

const FINDING_COLUMNS =
  "No Finding,Enlarged Cardiomediastinum,Cardiomegaly,Lung Opacity,Lung Lesion,Edema,Consolidation,Pneumonia," +
  "Atelectasis,Pneumothorax,Pleural Effusion,Pleural Other,Fracture,Support Devices";
const NO_FINDING = "1.0,,,,,,,,,0.0,,,,";
const PNEUMONIA = ",,,,,-1.0,,1.0,,,,,,";

/** Detects the table's layout, and loads the data that is suggested for it. */
async function evaluateTable(root, table, chosenTask = undefined) {
  const layout = await detectLayout(path.join(root, table));
  const task = chosenTask ?? readShippedTask(layout.task);
  const text = await suggestData(path.join(root, table), task, root);
  const { data } = parse(text);
  const dataset = await load(root, data, task);
  expect(dataset.skipped).toEqual([]);
  const findings = chosenTask ? undefined : getFindingNames(dataset, task);
  return {
    layout,
    data,
    dataset,
    findings,
    patients: dataset.cases.map(({ groupId }) => groupId),
    notes: text.replace(/\n\s*#/g, ""),
  };
}

test("CheXpert", async () => {
  const images = [
    "patient00001/study1/view2_lateral.jpg",
    "patient00001/study1/view1_frontal.jpg",
    "patient00002/study1/view1_frontal.jpg",
  ].map((name) => `CheXpert-v1.0/valid/${name}`);
  const rows = [
    `Path,Sex,Age,Frontal/Lateral,AP/PA,${FINDING_COLUMNS}`,
    `${images[0]},Female,68,Lateral,,${PNEUMONIA}`,
    `${images[1]},Female,68,Frontal,PA,${PNEUMONIA}`,
    `${images[2]},Male,41,Frontal,AP,${NO_FINDING}`,
  ];
  const root = createDirectoryWith({ "CheXpert-v1.0/valid.csv": rows.join("\n") }, images);
  const { layout, dataset, findings, patients, notes } = await evaluateTable(root, "CheXpert-v1.0/valid.csv");
  expect(layout).toEqual({ name: "CheXpert", task: "chexpert" });
  expect(findings).toEqual({ "patient00001/study1": ["edema?", "pneumonia"], "patient00002/study1": ["no finding"] });
  expect(getImageNames(dataset)["patient00001/study1"]).toEqual([
    "frontal view1_frontal.jpg",
    "lateral view2_lateral.jpg",
  ]);
  expect(patients).toEqual(["patient00001", "patient00002"]);
  expect(dataset.cases[0].metadata).toMatchObject({ Sex: "Female", Age: "68", "AP/PA": "PA" });
  expect(notes).toMatch(
    /Assumed: a finding that the report does not mention \(blank\) is absent.*Found: 2 cases, with 1 no finding/,
  );
  const binary = await evaluateTable(root, "CheXpert-v1.0/valid.csv", pneumonia);
  expect(Object.values(labelsById(binary.dataset))).toEqual([1, 0]);
});

const MIMIC_IMAGES = [
  "files/p10/p10000032/s50414267/aa-1.jpg",
  "files/p10/p10000032/s50414267/bb-2.jpg",
  "files/p11/p11000011/s51000001/cc-3.jpg",
];
const MIMIC_LABELS = `subject_id,study_id,${FINDING_COLUMNS}\n10000032,50414267,${PNEUMONIA}\n11000011,51000001,${NO_FINDING}`;

test.each(["chexpert", "metadata", "split"])("MIMIC-CXR, from its %s table", async (name) => {
  const tables = {
    "mimic-cxr-2.0.0-chexpert.csv.gz": gzipSync(MIMIC_LABELS),
    "mimic-cxr-2.0.0-metadata.csv.gz": gzipSync(
      "dicom_id,subject_id,study_id,ViewPosition\naa-1,10000032,50414267,LATERAL\nbb-2,10000032,50414267,PA\ncc-3,11000011,51000001,AP",
    ),
    "mimic-cxr-2.0.0-split.csv.gz": gzipSync(
      "dicom_id,study_id,subject_id,split\naa-1,50414267,10000032,test\nbb-2,50414267,10000032,test\ncc-3,51000001,11000011,validate",
    ),
  };
  const { layout, dataset, findings, patients } = await evaluateTable(
    createDirectoryWith(tables, MIMIC_IMAGES),
    `mimic-cxr-2.0.0-${name}.csv.gz`,
  );
  expect(layout).toEqual({
    name: "MIMIC-CXR",
    task: "chexpert",
    split: { column: "split", tuning: "validate", heldOut: "test", examples: "train" },
  });
  expect(findings).toEqual({ 50414267: ["edema?", "pneumonia"], 51000001: ["no finding"] });
  expect(getImageNames(dataset)).toEqual({
    50414267: ["frontal bb-2.jpg", "lateral aa-1.jpg"],
    51000001: ["frontal cc-3.jpg"],
  });
  expect(patients).toEqual(["10000032", "11000011"]);
  expect(dataset.cases.map(({ metadata }) => metadata.split)).toEqual(["test", "validate"]);
});

test("MIMIC-CXR's label table alone gives one case for each study directory", async () => {
  const root = createDirectoryWith({ "t.csv": MIMIC_LABELS, "elsewhere/t.csv": MIMIC_LABELS }, MIMIC_IMAGES);
  const { layout, dataset } = await evaluateTable(root, "t.csv");
  expect(layout.split).toBeUndefined();
  expect(Object.values(getImageNames(dataset))).toEqual([["image1 aa-1.jpg", "image2 bb-2.jpg"], ["image cc-3.jpg"]]);
  expect(labelsById(await load(root, { table: "t.csv", images: "files", blank: "normal" }))).toEqual({
    "p10/p10000032/s50414267": 1,
    "p11/p11000011/s51000001": 0,
  });
  await expect(load(root, { table: "elsewhere/t.csv" })).rejects.toThrow("has no directory such as files/p10");
});

test("NIH ChestX-ray14", async () => {
  const rows = [
    "Image Index,Finding Labels,Follow-up #,Patient ID,",
    "00000001_000.png,Effusion|Pleural_Thickening,0,1,",
    "00000002_000.png,Pneumonia,0,2,",
  ];
  const root = createDirectoryWith({ "t.csv": rows.join("\n") }, [
    "images_001/images/00000001_000.png",
    "images_002/images/00000002_000.png",
  ]);
  const { layout, findings, patients } = await evaluateTable(root, "t.csv");
  expect(layout.name).toBe("NIH ChestX-ray14");
  expect(Object.values(findings)).toEqual([["pleural effusion", "pleural thickening"], ["pneumonia"]]);
  expect(patients).toEqual(["1", "2"]);
  expect(Object.values(labelsById((await evaluateTable(root, "t.csv", pneumonia)).dataset))).toEqual([0, 1]);
});

test("PadChest", async () => {
  const study = "2053668664013634823614889189102258975";
  const rows = [
    ",ImageID,ImageDir,StudyID,PatientID,ViewPosition_DICOM,Projection,MethodLabel,Labels",
    `0,a.png,0,${study}1,83,LL,L,Physician,"['laminar atelectasis', ' pulmonary edema', 'subcutaneous emphysema']"`,
    `1,b.png,0,${study}1,83,,AP_horizontal,Physician,"['laminar atelectasis', ' pulmonary edema', 'subcutaneous emphysema']"`,
    `2,c.png,1,${study}2,84,,PA,RNN_model,['normal']`,
    `3,d.png,1,${study}2,84,,COSTAL,RNN_model,['normal']`,
    `4,e.png,1,${study}3,85,,PA,RNN_model,"['hydropneumothorax', 'atelectasis basal', 'atypical pneumonia']"`,
  ];
  const { layout, dataset, findings } = await evaluateTable(
    createDirectoryWith({ "t.csv": rows.join("\n") }, ["0/a.png", "0/b.png", "1/c.png", "1/d.png", "1/e.png"]),
    "t.csv",
  );
  expect(layout.name).toBe("PadChest");
  expect(Object.values(findings)).toEqual([
    ["atelectasis", "edema", "emphysema?"],
    [],
    ["atelectasis", "pleural effusion", "pneumonia", "pneumothorax"],
  ]);
  expect(Object.values(getImageNames(dataset))).toEqual([
    ["frontal b.png", "lateral a.png"],
    ["frontal c.png"],
    ["frontal e.png"],
  ]);
});

const VINDR_COLUMNS =
  "Aortic enlargement,Atelectasis,Calcification,Cardiomegaly,Consolidation,ILD,Infiltration,Lung Opacity,Nodule/Mass," +
  "Pleural effusion,Pleural thickening,Pneumothorax,Pulmonary fibrosis,Other lesion,No finding";

test.each([
  [
    "train.csv",
    [
      "image_id,class_name,class_id,rad_id,x_min",
      "a,ILD,5,R1,9",
      "a,Nodule/Mass,8,R1,7",
      "a,Nodule/Mass,8,R2,7",
      "a,No finding,14,R3,",
    ],
  ],
  [
    "annotations/image_labels_train.csv",
    [
      `image_id,rad_id,${VINDR_COLUMNS}`,
      "a,R1,0,0,0,0,0,1,0,0,1,0,0,0,0,0,0",
      "a,R2,0,0,0,0,0,0,0,0,1,0,0,0,0,0,0",
      "a,R3,0,0,0,0,0,0,0,0,0,0,0,0,0,0,1",
    ],
  ],
])("VinDr-CXR's %s", async (table, rows) => {
  const { layout, data, findings } = await evaluateTable(
    createDirectoryWith({ [table]: rows.join("\n") }, ["train/a.dicom"]),
    table,
  );
  expect(layout.name).toBe("VinDr-CXR");
  expect(data).toMatchObject({ images: "train", readerColumn: "rad_id", consensus: "majority" });
  expect(findings).toEqual({ "a.dicom": ["nodule or mass"] });
});

test("another table, an archive and a directory have no layout", async () => {
  const root = createDirectoryWith({
    "t.csv": "image,label\na.png,normal",
    "set.npz": Buffer.from([0x50, 0x4b, 3, 4]),
  });
  for (const name of ["t.csv", "set.npz", "."]) expect(await detectLayout(path.join(root, name))).toBeUndefined();
});
