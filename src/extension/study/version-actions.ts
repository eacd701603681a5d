import type { Engine, RunResults, VersionRef } from "../../index";
import type { StudyAction, StudyState } from "../../protocol/messages";
import { restoreFiles } from "../files";

type VersionAction = Extract<StudyAction, { type: "note" | "restore" | "compareVersions" }>;

/** Handles an action of a study panel's Versions view, and returns the change to the panel's state. */
export async function handleVersionAction(
  engine: Engine,
  results: RunResults,
  versions: StudyState["versions"],
  action: VersionAction,
): Promise<Partial<StudyState>> {
  const findVersion = ({ run, armIndex }: VersionRef) =>
    versions?.find((version) => version.run === run && version.armIndex === armIndex);
  switch (action.type) {
    case "note": {
      const version = findVersion(action.version);
      if (version) results.noteVersion(version, (version.note = action.text));
      return { versions };
    }
    case "restore":
      await restoreFiles(await engine.openResults(action.version.run), action.version.armIndex);
      return {};
    case "compareVersions": {
      const [a, b] = [action.a, action.b].map(findVersion);
      return a && b ? { comparison: { ...results.compareVersions(a, b), a, b } } : {};
    }
  }
}
