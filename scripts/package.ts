import { buildAll } from "./build/bundles";
import { packageExtension, VSIX } from "./build/vsix";
import { runScript } from "./setup/tools";

runScript(async () => {
  await buildAll();
  await packageExtension();
  console.log(VSIX);
});
