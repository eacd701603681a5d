// How soon the installed extension shows things in a real editor, against a scripted server.
// Flags: --only click,radiograph,slices,study  --repeats 5  --windows 3  --cases 2000
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import sharp from "sharp";
import { getAssetPath } from "../../src/engine/assets";
import { canOpenEditor } from "../support/editor";
import { startScriptedProcess } from "../support/scripted-process";
import { createWorkspace } from "../support/workspace";
import { withEditor } from "./editor-clock";
import { writeStudy } from "./editor-study";
import { writeRadiograph, writeSeries, writeVolume } from "./synthetic-images";
import { computeMedian, formatGoal, printMachine, printTable, computeQuantile, readFlags, formatSpread } from "./table";

const MODEL = "vision:1b";
/** Slow enough that replies do not compete with the picture more than a real model's would. */
const REPLY_MS = 50;

const listIndices = (count: number) => [...Array(count).keys()];
const showsImage = (file) => (screen) => screen.title === file && screen.imageHash !== null;
const showsResult = (file) => (screen) => showsImage(file)(screen) && screen.reads === 16;

async function closePanels(editor) {
  await editor.runCommand("View: Close All Editors");
  await editor.page.locator("iframe.webview").waitFor({ state: "detached" });
  await editor.page.waitForTimeout(500);
}

async function findHistoryRow(editor, text) {
  await editor.runCommand("Second Read: Focus on History View");
  const row = editor.page.locator(".monaco-list-row").filter({ hasText: text }).first();
  await row.waitFor();
  await editor.page.waitForTimeout(1000);
  return row;
}

async function readActivationMs(editor): Promise<number> {
  await editor.runCommand("Developer: Show Running Extensions");
  const entry = editor.page.locator(".runtime-extensions-editor .monaco-list-row").filter({ hasText: "Second Read" });
  return Number(/(\d+)\s*ms/.exec(await entry.locator(".activation-time").innerText())[1]);
}

async function click({ workspace, inEditor, note, sizes: { repeats, windows } }) {
  let imageCount = 0;
  const writeNewImage = async () => {
    const image = sharp(getAssetPath("media/sample-chest.png")).linear(1, ++imageCount);
    workspace.write(`${imageCount}.png`, await image.png().toBuffer());
    return `${imageCount}.png`;
  };
  for (const window of listIndices(windows)) {
    const files = [];
    while (files.length < 2 + (window === 0 ? 2 * repeats : 0)) files.push(await writeNewImage());
    await inEditor(async (editor) => {
      const measure = async (what, act, predicate) => {
        note(what, await editor.measureAction(act, predicate), 300);
        await editor.settle();
      };
      const [first, last, ...others] = files;
      const ms = await editor.measureAction(() => editor.diagnose(first), showsImage(first));
      note("Picture, first ever in a folder, extension not yet active", ms, 300);
      const chosen = await editor.measureAction(
        editor.chooseTask,
        (screen) => showsImage(first)(screen) && screen.phase === "running",
      );
      note("Picture and empty histogram, from choosing the task", chosen, 300);
      await editor.settle();
      for (const [index, file] of others.entries()) {
        const state = index % 2 ? "panel open" : "panel to create";
        const diagnose = () => editor.diagnose(file);
        if (index % 2 === 0) await closePanels(editor);
        await measure(`Picture, ${state}`, diagnose, showsImage(file));

        const leaveResult = async () => {
          if (index % 2 === 0) return closePanels(editor);
          await editor.measureAction(() => editor.diagnose(first), showsResult(first));
          await editor.settle();
        };
        await leaveResult();
        await measure(`Stored result by right-click, ${state}`, diagnose, showsResult(file));

        await leaveResult();
        const subject = await findHistoryRow(editor, new RegExp(`^\\s*${file}`));
        if ((await subject.getAttribute("aria-expanded")) !== "true") await subject.click();
        const next = Number(await subject.getAttribute("data-index")) + 1;
        const run = editor.page.locator(`.monaco-list-row[data-index="${next}"]`).filter({ hasText: "/16" });
        await measure(`Stored result from the history, ${state}`, () => run.click(), showsResult(file));
        await editor.runCommand("View: Show Explorer");
      }
      note("Activation, as the editor reports it", await readActivationMs(editor));

      await closePanels(editor);
      await Promise.all([editor.page.waitForEvent("load"), editor.runCommand("Developer: Reload Window")]);
      await editor.page.locator(".explorer-folders-view").getByText(last, { exact: true }).waitFor();
      await editor.page.waitForTimeout(5000);
      if (await editor.page.locator("iframe.webview").count()) throw new Error("The closed panel came back.");
      await measure("Picture, first in a window, task remembered", () => editor.diagnose(last), showsImage(last));
    });
    // A store would activate the extension as the next window opens.
    workspace.remove();
  }
}

/** Opens the panel on a small picture, so that what follows times the large one alone. */
function withWarmEditor({ workspace, inEditor }, work) {
  workspace.write("a.png", readFileSync(getAssetPath("media/sample-chest.png")));
  return inEditor(async (editor) => {
    await editor.diagnoseFirst("a.png");
    await editor.settle();
    await work(editor);
  });
}

