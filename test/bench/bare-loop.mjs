// node bare-loop.mjs URL CALLS: the least that a script does for a call. It prints its own CPU time in milliseconds.
import { Ollama } from "ollama";

const [host, calls] = process.argv.slice(2);
const client = new Ollama({ host });
const request = { model: "vision:1b", messages: [{ role: "user", content: "Describe." }], stream: true };
for (let seed = 0; seed < Number(calls); seed++) {
  let reply = "";
  for await (const { message } of await client.chat({ ...request, options: { seed } })) reply += message?.content ?? "";
  if (!reply) throw new Error("The server gave an empty reply.");
}
const { user, system } = process.cpuUsage();
console.log((user + system) / 1000);
