import { readdirSync, readFileSync, rmSync } from "node:fs";
import path from "node:path";
import { expect } from "vitest";
import { createDicomFile, createGreyImage } from "../unit/images/writers";
import { createFixture } from "./fixture";
import { readReport } from "./scripted-store";

export const formatStudyFile = (samples) =>
  `data: { folder: data }\ntask: pneumonia\nsamples: ${samples}\nview: { size: 32 }\n`;

/** An exported report, without the day on which its run began. */
export function readUndatedReport(directory) {
  const files = readReport(directory);
  return { ...files, "report.html": files["report.html"].replace(/\d{4}-\d\d-\d\d(?= with)/, "") };
}

/** Runs a study once and removes its store. `expectWhole` then finishes the study and compares the two reports. */
export async function createRecoveryFixture(script, { cases, samples }) {
  const made = await createFixture(script, { files: { "s.study.yaml": formatStudyFile(samples) } });
  const { cli, spawnCli, workspace, server, engine } = made;
  await workspace.addCases(cases);
  expect((await cli("study", "s.study.yaml", "--out", "whole")).status).toBe(0);
  rmSync(engine.store.root, { recursive: true });
  server.take();
  return {
    ...made,
    async expectWhole() {
      // A later process, which appends to none of the files that a fault has damaged.
      expect(await spawnCli("study", "s.study.yaml", "--out", "again")).toMatchObject({ status: 0 });
      expect(readUndatedReport(workspace.path("again"))).toEqual(readUndatedReport(workspace.path("whole")));
    },
  };
}

/** The path of each file under a folder. */
export const listFilesBelow = (directory) =>
  readdirSync(directory, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => path.join(entry.parentPath ?? entry.path, entry.name));

/** The whole lines of a store's call logs. */
export const callRecords = (root) =>
  listFilesBelow(root)
    .filter((file) => path.basename(file).startsWith("calls."))
    .flatMap((file) => readFileSync(file, "utf8").split("\n").slice(0, -1))
    .map((line) => JSON.parse(line));

/** A distinct DICOM for each number, whose tags all say "Secret". */
export const createPatientDicom = (number) =>
  createDicomFile({
    ...createGreyImage(2, 2, Uint8Array.of(0, 255, number, 100)),
    PatientName: "Secret^Jane",
    ImageType: "SECRET",
    RescaleType: "Secret",
  });
