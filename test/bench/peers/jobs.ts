import { cpSync, rmSync } from "node:fs";
import { canOpenEditor } from "../../support/editor";
import { createFinishedTest, withEditor } from "../editor-clock";
import { waitUntilIdle } from "../quiet";
import { measureCli, runLoop, measureSecondRead } from "./contestants";
import { isExcluded, MODEL } from "./model";
import { CLI, LOOP, PANEL, type Scores } from "./scores";
import { reload, startTunedServer } from "./servers";
import { editPrompt, getImageName, listRequests, STUDY_FILE } from "./work";

/** The folders of the first study, by contestant, are in `first` for the jobs that follow it. */
export interface Bench {
  sizes: Record<string, number>;
  scores: Scores;
  env: NodeJS.ProcessEnv;
  version: string;
  server: { url: string; slots: number };
  peers: Record<string, typeof runLoop>;
  workspace(options: object): Promise<unknown>;
  first?: Record<string, unknown>;
}

const hasPanel = canOpenEditor && !isExcluded("panel");
const listIndices = (count: number, from = 0) => Array.from({ length: count }, (_, index) => from + index);
const diagnoseCommand = (image: number, samples: number) => [
  "diagnose",
  getImageName(image),
  "--samples",
  `${samples}`,
];

async function withPanel({ env, sizes }: Bench, workspace, work) {
  const settings = { "secondRead.model": MODEL, "secondRead.samples": sizes.samples };
  if (hasPanel) await withEditor({ workspace: workspace.root, settings, env }, work);
}

/** Runs one study from nothing with every contestant, and gives their folders. */
async function race(bench: Bench, job: string, study) {
  const { scores, server, env } = bench;
  const reads = study.pictures.length * study.samples * (study.methods?.length ?? 1);
  const directories = {};
  for (const [name, peer] of Object.entries(bench.peers)) {
    const requests = await listRequests((directories[name] = await bench.workspace(study)));
    await reload(server, requests);
    scores.add(job, name, reads, await peer(directories[name], requests, server));
  }
  scores.add(
    job,
    CLI,
    reads,
    await measureCli((directories[CLI] = await bench.workspace(study)), env, ["study", STUDY_FILE]),
  );
  await withPanel(bench, (directories[PANEL] = await bench.workspace(study)), async (editor) => {
    const result = await measureSecondRead(directories[PANEL], async () => {
      const ask = () => editor.chooseContextMenuItem(STUDY_FILE, "Run study");
      const preview = await editor.measureAction(ask, ({ phase }) => phase === "ready");
      return (preview + (await editor.measureAction(() => editor.press("Start"), createFinishedTest()))) / 1000;
    });
    scores.add(job, PANEL, reads, result);
  });
  return directories;
}

const getFirstStudy = ({ sizes }: Bench) => ({ pictures: listIndices(sizes.images), samples: sizes.samples });

async function study(bench: Bench) {
  return (bench.first ??= await race(bench, "study", getFirstStudy(bench)));
}

/** The loop is left out: it keeps nothing, so its rerun is its first study again. */
async function rerun(bench: Bench) {
  const { scores, sizes, server, env, peers } = bench;
  const directories = await study(bench);
  const reads = sizes.images * sizes.samples;
  scores.copy("study", "rerun", [LOOP]);
  const requests = peers.promptfoo && (await listRequests(directories.promptfoo));
  for (let repeat = 0; repeat < sizes.repeats; repeat++) {
    if (requests)
      scores.add("rerun", "promptfoo", reads, await peers.promptfoo(directories.promptfoo, requests, server));
    scores.add("rerun", CLI, reads, await measureCli(directories[CLI], env, ["study", STUDY_FILE]));
  }
}

/** Our server may write other texts than the peers' does, so the descriptions to vote on are made again on theirs. */
async function describeAsPeers({ sizes, env }: Bench, directories): Promise<void> {
  const [typed, clicked] = [CLI, PANEL].map((name) => directories[name].path(".second-read/pictures"));
  for (const calls of [typed, clicked]) rmSync(calls, { recursive: true, force: true });
  for (const image of listIndices(sizes.edited))
    await measureCli(directories[CLI], env, [...diagnoseCommand(image, sizes.samples), "--no-private-server"]);
  cpSync(typed, clicked, { recursive: true });
}

