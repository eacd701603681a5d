import { type Case, listSources, type PatientSource } from "../../core/case";
import { compareText, groupBy, normalizeKey } from "./text";

/** A case, with what is known of its content. */
export interface Member {
  setIndex: number;
  item: Case;
  pixelHash?: string;
  /** Those of the case's images after the first. */
  otherPixelHashes?: (string | undefined)[];
  /** A salted hash of DICOM's Patient ID. */
  patientHash?: string;
}

/** Cases that share a patient or pixels, directly or through other cases. It is the unit of splits and resampling. */
export interface CaseGroup<M extends Member = Member> {
  members: M[];
  /** The `groupId` of its cases; null for one image of no known patient. */
  name: string | null;
  /** Decides its side of a split. It depends on no salt, so that every machine draws the same split. */
  drawKey: string;
}

/** How public data sets name a patient in a path. The first match counts, and the whole match is the name. */
const PATH_PATTERNS = [
  /(?<![a-z])(?:person|patient|subject|participant|subj|sub|pt)[-_ ]?\d+/i,
  // BIDS
  /(?<![a-z])sub-[a-z]+\d[a-z\d]*/i,
  // MIMIC-CXR
  /(?<=^|\/)p\d{8}(?=\/)/,
  // NIH ChestX-ray14
  /(?<=^|\/)000\d{5}(?=_\d{3}\.\w+$)/,
  // Kermany's chest X-rays and OCT scans
  /(?<=^|\/)(?:(?:NORMAL2-)?IM|BACTERIA|VIRUS|NORMAL|CNV|DME|DRUSEN)-\d{4,}(?=-\d+)/,
  // EyePACS and ODIR
  /(?<=^|\/)\d+(?=_(?:left|right)\.\w+$)/i,
  /TCGA-[A-Z\d]{2}-[A-Z\d]{4}/,
  /LIDC-IDRI-\d{4}/,
];

export function findPathPatient(id: string): string | undefined {
  for (const pattern of PATH_PATTERNS) {
    const match = pattern.exec(id);
    if (match) return match[0];
  }
  return undefined;
}

/** The id of a case with several images may be no path, so the end of its first image's path is searched. */
function findSourcePatient(item: Case): string | undefined {
  const [source] = listSources(item);
  return source?.kind === "file" ? findPathPatient(source.path.split(/[\\/]/).slice(-3).join("/")) : undefined;
}

/** A patient that the data states is the only one that counts, so that it can override a wrong Patient ID. */
const getPatientName = ({ item }: Member) =>
  item.groupId ?? findPathPatient(item.id) ?? (listSources(item).length > 1 ? findSourcePatient(item) : undefined);
const getPatientHash = ({ item, patientHash }: Member) => (item.groupId === null ? patientHash : undefined);

function findSmallest(values: (string | undefined)[]): string | undefined {
  return values.filter((value) => value !== undefined).sort(compareText)[0];
}

/** Joins the cases of all of a study's sets into groups, by union-find. */
export function groupCases<M extends Member>(members: readonly M[]): CaseGroup<M>[] {
  const parents = Int32Array.from(members.keys());
  const findRoot = (index: number) => {
    while (parents[index] !== index) index = parents[index] = parents[parents[index]!]!;
    return index;
  };
  const joinBy = (keys: (string | undefined)[], firstIndices = new Map<string, number>()) => {
    keys.forEach((key, index) => {
      if (key === undefined) return;
      if (firstIndices.has(key)) parents[findRoot(index)] = findRoot(firstIndices.get(key)!);
      else firstIndices.set(key, index);
    });
  };
  const names = members.map(getPatientName);
  joinBy(names.map((name) => name && normalizeKey(name)));
  joinBy(members.map(getPatientHash));
  const indicesByPixels = new Map<string, number>();
  joinBy(
    members.map(({ pixelHash }) => pixelHash),
    indicesByPixels,
  );
  for (let rank = 0; members.some(({ otherPixelHashes = [] }) => rank < otherPixelHashes.length); rank++)
    joinBy(
      members.map(({ otherPixelHashes }) => otherPixelHashes?.[rank]),
      indicesByPixels,
    );

  return [...groupBy(members.keys(), findRoot).values()].map((indices) => {
    const joined = indices.map((index) => members[index]!);
    const patientName = findSmallest(indices.map((index) => names[index]));
    if (patientName !== undefined) return { members: joined, name: patientName, drawKey: `patient ${patientName}` };
    const patientHash = findSmallest(joined.map(getPatientHash));
    const hasCopies = joined.some(({ item }) => item.id !== joined[0]!.item.id);
    const name = patientHash
      ? `dicom-${patientHash}`
      : hasCopies
        ? `pixels-${(joined[0]!.pixelHash ?? joined[0]!.otherPixelHashes!.join("")).slice(0, 12)}`
        : null;
    return { members: joined, name, drawKey: `case ${findSmallest(joined.map(({ item }) => item.id))}` };
  });
}

/** How many of one set's cases have their patient from each source, and how many repeat another case's pixels. */
export function countPatientSources(members: readonly Member[], hasPattern: boolean) {
  const counts: Partial<Record<PatientSource, number>> = {};
  const add = (source: PatientSource) => (counts[source] = (counts[source] ?? 0) + 1);
  const seenPixels = new Set<string>();
  for (const member of members) {
    if (member.item.groupId !== null) add(hasPattern ? "pattern" : "table");
    else if (getPatientHash(member)) add("dicom");
    else add(getPatientName(member) ? "path" : "unknown");
    if (member.pixelHash === undefined) continue;
    if (seenPixels.has(member.pixelHash)) add("duplicate");
    seenPixels.add(member.pixelHash);
  }
  return counts;
}
