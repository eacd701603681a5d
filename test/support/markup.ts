import { replyByParity } from "./scripted";
import { createPng } from "./workspace";

const onWindows = process.platform === "win32";

/** A formula, HTML, an editor's command link, LaTeX, a shell's substitution and a change of direction, short enough for a name. */
export const MARKUP = "=1+1<img src=x>[a](command:b)\\input{c}$(touch hit)&\u202e";
/** YAML files refuse most controls; file names, tables and models do not. */
export const CONTROLS = "\x1b[2J\x07\x9b1m";
export const FILE_NAME = onWindows ? "=1+1&$(touch hit).png" : `${MARKUP.replace("\\", "")}${CONTROLS}.png`;

export const replyWithMarkup = (request) =>
  request.kind === "describe" ? `${MARKUP}${CONTROLS}\r</p> Finding ${request.seed}.` : replyByParity(request);

/** A study with markup in its class, arm, set, patient and file names, and in a label and a file that it cannot use. */
export async function createMarkupStudy() {
  const [disease, arm] = [`${MARKUP} ill`, `${MARKUP} arm`];
  const rows = [
    ["image", "label", "patient"],
    [FILE_NAME, disease, MARKUP + CONTROLS],
    ["b.png", "normal", "@b"],
    [`broken${FILE_NAME}`, "normal", "-c"],
    ["d.png", `+${CONTROLS}<img src=y>`, "d"],
  ];
  const data = { table: "labels.csv", imageColumn: "image", labelColumn: "label", patientColumn: "patient" };
  return {
    [FILE_NAME]: await createPng(1),
    "b.png": await createPng(2),
    [`broken${FILE_NAME}`]: "no image",
    "d.png": await createPng(3),
    "labels.csv": rows.map((row) => row.map((cell) => `"${cell}"`).join()).join("\n"),
    "prompts/tasks/odd.task.yaml": JSON.stringify({ image: MARKUP, classes: ["normal", disease], positive: disease }),
    "s.study.yaml": JSON.stringify({
      sets: [{ name: MARKUP, task: "odd", data: { ...data, labels: { normal: "normal", [disease]: disease } } }],
      samples: 2,
      view: { size: 32 },
      arms: { [arm]: {}, plain: { describe: "describe.dictated" } },
    }),
  };
}
