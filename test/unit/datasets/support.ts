import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { strToU8, zipSync } from "fflate";
import { onTestFinished } from "vitest";
import { parse } from "yaml";
import { DataSpec } from "../../../src/core/data";
import { loadDataset } from "../../../src/engine/datasets/load";

export const createTask = (classes, positive = 1) => ({ name: "task", image: "image", classes, positive, words: [] });
export const pneumonia = createTask(["normal", "pneumonia"]);
export const colorectal = createTask(["normal colon mucosa", "colorectal adenocarcinoma"]);
export const retinopathy = createTask(["normal", "diabetic retinopathy"]);

export const shared = path.resolve(__dirname, "../../../../shared/data");
export const noShared = !existsSync(shared);
if (noShared) console.warn(`${shared} is missing, so the tests on real data sets are skipped.`);

/** Creates a temporary directory with these files. */
export function createDirectoryWith(files = {}, images = []) {
  const root = mkdtempSync(path.join(tmpdir(), "second-read-data-"));
  onTestFinished(() => rmSync(root, { recursive: true }));
  for (const [name, content] of [...Object.entries(files), ...images.map((image) => [image, "pixels"])]) {
    mkdirSync(path.dirname(path.join(root, name)), { recursive: true });
    writeFileSync(path.join(root, name), content);
  }
  return root;
}

export const load = (root, spec, forTask = pneumonia) => loadDataset(DataSpec.parse(spec), forTask, root);
export const labelsById = ({ cases }) => Object.fromEntries(cases.map(({ id, target }) => [id, target]));
export const countClasses = (cases) => [0, 1].map((label) => cases.filter(({ target }) => target === label).length);
export const listSkips = ({ skipped }) => skipped.map(({ where, reason }) => `${where}: ${reason}`);

/** Maps each case id to its images, in order, as "name file". */
export const getImageNames = ({ cases }) =>
  Object.fromEntries(
    cases.map(({ id, images }) => [
      id,
      Object.entries(images).map(([name, source]) => `${name} ${path.basename(source.path)}`),
    ]),
  );

export const createMultilabelTask = (...classes) => ({ ...createTask(classes, null), kind: "multilabel" });

export function readShippedTask(name) {
  const {
    kind,
    classes,
    positive = [],
  } = parse(readFileSync(path.resolve(__dirname, `../../../prompts/tasks/${name}.task.yaml`), "utf8"));
  return { name, kind, classes, positive: [positive].flat().map((className) => classes.indexOf(className)) };
}

/** Maps each case id to the names of its present findings, and of its unknown ones with a question mark. */
export const getFindingNames = ({ cases }, { classes }) =>
  Object.fromEntries(
    cases.map(({ id, target }) => [
      id,
      classes.flatMap((name, index) => (target[index] === 0 ? [] : target[index] ? name : `${name}?`)),
    ]),
  );

export function encodeNpy(shape, data, descr = "|u1", order = "False") {
  const header = `{'descr': '${descr}', 'fortran_order': ${order}, 'shape': (${shape.join(", ")},), }`.padEnd(117);
  const bytes = Array.isArray(data) ? Buffer.from(data) : Buffer.from(data.buffer);
  return Buffer.concat([Buffer.from(`\x93NUMPY\x01\x00\x76\x00${header}\n`, "latin1"), bytes]);
}

export const encodeNpz = (arrays, level = 1) =>
  zipSync(Object.fromEntries(Object.entries(arrays).map(([name, bytes]) => [`${name}.npy`, bytes])), { level });

export function encodeXlsx(sheets) {
  const mapSheets = (write) => Object.keys(sheets).map((name, index) => write(name, index + 1));
  const formatCell = (value, index) =>
    typeof value === "number"
      ? `<c r="${index}"><v>${value}</v></c>`
      : `<c r="${index}" t="inlineStr"><is><t>${value}</t></is></c>`;
  const formatRow = (cells, index) =>
    cells.length
      ? `<row r="${index + 1}">${cells.map((value, columnIndex) => formatCell(value, "ABCD"[columnIndex] + (index + 1))).join("")}</row>`
      : "";
  const type = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
  const sheetList = mapSheets((name, n) => `<sheet name="${name}" sheetId="${n}" r:id="s${n}"/>`).join("");
  const links = mapSheets(
    (_, n) => `<Relationship Id="s${n}" Type="${type}/worksheet" Target="worksheets/sheet${n}.xml"/>`,
  );
  const files = [
    ["xl/workbook.xml", `<workbook xmlns:r="${type}"><sheets>${sheetList}</sheets></workbook>`],
    ["xl/_rels/workbook.xml.rels", `<Relationships>${links.join("")}</Relationships>`],
    ...mapSheets((name, n) => [
      `xl/worksheets/sheet${n}.xml`,
      `<worksheet><sheetData>${sheets[name].map(formatRow).join("")}</sheetData></worksheet>`,
    ]),
  ];
  return zipSync(Object.fromEntries(files.map(([name, xml]) => [name, strToU8(xml)])));
}

/** The header of a DICOM file; a slice has a position, and a radiograph has none. */
export function encodeDicom(study, position) {
  const encodeTag = (group, element, vr, text) => {
    const value = text.length % 2 ? `${text}\0` : text;
    const head = Buffer.from(`....${vr}..`);
    head.writeUInt16LE(group, 0);
    head.writeUInt16LE(element, 2);
    head.writeUInt16LE(value.length, 6);
    return Buffer.concat([head, Buffer.from(value)]);
  };
  return Buffer.concat([
    Buffer.alloc(128),
    Buffer.from("DICM"),
    encodeTag(2, 0x10, "UI", "1.2.840.10008.1.2.1"),
    encodeTag(0x20, 0x0d, "UI", study),
    ...(position === undefined ? [] : [encodeTag(0x20, 0x32, "DS", `0\\0\\${position}`)]),
    encodeTag(0x28, 4, "CS", "MONOCHROME2"),
  ]);
}
