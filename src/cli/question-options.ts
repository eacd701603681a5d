import { type Command, Option } from "commander";
import * as z from "zod";
import { FileName, Preset, TrainingConfig } from "../index";
import { addViewOptions, createParser, createSamplesOption, createSeedOption, toNumber } from "./options";

function addChainOptions(command: Command): Command {
  return command
    .addOption(
      new Option("--rationale <source>", "whose reasoning the last stage gets (default: follow-up)")
        .choices(["none", "initial", "follow-up"])
        .conflicts("import"),
    )
    .option("--import <table>", "a table of rationales and captions made elsewhere")
    .option("--download", "fetch the specialist's runtime and weights if they are missing");
}

export function addAskOptions(command: Command): Command {
  return addChainOptions(addViewOptions(command))
    .option("--method <pipeline>", "a pipeline in prompts/pipelines (default: medcot)")
    .option("--options <list>", 'a closed question\'s options, such as "left, right"; yes and no need none')
    .addOption(createSamplesOption())
    .addOption(createSeedOption())
    .option("--specialist <name>", 'the trained specialist that answers (default: the last one made by "train")')
    .option("--no-specialist", "let the Ollama model give the final answer")
    .option("--brief", "leave the chains out");
}

export function addTrainOptions(command: Command): Command {
  const { shape } = TrainingConfig;
  const createIntegerParser = (schema: z.ZodType<number>, range: string) =>
    createParser(schema, toNumber, `a whole number ${range}`);
  return addChainOptions(command)
    .addOption(new Option("--preset <preset>", "the recipe to start from (default: quick)").choices(Preset.options))
    .option(
      "--name <name>",
      "the specialist's name",
      createParser(FileName, String, "letters, digits, dots and dashes"),
    )
    .addOption(new Option("--questions <type>", "which to train on (default: all)").choices(["all", "closed", "open"]))
    .option("--images <folder>", "the folder of the images (default: beside the questions)")
    .option("--validation <file>", "validation questions (default: those of about 12% of the images)")
    .option("--subset <n>", "train on only this many questions", createIntegerParser(z.int().min(1), "from 1"))
    .option("--text-model <weights>", "a Flan-T5: a name on Hugging Face, or a folder such as ./t5")
    .option("--image-model <weights>", "a DETR: a name on Hugging Face, or a folder")
    .addOption(new Option("--fusion <fusion>", "sparse experts, or a plain gate").choices(shape.fusion.options))
    .option("--experts <n>", "how many experts there are", createIntegerParser(shape.experts, "from 1 to 64"))
    .option("--top-k <k>", "how many of them each token uses", createIntegerParser(shape.topK, "from 1 to 64"))
    .option("--epochs <n>", "passes over the questions", createIntegerParser(shape.epochs, "from 1 to 1000"))
    .option(
      "--learning-rate <rate>",
      "AdamW's rate",
      createParser(shape.learningRate, toNumber, "a number such as 0.001"),
    )
    .option(
      "--seed <n>",
      "decides the first weights and the order of examples",
      createIntegerParser(shape.seed, "from 0"),
    )
    .option("--dry-run", "show the questions and the work left, and do none");
}
