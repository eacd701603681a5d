import * as z from "zod";

/** Lowercase file name suffixes that identify an image without reading the file. */
export const IMAGE_EXTENSIONS = ".png .jpg .jpeg .tif .tiff .bmp .webp .gif .dcm .dicom .ima .nii .nii.gz".split(" ");

/** Matches the image extension at the end of a file name or path, in any case. */
export const IMAGE_FILE_PATTERN = new RegExp(`(?:${IMAGE_EXTENSIONS.join("|").replaceAll(".", "\\.")})$`, "i");

/** Where pixels come from. Paths are absolute. */
export const ImageSource = z.discriminatedUnion("kind", [
  /** An image file, or a directory of DICOM series or of 2-D images. */
  z.object({ kind: z.literal("file"), path: z.string() }),
  z.object({ kind: z.literal("npz"), path: z.string(), array: z.string(), index: z.int().min(0) }),
  /** The control arm's uniform grey image. */
  z.object({ kind: z.literal("blank") }),
]);
export type ImageSource = z.infer<typeof ImageSource>;

export const Window = z.strictObject({ center: z.number(), width: z.number().positive() });
export type Window = z.infer<typeof Window>;

export const Rectangle = z.strictObject({
  x: z.int().min(0),
  y: z.int().min(0),
  width: z.int().min(1),
  height: z.int().min(1),
});
export type Rectangle = z.infer<typeof Rectangle>;

/** The largest side of a rendered image, in pixels: by default, and with `size`. */
export const DEFAULT_MAX_SIDE = 896;
export const MAX_SIDE = 4096;

export const AnatomicalPlane = z.enum(["axial", "coronal", "sagittal"]);
export type AnatomicalPlane = z.infer<typeof AnatomicalPlane>;

/** The number of slices that cover a volume: by default, and at most. */
export const DEFAULT_SLICES = 16;
export const MAX_SLICES = 128;

const CtPreset = z.enum(["lung", "mediastinum", "abdomen", "bone", "brain"]);

/** How stored values become 8-bit levels. */
const DisplayRule = z.enum(["window", "voi-lut", "min-max", "percentile", "as-is", "colour"]);

/** The user's options for rendering a source. */
export const View = z.strictObject({
  frame: z.int().min(1).optional().describe("The frame, page or slice, counted from 1."),
  plane: AnatomicalPlane.optional().describe("The plane of a volume's slices. By default, the acquired one."),
  stack: z.int().min(1).optional().describe("The phase, echo or time point of a volume, counted from 1."),
  series: z
    .union([z.int().min(1), z.string().min(1)])
    .optional()
    .describe("The series of a directory that has several: its number, counted from 1, or text in its description."),
  slices: z
    .int()
    .min(1)
    .max(MAX_SLICES)
    .optional()
    .describe(`How many evenly spaced slices cover a volume when no frame is given. By default, ${DEFAULT_SLICES}.`),
  layout: z
    .enum(["separate", "montage", "slabs"])
    .optional()
    .describe("How slices are sent: as separate pictures (default), as one montage, or all of them slab by slab."),
  window: z
    .union([
      z.enum([...CtPreset.options, "medgemma", "min-max"]),
      Window,
      z.array(z.union([CtPreset, Window])).length(3),
    ])
    .optional()
    .describe(
      "A CT preset, min-max, a center and width, or three windows for red, green and blue. By default, the file's own.",
    ),
  crop: Rectangle.optional().describe("The region to keep, in pixels of the upright image at its stored size."),
  size: z
    .union([z.int().min(32).max(MAX_SIDE), z.literal("native")])
    .optional()
    .describe("The side of the square picture. By default, the image's longer side, held between 224 and 896."),
  fit: z
    .enum(["pad", "center-crop"])
    .optional()
    .describe("How the picture becomes square: padded with black (default), or cut to its center as MedMNIST does."),
});
export type View = z.infer<typeof View>;

/** The metadata of a rendered image. It holds nothing that identifies a patient. */
export const ImageInfo = z.object({
  /** SHA-256 of the size and the RGB pixels, in hex. */
  hash: z.string(),
  width: z.int(),
  height: z.int(),
  format: z.string(),
  /** The upright image at its stored size, before any crop. */
  stored: z.object({ width: z.int(), height: z.int() }),
  /** The source rectangle in the stored image, and its destination rectangle in the rendered image. */
  region: Rectangle,
  placed: Rectangle,
  frames: z.int(),
  frame: z.int(),
  /** Present if the source is a volume that can be sliced in any plane. */
  plane: AnatomicalPlane.optional(),
  /** Present if the source has several phases, echoes or time points. `number` counts from 1. */
  stack: z.object({ number: z.int(), count: z.int() }).optional(),
  /** Present if the directory has several series. `number` counts from 1, in the order of `names`. */
  series: z.object({ number: z.int(), count: z.int(), names: z.array(z.string()) }).optional(),
  /** Present with `layout: slabs`. `number` counts from 1. */
  slab: z.object({ number: z.int(), count: z.int() }).optional(),
  /** The frame number of each tile, in reading order. `frame`, `region` and `placed` describe the first tile. */
  montage: z.object({ frames: z.array(z.int()), columns: z.int() }).optional(),
  /** The frames are independent 2-D images, such as the views of one study, and not slices. */
  isImageSet: z.boolean().optional(),
  /** How values became grey levels. */
  display: DisplayRule,
  /** The default rule that was not applied because its output was flat or nearly flat. */
  skippedRule: z.enum(["voi-lut", "window", "min-max", "transparency"]).optional(),
  /** The window in the view maps a frame that is not uniform to one grey level. */
  isFlat: z.boolean().optional(),
  /** The window in use, or the one that matches the display; null for colour, which takes none. */
  window: Window.nullable(),
  /** The windows of the red, green and blue channels, if there are three. `window` is then the green one. */
  channelWindows: z.array(Window).optional(),
  fileWindows: z.array(Window),
  /** Whether the CT presets make sense for these values. */
  hounsfield: z.boolean(),
  /** DICOM Burned In Annotation (0028,0301) is YES. */
  hasBurnedInText: z.boolean().optional(),
});
export type ImageInfo = z.infer<typeof ImageInfo>;

/** A view, and the window that CT gets where the view names none. */
export type RenderView = View & { ctWindow?: View["window"] };

/** MedGemma 1.5 was trained on CT with three windows as its colour channels. */
export const getCtWindow = (modelName = "") =>
  /medgemma[-_]?1[._-]5/i.test(modelName) ? ("medgemma" as const) : undefined;
