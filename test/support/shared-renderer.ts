import { Renderer } from "../../src/engine/images/renderer";

/** Starting a renderer's worker costs more than most tests do, so the engines of a test process share one. */
const sharedRenderer = new Renderer();

export const enqueueSharedJob = Renderer.prototype.enqueueJob.bind(sharedRenderer);
