// Finds what the store holds of an image, or of every image in a directory. `forget.ts` removes it.
import { existsSync, readFileSync } from "node:fs";
import path from "node:path";
import pMap from "p-map";
import * as z from "zod";
import { listSources, Skipped } from "../../core/case";
import { formatCount } from "../../core/format";
import { ImageInfo, ImageSource, type RenderView } from "../../core/image";
import { type CaseResult, getArmView } from "../../core/run";
import { formatList } from "../datasets/text";
import { computeHash } from "../hash";
import type { Services } from "../services";
import { getDataDirectory, type LocatedCase } from "./data-directory";
import { listSubdirectories } from "./directories";
import { ForgetTarget, listImages } from "./forget-target";
import { IdentityRecord } from "./identities";
import { listDirectory, parseRecord } from "./log";
import { listRuns, type StoredRun } from "./runs";
import type { SpecialistRecord } from "./specialists";
import type { Store } from "./store";

const RENDER_CONCURRENCY = 4;
/** Replaces a forgotten image's name in a list of skipped entries, whose counts stay correct. */
export const FORGOTTEN = "a forgotten image";

export interface Traces {
  /** The image or directory that the user named. */
  file: string;
  /** Its paths, and those of its copies. */
  target: ForgetTarget;
  /** The hashes of its images, in any view or frame. */
  tracedHashes: Set<string>;
  /** The directories of runs on one of its images alone, and of the optimizer's candidates written from its descriptions. */
  runs: string[];
  /** The studies that have it as a case, skipped it, or stopped on it. */
  studies: StoredRun[];
  /** The ids of its cases in them, by the study's subject. */
  cases: Map<string, Set<string>>;
  /** The indices of its entries in each study's list of skipped rows and files. */
  skipped: { run: StoredRun; indices: Set<number> }[];
  /** The directories of Slurm jobs that list it. Their logs may name it too. */
  jobs: string[];
  /** Their weights have learnt from it. */
  specialists: SpecialistRecord[];
  /** The files in `sources/` that map it to an image. */
  sourceEntries: string[];
  /** The hashes by which `identities/` and the held-out lists know it. */
  pixelHashes: Set<string>;
}

const SourceTrace = ImageInfo.pick({ hash: true }).extend({
  of: z.string().optional(),
  directoryTags: z.array(z.string()).optional(),
});
const JobCase = z.object({ id: z.string(), images: z.record(z.string(), ImageSource) });
const JobTrace = z.object({
  studies: z.array(
    z.object({
      cases: z.array(JobCase),
      skipped: z.array(Skipped),
      examples: z.array(z.array(JobCase)).default([]),
    }),
  ),
});

export const listFiles = (directory: string) => listDirectory(directory).map((name) => path.join(directory, name));
/** The logs in `directory` whose file names start with `prefix`. */
export const listLogs = (directory: string, prefix = "") =>
  listFiles(directory).filter((file) => path.basename(file).startsWith(prefix) && file.endsWith(".jsonl"));

export function* readLines(file: string): Generator<{ text: string; offset: number; length: number }> {
  const bytes = readFileSync(file);
  for (let offset = 0, end; offset < bytes.length; offset = end + 1) {
    end = bytes.indexOf("\n", offset);
    if (end < 0) end = bytes.length;
    yield { text: bytes.toString("utf8", offset, end), offset, length: end - offset };
  }
}

type Matchers = Pick<Traces, "target" | "tracedHashes">;

const isTargetCase = (item: LocatedCase, target: ForgetTarget) =>
  listSources(item).some((source) => source.kind !== "blank" && target.contains(source.path));

/** Each arm's `ImageSet.hashes`, without repeats. */
const listImageSets = (result: CaseResult) => [
  result.imageHashes,
  ...result.arms.flatMap(({ imageHashes }) => (imageHashes ? [imageHashes] : [])),
];

/** Each of a case's sources with its hash in each view. */
function listSourceHashes(result: CaseResult): { source: ImageSource; hash: string }[] {
  const sources = listSources(result);
  return listImageSets(result).flatMap((hashes) =>
    hashes.slice(-sources.length).map((hash, index) => ({ source: sources[index]!, hash })),
  );
}

const hasTracedImage = (result: CaseResult, { target, tracedHashes }: Matchers) =>
  isTargetCase(result, target) ||
  listImageSets(result)
    .flat()
    .some((hash) => tracedHashes.has(hash));