/** The contestants take turns, since a shared machine's speed drifts from minute to minute. */
async function edit(bench: Bench) {
  const { scores, sizes, server, env } = bench;
  const directories = await study(bench);
  await describeAsPeers(bench, directories);
  const add = (image, name, result) => scores.add(`edit-${image}`, name, sizes.samples, result);
  const timeCommands = async (image, number) => {
    for (const [name, peer] of Object.entries(bench.peers)) {
      // The loop describes the image all over again, so once is enough to show it.
      if (name === LOOP && (number > 0 || (image > 0 && bench.peers.promptfoo))) continue;
      editPrompt(directories[name], number);
      const requests = await listRequests(directories[name]);
      const reads = requests.reads.filter(({ picture }) => picture === image);
      add(image, name, await peer(directories[name], { ...requests, reads }, server));
    }
    editPrompt(directories[CLI], number);
    add(image, CLI, await measureCli(directories[CLI], env, diagnoseCommand(image, sizes.samples)));
  };
  const images = listIndices(sizes.edited);
  if (!hasPanel)
    for (const image of images) for (const number of listIndices(sizes.edits)) await timeCommands(image, number);
  await withPanel(bench, directories[PANEL], async (editor) => {
    for (const image of images) {
      // With the study's own prompt the image opens from the store, so no untimed run has started a server for it.
      editPrompt(directories[PANEL]);
      if (image > 0) await editor.settle();
      await (image === 0 ? editor.diagnoseFirst : editor.diagnose)(getImageName(image));
      await editor.settle();
      for (const number of listIndices(sizes.edits)) {
        await timeCommands(image, number);
        editPrompt(directories[PANEL], number);
        await editor.settle();
        await waitUntilIdle();
        const rerun = async () =>
          (await editor.measureAction(() => editor.press("Rerun"), createFinishedTest())) / 1000;
        add(image, PANEL, await measureSecondRead(directories[PANEL], rerun));
      }
    }
  });
}

async function methods(bench: Bench) {
  const { images, "method-samples": samples } = bench.sizes;
  await race(bench, "methods", {
    pictures: listIndices(2, images),
    samples,
    methods: ["describe-then-diagnose", "zero-shot", "chain-of-thought", "describe-and-diagnose"],
  });
}

/**
 * Every repeat is on a picture that no server has seen. The first loads the models, and is not counted.
 * The CLI loads its own each time, and is timed for a whole command of one read.
 */
async function firstVote(bench: Bench) {
  const { scores, sizes, server, env } = bench;
  const imageNumbers = listIndices(1 + sizes.repeats, 2 * sizes.images);
  const [theirs, own, typed] = await Promise.all(
    [0, 1, 2].map(() => bench.workspace({ pictures: imageNumbers, samples: 1 })),
  );
  const requests = await listRequests(theirs);
  await withPanel(bench, own, async (editor) => {
    for (const [index, read] of requests.reads.entries()) {
      const peer = await runLoop(theirs, { ...requests, reads: [read] }, server);
      const diagnose = () => (index === 0 ? editor.diagnoseFirst : editor.diagnose)(getImageName(index));
      const hasVote = ({ title, reads }) => title === getImageName(index) && reads > 0;
      const panel = await measureSecondRead(own, async () => (await editor.measureAction(diagnose, hasVote)) / 1000);
      await editor.runCommand("Second Read: Cancel");
      await editor.settle();
      if (index === 0) continue;
      scores.add("first-vote", LOOP, 1, peer);
      const command = ["diagnose", getImageName(index), "--task", "pneumonia", "--samples", "1"];
      scores.add("first-vote", CLI, 1, await measureCli(typed, env, command));
      scores.add("first-vote", PANEL, 1, panel);
    }
  });
}

/** Second Read's times are those of the first study, which include starting its server. */
async function tuned(bench: Bench) {
  const { scores, sizes } = bench;
  await study(bench);
  for (const [name, peer] of Object.entries(bench.peers)) {
    const workspace = await bench.workspace(getFirstStudy(bench));
    const requests = await listRequests(workspace);
    const began = performance.now();
    const { server, stop } = await startTunedServer(requests, bench.version);
    try {
      await reload(server, requests);
      const start = (performance.now() - began) / 1000;
      const result = await peer(workspace, requests, server);
      const reads = sizes.images * sizes.samples;
      scores.add("tuned", name, reads, result);
      scores.add("tuned-cold", name, reads, { ...result, seconds: start + result.seconds });
    } finally {
      await stop();
    }
  }
  for (const job of ["tuned", "tuned-cold"]) scores.copy("study", job, [CLI, PANEL]);
}

export const JOBS = { study, rerun, edit, methods, "first-vote": firstVote, tuned };
