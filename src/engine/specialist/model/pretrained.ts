// Reads a published model's directory.
import { readFileSync } from "node:fs";
import path from "node:path";
import type * as z from "zod";
import { withFileError, readTensors, type Floats } from "../safetensors";
import type { Source } from "../sources";

export class Pretrained {
  private readonly remedy: string;

  constructor(
    readonly source: Source,
    kind: string,
  ) {
    this.remedy = `Give a ${kind} in Hugging Face's layout, with F32 or BF16 weights. Delete a damaged download to fetch it anew.`;
  }

  /** Reports any failure of `use` as a UserError that names the file `name`. */
  withFile<T>(name: string, use: (file: string) => T): T {
    const file = path.join(this.source.directory, name);
    return withFileError(file, this.remedy, () => use(file));
  }

  readJson<T>(name: string, schema: z.ZodType<T>): T {
    return this.withFile(name, (file) => schema.parse(JSON.parse(readFileSync(file, "utf8"))));
  }

  readWeights() {
    const { tensors } = readTensors(path.join(this.source.directory, "model.safetensors"), this.remedy);
    const get = (name: string, dims?: readonly number[]): Floats =>
      this.withFile("model.safetensors", () => {
        const tensor = tensors.get(name);
        if (!tensor) throw new Error(`it has no ${name}`);
        if (!dims || dims.join() === tensor.dims.join()) return tensor;
        throw new Error(`${name} is ${tensor.dims.join(" × ")}, but config.json makes it ${dims.join(" × ")}`);
      });
    return { get, has: (name: string) => tensors.has(name) };
  }
}