/** Whether the case has one of the images, or was read with one as an example. */
export const isTracedCase = (result: CaseResult, matchers: Matchers) =>
  hasTracedImage(result, matchers) ||
  result.arms.some(({ exampleHashes }) => exampleHashes?.some((hash) => matchers.tracedHashes.has(hash)));

/** Whether text that is no case record, such as a line that a crash truncated, holds a traced path or hash. */
export function isTracedText(text: string, { target, tracedHashes }: Matchers): boolean {
  return target.isMentionedIn(text) || (text.match(/[\da-f]{64}/g) ?? []).some((hash) => tracedHashes.has(hash));
}

function loadRuns(store: Store) {
  return listRuns(store).map((run) => {
    const cases: CaseResult[] = [];
    const otherLines: string[] = [];
    for (const log of listLogs(run.directory, "cases."))
      for (const { text } of readLines(log)) {
        const record = run.parseLine(text);
        if (record) cases.push(record);
        else if (text.trim() !== "") otherLines.push(text);
      }
    return { run, cases, otherLines };
  });
}

function loadSourceEntries(store: Store) {
  return listSubdirectories(store.getPath("sources"))
    .flatMap((name) => listFiles(store.getPath("sources", name)))
    .flatMap((file) => {
      const entry = store.readJson(file, SourceTrace);
      return entry ? { file, ...entry } : [];
    });
}

/** The hashes of the images that `images` give today, in each of `views`. */
async function computeImageHashes({ images: cache, renderer }: Services, images: string[], views: RenderView[]) {
  const distinctViews = new Map(views.map((view) => [JSON.stringify(view), view]));
  const hashes: string[] = [];
  const addHashes = async (file: string) => {
    const source = { kind: "file", path: file } as const;
    for (const view of distinctViews.values()) {
      // An image that is deleted, or that a view does not fit, is still found by its path.
      const set = cache.find({ source }, view) ?? (await cache.preview({ source }, view).catch(() => undefined));
      // Format 1 has a volume's calls under its default slice.
      const slice =
        set && set.images.length > 1 ? await renderer.render(source, view).catch(() => undefined) : undefined;
      hashes.push(...(set?.hashes ?? []), ...(slice ? [slice.info.hash] : []));
    }
  };
  await pMap(images, addHashes, { concurrency: RENDER_CONCURRENCY });
  return hashes;
}

function findSkippedIndices(skipped: Skipped[], cases: readonly LocatedCase[], target: ForgetTarget): Set<number> {
  const dataDirectory = cases[0] && getDataDirectory(cases[0]);
  const isTraced = ({ where, reason }: Skipped) =>
    where !== FORGOTTEN && (target.matchesLocation(where, dataDirectory) || target.isMentionedIn(reason));
  return new Set(skipped.flatMap((entry, index) => (isTraced(entry) ? index : [])));
}

function findJobs(store: Store, target: ForgetTarget): string[] {
  const isTraced = (directory: string) => {
    const text = store.read(path.join(directory, "job.json"))?.toString() ?? "";
    const studies = parseRecord(text, JobTrace)?.studies;
    if (!studies) return target.isMentionedIn(text);
    return studies.some(
      ({ cases, skipped, examples }) =>
        [...cases, ...examples.flat()].some((item) => isTargetCase(item, target)) ||
        findSkippedIndices(skipped, cases, target).size > 0,
    );
  };
  return listSubdirectories(store.getPath("jobs"))
    .map((id) => store.getPath("jobs", id))
    .filter(isTraced);
}

function addRunTraces(traces: Traces, { run, cases, otherLines }: ReturnType<typeof loadRuns>[number]): void {
  const { record } = run;
  const tracedCases = cases.filter((each) => isTracedCase(each, traces));
  if (record.candidate?.imageHashes.some((hash) => traces.tracedHashes.has(hash))) {
    traces.runs.push(run.directory);
    return;
  }
  if (record.kind === "image") {
    if (tracedCases.length > 0 || traces.target.contains(record.path)) traces.runs.push(run.directory);
    return;
  }
  const indices = findSkippedIndices(run.listSkipped(), cases, traces.target);
  if (indices.size > 0) traces.skipped.push({ run, indices });
  const isMentioned = [...otherLines, run.getStopReason() ?? ""].some((text) => isTracedText(text, traces));
  if (tracedCases.length > 0 || indices.size > 0 || isMentioned) traces.studies.push(run);
  const caseIds = traces.cases.get(record.subject) ?? new Set();
  for (const { id } of tracedCases.filter((each) => hasTracedImage(each, traces))) caseIds.add(id);
  traces.cases.set(record.subject, caseIds);
}

