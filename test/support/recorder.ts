import { readFileSync } from "node:fs";
import { onTestFinished } from "vitest";
import { getAssetPath } from "../../src/engine/assets";
import { createWorkspace } from "./workspace";

/** `env` makes Node processes record what they contact and start; see recorder.cjs. */
export function createRecorder() {
  const directory = createWorkspace({ log: "" });
  onTestFinished(directory.remove);
  const events = () =>
    readFileSync(directory.path("log"), "utf8")
      .split("\n")
      .slice(0, -1)
      .map((line) => JSON.parse(line));
  return {
    env: {
      NODE_OPTIONS: `--require ${JSON.stringify(getAssetPath("test/support/recorder.cjs"))}`,
      RECORDER_LOG: directory.path("log"),
    },
    events,
    /** Each distinct event, as "KIND TARGET". */
    seen: () => [...new Set(events().map(({ kind, target }) => `${kind} ${target}`))].sort(),
  };
}
