import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

export const MODELS = {
  "vision:1b": { digest: "a".repeat(64), vision: true },
  "vision:2b": { digest: "b".repeat(64), vision: true },
  "text:1b": { digest: "c".repeat(64), vision: false },
  "stub:latest": { digest: "d".repeat(64), vision: true, remote_host: "https://ollama.com:443" },
};

export const MEDGEMMA_INFO = {
  "general.architecture": "gemma3",
  "gemma3.block_count": 34,
  "gemma3.embedding_length": 2560,
  "gemma3.attention.head_count": 8,
  "gemma3.attention.head_count_kv": 4,
  "gemma3.attention.key_length": 256,
  "gemma3.attention.value_length": 256,
  "gemma3.attention.sliding_window": 1024,
};

/** Descriptions depend on the seed alone, and a verdict is 1 where its description is odd. */
export function replyByParity({ kind, seed, prompt }) {
  if (kind === "describe") return `Finding ${seed}.`;
  const number = kind === "verdict" ? Number(/Finding (\d+)/.exec(prompt)?.[1] ?? 0) : seed;
  return { text: `\\boxed{${number % 2}}`, p: 0.05 + (number % 2) * 0.5 + (number % 37) / 100 };
}

const MODEL_TURN = "<end><model>";

function parseRawPrompt({ prompt, images }) {
  const [content, prefill] = prompt.split(MODEL_TURN);
  return [
    { role: "user", content, images },
    { role: "assistant", content: prefill },
  ];
}

/**
 * A stand-in for Ollama, for faults and exact counts. `script` gets each chat request and gives its text, or
 * { text, p, status, error, doneReason, counts, firstTokenMs, restMs, end: "drop" | "no-done", pieces, body }.
 * Its template leaves a last assistant turn open with `continues`, and closes it with `closesTurn`. With neither,
 * the server renders no prompt.
 */
export async function startScriptedOllama(script = replyByParity, options = {}) {
  const { models = MODELS, version = "0.24.0", families = ["llama"], continues = false, keep = true } = options;
  const requests = [];
  const state = { inFlight: new Set(), most: 0, count: 0, connections: 0, loaded: new Set() };

  async function chat(body, response) {
    if (body.raw && body._debug_render_only)
      return response.end(JSON.stringify({ _debug_info: { rendered_template: body.prompt } }));
    const messages = body.raw ? parseRawPrompt(body) : body.messages;
    const last = messages.at(-1);
    const prompt = messages.map(({ content }) => content).join("\n");
    if (body._debug_render_only) {
      const rendered = { rendered_template: continues ? prompt : prompt + MODEL_TURN };
      return response.end(JSON.stringify(continues || options.closesTurn ? { _debug_info: rendered } : {}));
    }
    const image = messages.find(({ images }) => images)?.images[0];
    const kind = !image ? "verdict" : body.logprobs ? "answer" : "describe";
    const model = body.model.replace(/:local$/, "");
    const request = {
      body,
      kind,
      prompt,
      image,
      model,
      seed: body.options.seed,
      waiting: true,
      prefilled: last.role === "assistant",
      prefill: last.role === "assistant" ? last.content : "",
    };
    if (keep) requests.push(request);
    state.count++;
    if (options.oneModelFits) state.loaded.clear();
    state.loaded.add(model);
    state.most = Math.max(state.most, state.inFlight.add(request).size);
    response.on("close", () => state.inFlight.delete(request));

    const scripted = await script(request, state);
    const reply = typeof scripted === "string" ? { text: scripted } : scripted;
    if (reply.body) return response.writeHead(reply.status ?? 200).end(reply.body);
    if (reply.status)
      return response.writeHead(reply.status, reply.headers).end(JSON.stringify({ error: reply.error }));
    if (reply.firstTokenMs) await sleep(reply.firstTokenMs);
    request.waiting = false;
    const formatLine = (value) => `${JSON.stringify(value)}\n`;
    const top = [0, 1].map((digit) => ({ token: `${digit}`, logprob: Math.log(digit ? reply.p : 1 - reply.p) }));
    const chunks = (reply.pieces ?? reply.text.split(/(?<=\{)|(?=\})/)).map((content) => {
      const logprobs = body.logprobs && reply.p ? [{ token: content, logprob: 0, top_logprobs: top }] : undefined;
      return formatLine({ ...(body.raw ? { response: content } : { message: { content } }), logprobs, done: false });
    });
    response.write(chunks.join(""));
    if (reply.restMs) await sleep(reply.restMs);
    state.inFlight.delete(request);
    if (reply.end === "drop") return response.destroy();
    if (reply.end === "no-done") return response.end();
    response.end(
      formatLine(
        reply.error ? { error: reply.error } : { done: true, done_reason: reply.doneReason ?? "stop", ...reply.counts },
      ),
    );
  }

  const server = createServer(async (request, response) => {
    const body = JSON.parse((await text(request).catch(() => "")) || "{}");
    const listed = Object.entries(models).map(([name, model]) => ({ name, size: 1e9, ...model }));
    response.setHeader("content-type", "application/json");
    if (request.url === "/api/chat") return body.messages ? chat(body, response) : response.end();
    if (request.url === "/api/generate") return chat(body, response);
    if (request.url === "/api/pull") {
      models[body.name] = { digest: "e".repeat(64), vision: true };
      const steps = [
        { digest: "x", total: 100, completed: 50 },
        { digest: "x", total: 100, completed: 100 },
        { status: "success" },
      ];
      return response.end(steps.map((step) => JSON.stringify(step)).join("\n"));
    }
    const answers = {
      "/api/version": { version },
      "/api/tags": { models: listed },
      "/api/ps": { models: listed.filter(({ name }) => state.loaded.has(name)) },
      "/api/show": {
        capabilities: ["completion", ...(models[body.model]?.vision ? ["vision"] : [])],
        details: { families },
        model_info: options.modelInfo,
      },
    };
    response.end(JSON.stringify(answers[request.url] ?? {}));
  });
  server.on("connection", () => state.connections++);
  const listen = (port) => new Promise((resolve) => server.listen(port, "127.0.0.1", resolve));
  await listen(options.port ?? 0);
  const { port } = server.address();
  return {
    url: `http://127.0.0.1:${port}`,
    requests,
    state,
    /** Counts the requests since the last time, by kind. */
    take() {
      const counts = { describe: 0, verdict: 0, answer: 0 };
      for (const { kind } of requests.splice(0)) counts[kind]++;
      return counts;
    },
    stop: () => new Promise((resolve) => (server.close(resolve), server.closeAllConnections())),
    restart: () => listen(port),
  };
}
