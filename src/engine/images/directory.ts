import path from "node:path";
import pMap from "p-map";
import { IMAGE_FILE_PATTERN } from "../../core/image";
import { type FileHeader, readFileHeader } from "./dicom/header";
import {
  findSeriesIndex,
  getSeriesName,
  groupBySeries,
  listFilesInFrameOrder,
  openSeries,
  type Series,
} from "./dicom/series";
import {
  createDamagedError,
  createFileError,
  createLimitError,
  createTruncatedError,
  ImageDecodeError,
  runForFile,
} from "./errors";
import { compareNames, type FileReader, listFiles, readFileBytes } from "./files";
import type { Image, StackSelection } from "./image";
import { openFileBytes } from "./open-file";
import { computeSha256 } from "./samples";
import { detectFormat, type Format, readHead } from "./sniff";

const MAX_FILES = 20_000;
/** The most 2-D images that a directory contributes to one case. */
export const MAX_IMAGE_SET_SIZE = 32;
/** Enough for nearly every DICOM header. A longer one is read with its whole file. */
const HEAD_BYTES = 32_768;
/** Modalities whose single-frame images are projections or photographs, and never slices. */
const PROJECTION_MODALITIES = ["CR", "DX", "MG", "RG", "IO", "PX", "OP", "XC"];

interface DirectoryFile {
  file: string;
  format: Format | undefined;
  header?: FileHeader;
}

interface ImageFile extends DirectoryFile {
  format: Exclude<Format, "nifti">;
}

async function inspectFiles(directory: string): Promise<DirectoryFile[]> {
  const files = listFiles(directory).sort((first, second) => (first.file < second.file ? -1 : 1));
  if (files.length > MAX_FILES) throw createLimitError("the directory", `${MAX_FILES} files`);
  const inspectFile = async (file: string, fileSize: number): Promise<DirectoryFile> => {
    const head = await readHead(file, HEAD_BYTES);
    const format = detectFormat(head);
    return { file, format, header: format === "dicom" ? await readFileHeader(file, head, fileSize) : undefined };
  };
  return pMap(files, ({ file, stats }) => runForFile(file, () => inspectFile(file, stats.size)), { concurrency: 8 });
}

const isHidden = (file: string) => path.basename(file).startsWith(".");
const removeExtension = (file: string) => file.replace(IMAGE_FILE_PATTERN, "");

/** Whether `series` consists of independent 2-D images. */
function isImageSet(series: Series): boolean {
  if (series.length > MAX_IMAGE_SET_SIZE) return false;
  return series.every(({ modality, descriptors }) => {
    if (descriptors?.length !== 1) return false;
    return PROJECTION_MODALITIES.includes(modality) || (series.length === 1 && descriptors[0]!.position.length === 0);
  });
}

/** The 2-D images among `files`, in name order. A raster file named like a DICOM file is its preview, and is dropped. */
function listImageFiles(files: DirectoryFile[], headers: FileHeader[]): ImageFile[] {
  const dicomNames = new Set(headers.map(({ file }) => removeExtension(file)));
  return files
    .filter((entry): entry is ImageFile => entry.format !== undefined && entry.format !== "nifti")
    .filter(({ file, format, header }) =>
      format === "dicom" ? headers.includes(header!) : !isHidden(file) && !dicomNames.has(removeExtension(file)),
    )
    .sort((first, second) => compareNames(first.file, second.file));
}

function openImageSet(files: ImageFile[], readFile: FileReader): Omit<Image, "computeContentHash"> {
  return {
    format: "directory",
    frameCount: files.length,
    defaultIndex: 0,
    byteCount: 0,
    imageSetIndices: [...files.keys()],
    readFrame(index) {
      const { file, format } = files[index]!;
      return runForFile(file, async () => {
        const image = await openFileBytes(format, await readFile(file), {});
        if (image.frameCount === 1) return image.readFrame(0);
        throw new ImageDecodeError(
          `there are ${image.frameCount} frames instead of one`,
          "Choose that file on its own.",
        );
      });
    },
  };
}

/** The error for the first file of `headers` that is truncated, or of `files` that is named as an image and is none. */
function findFileError(files: DirectoryFile[], headers: FileHeader[]): ImageDecodeError | undefined {
  const truncated = headers.find(({ isTruncated }) => isTruncated);
  if (truncated) return createFileError(truncated.file, createTruncatedError("it ends before its pixel data does"));
  const unknown = files.find(({ file, format }) => !format && !isHidden(file) && IMAGE_FILE_PATTERN.test(file));
  return unknown && createFileError(unknown.file, createDamagedError("it is not an image in a known format"));
}

/** A reader that records the hash of each file, so that `hashFiles` reads only the files that it has not seen. */
function createHashingReader() {
  const fileHashes = new Map<string, string>();
  const readFile: FileReader = async (file) => {
    const bytes = await readFileBytes(file);
    fileHashes.set(file, computeSha256(bytes));
    return bytes;
  };
  const hashFiles = async (files: string[]) => {
    for (const file of files) if (!fileHashes.has(file)) await runForFile(file, () => readFile(file));
    return computeSha256(files.map((file) => fileHashes.get(file)).join(""));
  };
  return { readFile, hashFiles };
}

/** Opens a directory as one of its DICOM series, or as a set of 2-D images if it holds no volume. */
export async function openDirectory(directory: string, selection: StackSelection): Promise<Image> {
  const files = await inspectFiles(directory);
  const allSeries = groupBySeries(files.flatMap(({ header }) => header ?? []));
  const imageFiles = allSeries.every(isImageSet) ? listImageFiles(files, allSeries.flat()) : [];
  if (allSeries.length === 0 && imageFiles.length === 0) {
    throw (
      findFileError(files, []) ??
      new ImageDecodeError(
        "the directory holds no DICOM images and no 2-D images",
        "Choose an image file, or a directory that holds a series or the views of one study.",
      )
    );
  }
  const hashingReader = createHashingReader();
  const readFile = selection.isForIdentity ? hashingReader.readFile : readFileBytes;
  const describeFiles = (headers: FileHeader[]) => ({
    patientId: headers.find(({ patientId }) => patientId)?.patientId,
    hasBurnedInText: headers.some(({ hasBurnedInText }) => hasBurnedInText),
    fileError: findFileError(files, headers),
    computeContentHash: () =>
      hashingReader.hashFiles(
        imageFiles.length > 0 ? imageFiles.map(({ file }) => file) : allSeries.flatMap(listFilesInFrameOrder),
      ),
  });

  const hasImagesOutsideSeries = imageFiles.length > (allSeries[0]?.length ?? 0);
  if (allSeries.length === 0 || (hasImagesOutsideSeries && selection.series === undefined)) {
    return { ...openImageSet(imageFiles, readFile), ...describeFiles(allSeries.flat()) };
  }
  const seriesIndex = findSeriesIndex(allSeries, selection);
  const series = allSeries[seriesIndex]!;
  const image: Image = {
    ...(await openSeries(series, selection, readFile)),
    ...describeFiles(series),
    series: { number: seriesIndex + 1, count: allSeries.length, names: allSeries.map(getSeriesName) },
  };
  if (series.length > 1 && image.stackCount === 1 && isImageSet(series)) {
    const frameFiles = listFilesInFrameOrder(series);
    image.imageSetIndices = frameFiles.toSorted(compareNames).map((file) => frameFiles.indexOf(file));
  }
  return image;
}
