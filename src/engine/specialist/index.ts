// What the rest of the engine may import. The runtime, the tokenizer and the weights load only in the child process.
export { readTrainingState } from "./checkpoint";
export { download, listMissingDownloads, type Download } from "./downloads";
export type { Context, Example, Input } from "./messages";
export { SpecialistProcess } from "./process";
export { getWeightsIds } from "./sources";