async function radiograph(bench) {
  const { workspace, note, sizes } = bench;
  const files = listIndices(sizes.repeats).map((index) => `chest-${index}.dcm`);
  for (const file of files) await writeRadiograph(workspace.write(file, ""));
  await withWarmEditor(bench, async (editor) => {
    for (const file of files) {
      await closePanels(editor);
      const ms = await editor.measureAction(() => editor.diagnose(file), showsImage(file));
      note("3,000 × 3,000 16-bit radiograph, panel to create", ms, 1000);
      await editor.settle();
    }
  });
}

async function slices(bench) {
  const { workspace, note, sizes } = bench;
  await writeVolume(workspace.write("volume.nii.gz", ""));
  await writeSeries(workspace.path("series"));
  await withWarmEditor(bench, async (editor) => {
    for (const [file, kind] of Object.entries({ "volume.nii.gz": "NIfTI", series: "DICOM folder" })) {
      note(
        `512 × 512 × 300 ${kind}, to its images`,
        await editor.measureAction(() => editor.diagnose(file), showsImage(file)),
      );
      await editor.settle();
      await editor.panel.getByRole("combobox", { name: "Send" }).selectOption({ label: "one slice" });
      const slider = editor.panel.getByRole("slider");
      const start = Number(await slider.inputValue());
      await slider.focus();
      for (const step of listIndices(Math.min(100, 6 * sizes.repeats))) {
        const showNextSlice = () => editor.page.keyboard.press("ArrowRight");
        const ms = await editor.measureAction(showNextSlice, ({ frame }) => frame === start + step + 1);
        note(`512 × 512 × 300 ${kind}, each slice`, ms, 100);
      }
    }
  });
}

/** The peak resident memory of the extension host among this process's descendants. Linux alone tells it. */
function readHostPeakMegabytes(): number {
  const table = execFileSync("ps", ["-eww", "-o", "pid=,ppid=,args="], { encoding: "utf8" });
  const rows = table.split("\n").map((line) => line.trim().split(/\s+/));
  const parents = new Map(rows.map(([pid, parent]) => [pid, parent]));
  const isOurs = (pid) => pid === String(process.pid) || (parents.has(pid) && isOurs(parents.get(pid)));
  const [host] = rows.find((row) => row.includes("--type=extensionHost") && isOurs(row[0]));
  return (Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${host}/status`, "utf8"))[1]) * 1024) / 1e6;
}

/** Scrolls two rows a frame, as a fast wheel does, and gives the time between frames. */
async function measureFrameTimes(list: HTMLElement): Promise<number[]> {
  const times = [];
  while (times.length <= 180) {
    times.push(await new Promise(requestAnimationFrame));
    list.scrollTop += 112;
  }
  if (list.scrollTop === 0) throw new Error("The list did not scroll.");
  return times.slice(1).map((time, index) => time - times[index]);
}

async function study({ workspace, inEditor, note, host, sizes }) {
  for (const cases of [sizes.cases, 10 * sizes.cases]) {
    const name = `Study of ${cases.toLocaleString("en")} × 6 × 16`;
    const getLimit = (limit) => (cases === sizes.cases ? limit : undefined);
    await writeStudy(workspace, { host, model: MODEL }, cases);
    for (let window = 0; window < sizes.windows; window++)
      await inEditor(async (editor) => {
        const row = await findHistoryRow(editor, "6 arms");
        const recordMemory = (what, limit?) =>
          process.platform === "linux" && note(`${name}, extension host ${what}`, readHostPeakMegabytes(), limit, "MB");
        recordMemory("before");
        const ms = await editor.measureAction(
          () => row.click(),
          ({ table }) => table,
        );
        note(`${name}, to the results table`, ms, getLimit(3000));
        recordMemory("at its peak, opening", getLimit(500));
        await editor.panel.getByRole("tab", { name: "Cases" }).click();
        await editor.panel.locator(".thumbnail img").first().waitFor();
        const frames = await editor.panel.locator(".virtual").evaluate(measureFrameTimes);
        note(`${name}, median frame while scrolling`, computeMedian(frames));
        note(`${name}, 95th percentile frame`, computeQuantile(frames, 0.95));
        recordMemory("at its peak, after scrolling", getLimit(500));
      });
    workspace.remove();
  }
}

const JOBS = { click, radiograph, slices, study };

export async function run(args: string[]): Promise<void> {
  const { jobs, sizes } = readFlags(args, Object.keys(JOBS), { repeats: 5, windows: 3, cases: 2000 });
  if (!canOpenEditor) throw new Error("This benchmark needs code-server, and so micromamba or conda.");
  printMachine("code-server in Chromium without a GPU");
  const measured = new Map();
  const note = (what, value, limit?, unit = "ms") => {
    console.log(`- ${what}: ${value.toFixed(0)} ${unit}`);
    measured.set(what, { limit, unit, values: [...(measured.get(what)?.values ?? []), value] });
  };
  const server = await startScriptedProcess(REPLY_MS, 1);
  const [host] = server.urls;
  const settings = { "secondRead.host": host, "secondRead.model": MODEL, "explorer.autoReveal": false };
  try {
    for (const job of jobs) {
      const workspace = createWorkspace();
      const inEditor = (work) => withEditor({ workspace: workspace.root, settings }, work);
      await JOBS[job]({ workspace, inEditor, note, host, sizes }).finally(workspace.remove);
    }
  } finally {
    server.stop();
    printTable(
      [...measured].map(([what, { values, limit, unit }]) => ({
        Measurement: `${what} (${unit})`,
        "Median (range)": formatSpread(values),
        Limit: limit && `${limit}: ${formatGoal(computeMedian(values) <= limit)}`,
      })),
    );
  }
}
