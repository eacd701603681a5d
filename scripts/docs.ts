import { writeFile } from "node:fs/promises";
import { generatePages } from "./docs/pages";
import { runScript } from "./setup/tools";

runScript(async () => {
  for (const [file, text] of await generatePages()) await writeFile(file, text);
});