/** Finds images by path and by pixels, so also where they were read as copies or before they were moved. */
export async function findTraces(services: Services, file: string): Promise<Traces> {
  const { store, specialists } = services;
  store.check();
  const images = await listImages(file);
  const target = new ForgetTarget(file, images);
  const runs = loadRuns(store);
  const allCases = runs.flatMap(({ cases }) => cases);
  const entries = loadSourceEntries(store);

  const tags = new Set([file, ...images].flatMap((each) => [services.images.getFileTag(each), computeHash(each)]));
  // Format 1 tagged absolute paths.
  const isBelowTarget = (tags: string[]) =>
    tags.includes(services.images.getDirectoryTag(file)) || tags.includes(computeHash(file).slice(0, 16));
  const tracedHashes = new Set<string>();
  const sourceHashes = allCases.flatMap(listSourceHashes);
  const traceTargetSources = () => {
    for (const { source, hash } of sourceHashes)
      if (source.kind !== "blank" && target.contains(source.path)) tracedHashes.add(hash);
  };
  for (const { of = "", directoryTags = [], hash } of entries)
    if (tags.has(of) || isBelowTarget(directoryTags)) tracedHashes.add(hash);
  traceTargetSources();

  const indexedHashes = new Set([...entries.map(({ hash }) => hash), ...sourceHashes.map(({ hash }) => hash)]);
  if (existsSync(store.root))
    for (const hash of await computeImageHashes(services, images, [
      {},
      ...runs.flatMap(({ run: { record } }) => record.arms.map((arm) => getArmView(record, arm))),
    ]))
      if (indexedHashes.has(hash) || existsSync(store.getImageDirectory(hash))) tracedHashes.add(hash);
  for (const { source, hash } of sourceHashes)
    if (source.kind === "file" && tracedHashes.has(hash)) target.add(source.path);
  // A copy's images in other views and frames go with it.
  traceTargetSources();

  // A case of several images has its calls under the hash of them all.
  for (const result of allCases.filter((each) => hasTracedImage(each, { target, tracedHashes })))
    for (const [hash] of listImageSets(result)) if (hash) tracedHashes.add(hash);

  const pixelHashes = new Set<string>();
  for (const log of listLogs(store.getPath("identities")))
    for (const { text } of readLines(log)) {
      const identity = parseRecord(text, IdentityRecord);
      if (identity && (tags.has(identity.of) || isBelowTarget(identity.directoryTags)))
        pixelHashes.add(identity.pixelHash);
    }
  for (const each of allCases)
    if (each.pixelHash && hasTracedImage(each, { target, tracedHashes })) pixelHashes.add(each.pixelHash);

  const traces: Traces = {
    pixelHashes,
    file,
    target,
    tracedHashes,
    runs: [],
    studies: [],
    cases: new Map(),
    skipped: [],
    jobs: findJobs(store, target),
    specialists: specialists
      .listAll()
      .filter(({ id }) => specialists.getTrainingSet(id).pictures.some((hash) => tracedHashes.has(hash))),
    sourceEntries: entries.flatMap((entry) => (tracedHashes.has(entry.hash) ? entry.file : [])),
  };
  for (const run of runs) addRunTraces(traces, run);
  return traces;
}

/** What would be removed, in a sentence; undefined if there is nothing. */
export function describeTraces({
  file,
  tracedHashes,
  pixelHashes,
  runs,
  studies,
  jobs,
  specialists,
}: Traces): string | undefined {
  const parts = [
    tracedHashes.size > 0 && `all replies about ${formatCount(tracedHashes.size, "picture")} of it`,
    tracedHashes.size === 0 && pixelHashes.size > 0 && `the hashes of ${formatCount(pixelHashes.size, "image")}`,
    runs.length > 0 && formatCount(runs.length, "run"),
    studies.length > 0 && `its entries in ${formatCount(studies.length, "study run")}`,
    jobs.length > 0 && `${formatCount(jobs.length, "Slurm job")} with it in the data`,
    ...specialists.map(({ name }) => `the specialist "${name}", which has learnt from it`),
  ].filter((part) => part !== false);
  return parts.length > 0 ? `Of ${path.basename(file)}, the store holds ${formatList(parts)}.` : undefined;
}
