import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { replyByParity } from "./scripted";

/**
 * A stand-in for vLLM, llama-server or SGLang, as `owner` says. `script` is as for `startScriptedOllama`, and gives
 * text or { text, pieces, p, thinking, status, error, doneReason, written, end: "drop" | "no-done" }.
 */
export async function startScriptedOpenAi(script = replyByParity, options = {}) {
  const { owner = "vllm", name = "vision:1b", weights = "/models/a", vision = true, key, port = 0 } = options;
  const requests = [];
  const headers = [];

  async function chat(body, response) {
    const parts = body.messages.flatMap(({ content }) => (Array.isArray(content) ? content : { text: content }));
    const image = parts.find(({ image_url }) => image_url)?.image_url.url;
    const kind = !image ? "verdict" : body.logprobs ? "answer" : "describe";
    const start = body.messages.at(-1).role === "assistant" ? body.messages.at(-1).content : "";
    const request = { body, kind, image, seed: body.seed, prompt: parts.map(({ text }) => text ?? "").join("\n") };
    const scripted = await script(request, { count: requests.push(request) });
    const reply = typeof scripted === "string" ? { text: scripted } : scripted;
    const error = { error: { message: reply.error } };
    if (reply.status) return response.writeHead(reply.status).end(JSON.stringify(error));

    const formatEvent = (value) => `data: ${JSON.stringify(value)}\n\n`;
    const top = [0, 1].map((digit) => ({ token: `${digit}`, logprob: Math.log(digit ? reply.p : 1 - reply.p) }));
    const pieces = reply.pieces ?? reply.text.replace(start, "").split(/(?<=\{)|(?=\})/);
    const chunks = pieces.map((token, index) => {
      const content = index === 0 && owner === "llamacpp" ? start + token : token;
      const logprobs = body.logprobs && reply.p ? { content: [{ token, logprob: 0, top_logprobs: top }] } : null;
      return formatEvent({
        choices: [{ delta: { content, reasoning: index === 0 ? reply.thinking : null }, logprobs }],
      });
    });
    response.setHeader("content-type", "text/event-stream");
    if (reply.end === "drop") return response.write(chunks.join(""), () => response.destroy());
    response.write(chunks.join(""));
    if (reply.end === "no-done") return response.end();
    if (reply.error) return response.end(formatEvent(error));
    response.write(formatEvent({ choices: [{ delta: {}, finish_reason: reply.doneReason ?? "stop" }] }));
    response.write(formatEvent({ choices: [], usage: { completion_tokens: reply.written ?? body.max_tokens } }));
    response.end("data: [DONE]\n\n");
  }

  const server = createServer(async (request, response) => {
    headers.push(request.headers);
    if (key && request.headers.authorization !== `Bearer ${key}`)
      return response.writeHead(401).end(JSON.stringify({ error: `Bad key: ${request.headers.authorization}` }));
    if (request.url === "/v1/chat/completions") return chat(await json(request), response);
    const listed = { id: name, owned_by: owner, created: Math.random(), root: owner === "vllm" ? weights : undefined };
    const answer = {
      "/v1/models": { data: [listed] },
      ...{
        vllm: { "/version": { version: "0.11.0" } },
        llamacpp: {
          "/props": { build_info: "b9222", model_path: weights, modalities: { vision } },
          "/apply-template": { prompt: options.closesTurns ? "\\boxed{<end>" : "\\boxed{" },
        },
        sglang: { "/get_model_info": { model_path: weights, has_image_understanding: vision } },
        library: { "/api/version": { version: "0.24.0" } },
      }[owner],
    }[request.url];
    response.writeHead(answer ? 200 : 404).end(JSON.stringify(answer ?? {}));
  });
  await new Promise((resolve) => server.listen(port, "127.0.0.1", resolve));
  return {
    url: `http://127.0.0.1:${server.address().port}/v1`,
    requests,
    headers,
    stop: () => new Promise((resolve) => (server.close(resolve), server.closeAllConnections())),
  };
}
