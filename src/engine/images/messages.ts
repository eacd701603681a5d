import type { ErrorCode } from "../../core/errors";
import type { ImageInfo, ImageSource, View } from "../../core/image";

export interface RenderOptions {
  /** The window for CT, if the view has none. */
  ctWindow?: View["window"];
}

export interface RenderJob extends RenderOptions {
  kind: "render";
  source: ImageSource;
  view: View;
  /** Whether to cover a volume or a directory of images, instead of rendering its default frame. */
  coversSource: boolean;
  encoding: "png" | "thumbnail";
}

export interface IdentifyJob {
  kind: "identify";
  source: ImageSource;
}

export type Job = RenderJob | IdentifyJob;

export interface EncodedImage {
  info: ImageInfo;
  bytes: Uint8Array;
}

/** What identifies an image and its patient, whatever the view, file name or container. */
export interface ImageIdentity {
  /** SHA-256, in hex, of the size and the decoded stored samples. It is stable across releases. */
  pixelHash: string;
  /**
   * SHA-256, in hex, of every input to rendering: all frames and stacks, and their display attributes. It does not
   * depend on paths or file times, nor on file names unless they determine the order of frames.
   */
  contentHash: string;
  frameCount: number;
  /** DICOM Patient ID (0010,0020), trimmed. It must never be stored or logged as it is. */
  patientId?: string;
  /** DICOM Burned In Annotation (0028,0301) is YES. */
  hasBurnedInText?: boolean;
}

/** The result type of each kind of job. */
export interface JobResults {
  render: EncodedImage[];
  identify: ImageIdentity;
}

/** A `UserError` is serialized as its fields, since the structured clone of an error drops them. */
export type Reply = JobResults[Job["kind"]] | { code: ErrorCode; message: string; remedy: string; cause: unknown };

export function getSourcePath(source: ImageSource): string | undefined {
  return source.kind === "blank" ? undefined : source.path;
}

export function formatJobError(source: ImageSource, reason: string): string {
  return `Cannot show ${getSourcePath(source) ?? "the blank picture"}: ${reason}.`;
}
