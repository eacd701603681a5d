// Second Read against a plain loop over the ollama package and against promptfoo, on real Ollama.
// Flags: --only study,rerun,edit,methods,first-vote,tuned (rerun, edit and tuned need the study, and run it)
//   --images 4  --samples 16  --method-samples 16  --repeats 3  --tokens N (one limit for every reply)
//   --edits 3  --edited 2 (the edits to time on each of so many of the study's images)
//   --skip N (passes over so many pictures, for others than those tuned on)
// BENCH_WITHOUT=promptfoo,panel leaves out those contestants.
// BENCH_MODEL names another model: noise:4b, which has MedGemma 4B's cost and needs --tokens, or any in .tools/models.
import { canHavePromptfoo, ensurePromptfoo, PROMPTFOO_VERSION } from "../../../scripts/setup/promptfoo";
import { canOpenEditor } from "../../support/editor";
import { getOllamaEnvironment } from "../../support/ollama";
import { printMachine, readFlags } from "../table";
import { runLoop, createPromptfooRunner } from "./contestants";
import { JOBS, type Bench } from "./jobs";
import { isExcluded, MODEL } from "./model";
import { LOOP, Scores, type JobTable } from "./scores";
import { startDefaultServer } from "./servers";
import { createJobWorkspace } from "./work";

const SIZES = { images: 4, samples: 16, "method-samples": 16, repeats: 3, edits: 3, edited: 2, tokens: 0, skip: 0 };

const METHOD = `Every time is a whole command's, or runs from the click in the panel. The peers' server is running with the \
model loaded. It stays up, idle, while Second Read starts its own, which counts in its studies and in every CLI command. \
The ratio is the faster peer's median over ours. Second Read keeps no token counts, so characters compare the work: \
in a study in which it wrote fewer than that peer, the ratio is cut in proportion.`;

function listJobs({ images, samples, edited, "method-samples": methodSamples }, isGpu: boolean): JobTable {
  const first = `A first study, ${images} images at N = ${samples}, on the ${isGpu ? "GPU" : "CPU"}`;
  const edit = (index) => [`edit-${index}`, { title: `Image ${index + 1} again, after editing the diagnose prompt` }];
  return {
    study: { title: first, writes: true },
    methods: { title: `Four methods, 2 images at N = ${methodSamples}`, writes: true },
    ...Object.fromEntries(Array.from({ length: edited }, (_, index) => edit(index))),
    rerun: { title: "A rerun with nothing changed (the loop's time is its first study's)" },
    "first-vote": { title: "The first vote on a new picture, model loaded" },
    tuned: { title: "The first study, peers on our server, already loaded", writes: true },
    "tuned-cold": { title: "The same, with their server's start and load counted as ours are", writes: true },
  };
}

export async function run(args: string[]): Promise<void> {
  const { jobs, sizes } = readFlags(args, Object.keys(JOBS), SIZES);
  if (sizes.images % 2) throw new Error("--images takes an even number: half are small and half are large.");
  if (sizes.edited > sizes.images) throw new Error("--edited takes at most as many as --images.");
  const canRunPromptfoo = process.env.SECOND_READ_ISOLATED === "1" && canHavePromptfoo();
  const promptfoo = canRunPromptfoo && !isExcluded("promptfoo") && (await ensurePromptfoo());
  if (!canRunPromptfoo)
    console.log("promptfoo is left out: it needs conda, and a network namespace with only loopback.");
  if (!canOpenEditor) console.log("The panel is left out: code-server cannot be installed here.");

  const env = await getOllamaEnvironment();
  const { server, isGpu, version, stop } = await startDefaultServer();
  printMachine(`Ollama ${version}`, MODEL, ...(promptfoo ? [`promptfoo ${PROMPTFOO_VERSION}`] : []));
  const directories = [];
  const bench: Bench = {
    ...{ sizes, env, server, version },
    scores: new Scores(listJobs(sizes, isGpu)),
    peers: { [LOOP]: runLoop, ...(promptfoo && { promptfoo: createPromptfooRunner(promptfoo) }) },
    async workspace(study) {
      const imageNumbers = study.pictures.map((number) => number + sizes.skip);
      const workspace = await createJobWorkspace({ ...study, pictures: imageNumbers, tokens: sizes.tokens });
      directories.push(workspace);
      return workspace;
    },
  };
  try {
    for (const job of jobs) await JOBS[job](bench);
  } finally {
    bench.scores.print();
    console.log(METHOD);
    await stop();
    for (const directory of directories) directory.remove();
  }
}
