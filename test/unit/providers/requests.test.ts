// The request bodies that each provider sends.
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import fc from "fast-check";
import { describe, expect, onTestFinished, test } from "vitest";
import { splitMessage } from "../../../src/engine/providers/messages";
import { OllamaServer } from "../../../src/engine/providers/ollama";
import { OpenAiServer } from "../../../src/engine/providers/openai";

const MODEL = { name: "m", digest: "d" };
const SCHEMA = { type: "object", required: ["finding"] };
const LEADING = { role: "user", text: "Describe.", images: [{ index: 1, offset: 0 }] };
const INTERLEAVED = {
  role: "user",
  text: "Now: before: ",
  images: [
    { index: 2, offset: 5 },
    { index: 0, offset: 13 },
  ],
};
const createTurn = (text) => ({ role: "assistant", text, images: [] });
const FEW_SHOT = [LEADING, createTurn("Clear."), INTERLEAVED];

/** Returns a function that sends one chat to a loopback server, and resolves to its reply and its request body. */
async function connect(createProvider, respond) {
  let lastBody;
  const server = createServer(async (request, response) => {
    const body = request.method === "POST" ? await json(request) : undefined;
    if (body?.stream) lastBody = { route: request.url, ...body };
    response.end(respond(request.url, body));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const provider = createProvider(`http://127.0.0.1:${server.address().port}`, { timeoutSeconds: 30 });
  return async (messages, fields = {}) => {
    const sampling = { contextTokens: 2048, maxOutputTokens: 64, think: false };
    const request = { model: MODEL, messages, images: ["AAAA", "BBBB", "CCCC"], sampling, seed: 1, ...fields };
    const reply = await provider.chat(request, { signal: new AbortController().signal, shared: false, onText() {} });
    return { reply, body: lastBody };
  };
}

describe("Ollama", () => {
  /** As Ollama renders a chat. With a Jinja template, it ignores placeholders and appends the images to the text. */
  function renderChat(messages, { isJinja, closesTurn }) {
    let imageCount = 0;
    const turns = messages.map(({ content, images = [] }) =>
      images.reduce((text) => {
        const tag = `[img-${imageCount++}]`;
        if (isJinja) return `${text}<media>`;
        return text.includes("[img]") ? text.replace("[img]", tag) : tag + text;
      }, content),
    );
    return turns.join("|") + (closesTurn || messages.at(-1).role === "user" ? "|" : "");
  }

  const connectOllama = (template = {}, pieces = ["Done."]) =>
    connect(
      (url, access) => new OllamaServer(url, access),
      (route, body) => {
        if (route === "/api/version") return JSON.stringify({ version: "0.40.25" });
        if (route === "/api/tags") return JSON.stringify({ models: [MODEL] });
        if (body._debug_render_only)
          return JSON.stringify({
            _debug_info: { rendered_template: body.prompt ?? renderChat(body.messages, template) },
          });
        const chunks = pieces.map((token) => ({
          message: { content: token },
          logprobs: [{ token, top_logprobs: [{ token, logprob: -1 }] }],
        }));
        return [...chunks, { done: true }].map((chunk) => JSON.stringify(chunk)).join("\n");
      },
    );

  test("a leading image needs no placeholder", async () => {
    const { body } = await (await connectOllama())([LEADING]);
    expect(body.messages).toEqual([{ role: "user", content: "Describe.", images: ["BBBB"] }]);
    expect(body).not.toHaveProperty("format");
    expect(body).not.toHaveProperty("logprobs");
  });

  test("images between text become placeholders, in reading order", async () => {
    const { body } = await (await connectOllama())(FEW_SHOT);
    expect(body.messages).toEqual([
      { role: "user", content: "Describe.", images: ["BBBB"] },
      { role: "assistant", content: "Clear." },
      { role: "user", content: "Now: [img]before: [img]", images: ["CCCC", "AAAA"] },
    ]);
  });

  test.each([
    [{ closesTurn: true }, "It"],
    [{ isJinja: true }, "It"],
    [{ isJinja: true }, ""],
  ])("with the template %j and the prefill %j, a raw prompt numbers the images", async (template, prefill) => {
    const { body } = await (await connectOllama(template))(prefill ? [...FEW_SHOT, createTurn(prefill)] : FEW_SHOT);
    expect(body).toMatchObject({
      route: "/api/generate",
      raw: true,
      prompt: `[img-0]Describe.|Clear.|Now: [img-1]before: [img-2]|${prefill}`,
      images: ["BBBB", "CCCC", "AAAA"],
    });
  });

  test("schema is sent as format", async () => {
    const { body } = await (await connectOllama())([LEADING], { schema: SCHEMA });
    expect(body.format).toEqual(SCHEMA);
  });

  test("answerFormat decides where a reply ends, and which token's log-probabilities it has", async () => {
    const answerFormat = {
      opening: "((",
      findEnd: (text) => text.indexOf(")"),
      isComplete: (text) => text.includes(")"),
      findDecisionOffset: (text) => text.indexOf("B"),
    };
    const chat = await connectOllama({}, [" ", "B", ").", " More"]);
    const { reply, body } = await chat([LEADING, createTurn("((")], { answerFormat });
    expect(body.logprobs).toBe(true);
    expect(reply).toMatchObject({ text: "(( B)", alternatives: [["B", -1]] });
  });
});

describe("an OpenAI-compatible server", () => {
  const createImagePart = (data) => ({ type: "image_url", image_url: { url: `data:image/png;base64,${data}` } });
  const createTextPart = (text) => ({ type: "text", text });
  const connectOpenAi = () =>
    connect(
      (url, access) => new OpenAiServer(`${url}/v1`, access),
      (route) =>
        route === "/v1/chat/completions"
          ? `data: ${JSON.stringify({ choices: [{ delta: { content: "Done." }, finish_reason: "stop" }] })}\n\n`
          : JSON.stringify({ data: [{ id: "m", owned_by: "vllm" }] }),
    );

  test("gets images and text as content parts, in reading order", async () => {
    const { body } = await (await connectOpenAi())(FEW_SHOT);
    expect(body.messages.map(({ content }) => content)).toEqual([
      [createImagePart("BBBB"), createTextPart("Describe.")],
      "Clear.",
      [createTextPart("Now: "), createImagePart("CCCC"), createTextPart("before: "), createImagePart("AAAA")],
    ]);
    expect(body).not.toHaveProperty("response_format");
  });

  test("gets schema as response_format", async () => {
    const { body } = await (await connectOpenAi())([LEADING], { schema: SCHEMA });
    expect(body.response_format).toEqual({ type: "json_schema", json_schema: { name: "reply", schema: SCHEMA } });
  });
});

test("splitMessage keeps all text, and puts each image at its offset", () => {
  const property = fc.property(fc.string(), fc.array(fc.nat()), (text, numbers) => {
    const images = numbers.map((number, index) => ({ index, offset: number % (text.length + 1) }));
    const actual = [];
    let joined = "";
    for (const part of splitMessage({ role: "user", text, images })) {
      if (typeof part === "string") joined += part;
      else actual[part] = { index: part, offset: joined.length };
    }
    expect(joined).toBe(text);
    expect(actual).toEqual(images);
  });
  fc.assert(property, { seed: 1 });
});
