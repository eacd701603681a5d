// Runs a study through the library, and prints each arm's AUC.
// Usage: node library.mjs STUDY_FILE MODEL [HOST]

import process from "node:process";
import { createEngine } from "second-read";

const [studyFile, model, host] = process.argv.slice(2);
const engine = createEngine({ workspaceDirectory: ".", model, host });
try {
  const [study] = await engine.loadStudies(studyFile);
  for await (const event of engine.runStudy(study)) {
    if (event.type === "progress")
      process.stderr.write(`${event.progress.reads} of ${event.progress.totalReads} reads\r`);
    if (event.type !== "finished") continue;
    const results = await engine.openResults(event.record.id);
    for (const { name, auc } of results.analyze().arms)
      process.stdout.write(`${name}: AUC ${auc?.toFixed(3) ?? "not defined"}\n`);
  }
} finally {
  await engine.dispose();
}
