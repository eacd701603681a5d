import { buildAll, buildTypes } from "./build/bundles";
import { runScript } from "./setup/tools";

runScript(() => buildAll().then(buildTypes));
