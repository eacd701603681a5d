// A labelled table with patients, metadata and comparators, and a scripted model that can tell its classes apart.
import sharp from "sharp";
import { createPng } from "./workspace";

/** A number in [0, 1) that depends only on `keys`. */
export function hashToUnit(...keys) {
  let state = 0x9e3779b9;
  for (const character of keys.join()) {
    state = Math.imul(state ^ character.charCodeAt(0), 0x85ebca6b);
    state ^= state >>> 13;
  }
  return (Math.imul(state, 0xc2b2ae35) >>> 0) / 2 ** 32;
}

/** A script for `startScriptedOllama`. An image is diseased if its red value is odd, and each prompt has its own skill. */
export function createSkilledScript() {
  const colors = new Map();
  const readColor = async (image) => [...(await sharp(Buffer.from(image, "base64")).raw().toBuffer()).subarray(0, 3)];
  return async ({ kind, image, prompt, seed, model }) => {
    if (kind === "verdict") {
      const vote = Number(/Finding (\d)/.exec(prompt)[1]);
      const isFlipped = model !== "vision:1b" && hashToUnit(prompt, seed) < 0.2;
      return { text: `\\boxed{${isFlipped ? 1 - vote : vote}}`, p: 0.1 + 0.7 * vote + 0.1 * hashToUnit(prompt) };
    }
    if (!colors.has(image)) colors.set(image, readColor(image));
    const color = await colors.get(image);
    const skill = 0.1 + 0.25 * hashToUnit(prompt);
    const p = 0.25 + 0.4 * hashToUnit(color) + skill * (color[0] % 2 ? 0.6 : -0.4);
    const vote = Number(hashToUnit(seed, prompt) < p);
    return kind === "describe" ? `Finding ${vote}, read ${seed}.` : { text: `\\boxed{${vote}}`, p: (p + vote) / 2 };
  };
}

const formatCsv = (rows) => `${[Object.keys(rows[0]), ...rows.map(Object.values)].map(String).join("\n")}\n`;

/** Writes images, labels.csv, densenet.csv and reads.csv. Each patient has two cases. Returns the cases. */
export async function writeClinicalData(workspace, caseCount) {
  const cases = Array.from({ length: caseCount }, (_, index) => {
    const label = index % 2;
    const patient = `MRN${7000 + (index >> 1)}`;
    return {
      label,
      patient,
      stem: `scan-${1000 + index}`,
      sex: hashToUnit("sex", patient) < 0.5 ? "F" : "M",
      age: 20 + Math.floor(60 * hashToUnit("age", patient)),
      score: Number((0.65 * hashToUnit("score", index) + 0.35 * label).toFixed(4)),
      decision: hashToUnit("reader", index) < 0.85 ? label : 1 - label,
    };
  });
  for (const [index, { patient, stem }] of cases.entries())
    workspace.write(`ward seven/${patient}/${stem}.png`, await createPng(index));
  const labelRows = cases.map(({ patient, stem, label, sex, age }) => ({
    image: `ward seven/${patient}/${stem}.png`,
    label: label ? "pneumonia" : "normal",
    patient_id: patient,
    Sex: sex,
    Age: age,
    Name: `Doe-${patient}`,
  }));
  workspace.write("labels.csv", formatCsv(labelRows));
  workspace.write(
    "densenet.csv",
    formatCsv(cases.map(({ stem, score }) => ({ file: `${stem}.JPG`, probability: score }))),
  );
  workspace.write("reads.csv", formatCsv(cases.map(({ stem, decision }) => ({ image: stem, reader_1: decision }))));
  return cases;
}

export const COMPARATOR_ARMS = `  densenet: { scores: { table: densenet.csv, column: probability } }
  resident: { decisions: { table: reads.csv, column: reader_1 } }
`;

export const formatClinicalStudy = (keys = "", arms = `  ours: {}\n${COMPARATOR_ARMS}`) =>
  `data: { table: labels.csv }\ntask: pneumonia\nmodel: "vision:1b"\nsamples: 4\n${keys}\narms:\n${arms}`;
