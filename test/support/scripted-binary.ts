// A scripted `ollama serve` on a 24 GB card. It runs out of memory with more slots than SCRIPTED_MAX_SLOTS.
import { replyByParity, MEDGEMMA_INFO, startScriptedOllama } from "./scripted";

const OUT_OF_MEMORY = "llama-server reported out-of-memory during startup: cudaMalloc failed: out of memory";
const { OLLAMA_HOST, OLLAMA_NUM_PARALLEL, SCRIPTED_MAX_SLOTS } = process.env;

const script = (request) =>
  Number(OLLAMA_NUM_PARALLEL) > Number(SCRIPTED_MAX_SLOTS)
    ? { status: 500, error: OUT_OF_MEMORY }
    : replyByParity(request);
const port = Number(OLLAMA_HOST.split(":")[1]);
void startScriptedOllama(script, { port, version: "0.40.25", families: ["gemma3"], modelInfo: MEDGEMMA_INFO }).then(
  () => {
    console.error(`msg="Listening on ${OLLAMA_HOST} (version 0.40.25)"`);
    console.error('msg="inference compute" id=0 library=CUDA type=discrete available="23.0 GiB"');
  },
);
