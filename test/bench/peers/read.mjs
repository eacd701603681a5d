// What both peers do for one read. The job file holds the requests that Second Read would send.
import { readFileSync } from "node:fs";

export const job = JSON.parse(readFileSync("job.json", "utf8"));
const images = job.pictures.map((file) => readFileSync(file, "base64"));

/** `chat` sends one request, and gives Ollama's reply or, from a cache, that reply with `cached` set. */
export async function makeRead({ picture, steps }, chat) {
  const result = { text: "", tokens: 0, characters: 0 };
  for (const { messages, options, think, start } of steps) {
    const { message, eval_count, cached } = await chat(job.server.url, {
      model: job.model,
      messages: messages.map(({ role, text, picture: attached }) => ({
        role,
        content: text.replace(job.placeholder, () => result.text),
        images: attached ? [images[picture]] : undefined,
      })),
      // Second Read ends a verdict where its box closes, and a stop word does the same for a script.
      options: { ...options, stop: start ? ["}"] : undefined },
      think,
      keep_alive: "30m",
      stream: false,
    });
    result.text = start ? `${start}${message.content.replace(start, "")}}` : message.content.trim();
    if (cached) continue;
    result.tokens += eval_count;
    result.characters += result.text.length;
  }
  return result;
}
