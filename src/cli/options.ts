import { type Command, InvalidArgumentError, Option } from "commander";
import type * as z from "zod";
import {
  AnatomicalPlane,
  DEFAULT_MODEL,
  MAX_SAMPLES,
  MAX_SLICES,
  ModelName,
  Samples,
  Seed,
  Settings,
  View,
} from "../index";

/** A flag's parser: it converts the text, checks it against the schema that files use too, and says what is wanted. */
export function createParser<T>(schema: z.ZodType<T>, convert: (text: string) => unknown, expected: string) {
  return (text: string): T => {
    const parsed = schema.safeParse(convert(text.trim()));
    if (!parsed.success) throw new InvalidArgumentError(`Give ${expected}.`);
    return parsed.data;
  };
}

export const toNumber = (text: string) => (text === "" ? NaN : Number(text));

/** "1,2" with the keys a and b is { a: 1, b: 2 }. Text that has another number of parts stays as it is. */
export function toFields(separator: string, ...keys: string[]) {
  return (text: string) => {
    const parts = text.split(separator);
    return parts.length === keys.length
      ? Object.fromEntries(keys.map((key, index) => [key, toNumber(parts[index]!)]))
      : text;
  };
}

export interface CommonFlags extends Partial<Omit<Settings, "timeoutSeconds" | "apiKey">> {
  timeout?: number;
  json?: boolean;
  verbose?: boolean;
}

export function addCommonOptions(command: Command): void {
  const { parallel, timeoutSeconds } = Settings.shape;
  const host = "the model server, or several with commas between; one that ends in /v1 is OpenAI-compatible";
  command
    .option(
      "--model <name>",
      `the model (default: ${DEFAULT_MODEL})`,
      createParser(ModelName, String, "a model's name"),
    )
    .addOption(new Option("--host <url>", host).env("OLLAMA_HOST"))
    .option("--model-revision <text>", "your name for the weights that an OpenAI-compatible server has loaded")
    .option("--no-private-server", "use your own Ollama, not a second one that is set up for speed")
    .option(
      "--parallel <n>",
      "requests in flight to each named server (default: 4)",
      createParser(parallel, toNumber, "a number from 1 to 256"),
    )
    .option(
      "--timeout <seconds>",
      "how long a server may stay silent (default: 1800)",
      createParser(timeoutSeconds, toNumber, "a number of seconds"),
    )
    .option("--json", "print one JSON object and nothing else on standard output")
    .option("--verbose", "log servers and retries on standard error");
}

export function getSettings({ host, model, modelRevision, privateServer, parallel, timeout }: CommonFlags): Settings {
  const apiKey = process.env.SECOND_READ_API_KEY;
  return Settings.parse({ host, apiKey, model, modelRevision, privateServer, parallel, timeoutSeconds: timeout });
}

export const createSamplesOption = () =>
  new Option("--samples <n>", "N, the reads of each image (default: 16)").argParser(
    createParser(Samples, toNumber, `a whole number from 1 to ${MAX_SAMPLES}`),
  );

export const createSeedOption = () =>
  new Option("--seed <n>", "decides the reads' seeds")
    .default(0)
    .argParser(createParser(Seed, toNumber, "a whole number from 0"));

export interface ViewFlags extends View {
  native?: boolean;
}

const parseWindow = (text: string) =>
  text.split(",").length === 3 ? text.split(/\s*,\s*/) : toFields(",", "center", "width")(text);

export function addViewOptions(command: Command): Command {
  const { frame, stack, window, crop, size, slices, layout, series } = View.shape;
  const presets =
    "lung, mediastinum, abdomen, bone, brain, medgemma, min-max, CENTER,WIDTH, or three presets with commas between";
  return command
    .option("--frame <n>", "the frame, page or slice, from 1", createParser(frame, toNumber, "a whole number from 1"))
    .addOption(
      new Option("--plane <plane>", "the plane of a volume's slices (default: as acquired)").choices(
        AnatomicalPlane.options,
      ),
    )
    .option(
      "--stack <n>",
      "the phase, echo or time point, from 1",
      createParser(stack, toNumber, "a whole number from 1"),
    )
    .option(
      "--window <window>",
      presets,
      createParser(window, (text) => parseWindow(text.toLowerCase()), presets),
    )
    .option(
      "--crop <x,y,w,h>",
      "the region to keep, in stored pixels",
      createParser(crop, toFields(",", "x", "y", "width", "height"), "four whole numbers: X,Y,WIDTH,HEIGHT"),
    )
    .option(
      "--size <pixels>",
      "the side of the square picture",
      createParser(size, toNumber, "a whole number from 32 to 4096"),
    )
    .option(
      "--slices <n>",
      "how many evenly spaced slices cover a volume (default: 16)",
      createParser(slices, toNumber, `a whole number from 1 to ${MAX_SLICES}`),
    )
    .addOption(
      new Option("--layout <layout>", "how the slices are sent (default: separate)").choices(layout.unwrap().options),
    )
    .option(
      "--series <series>",
      "of a directory with several: its number, or text in its description",
      createParser(series, (text) => (/^\d+$/.test(text) ? Number(text) : text), "a number or a text"),
    )
    .addOption(new Option("--fit <fit>", "how the picture becomes square").choices(["pad", "center-crop"]))
    .addOption(new Option("--native", "keep the stored size").conflicts(["size", "fit"]));
}

export function getView({
  frame,
  plane,
  stack,
  window,
  crop,
  size,
  fit,
  native,
  slices,
  layout,
  series,
}: ViewFlags): View {
  return { frame, plane, stack, window, crop, size: native ? "native" : size, fit, slices, layout, series };
}

export function addReportOptions(command: Command): void {
  command
    .option("--all-tables", "print every table, not only the headline")
    .option("--anonymize", "in the export, replace paths and patient ids by stable codes")
    .option("--svg-only", "in the export, leave out the PDF and PNG figures");
}
