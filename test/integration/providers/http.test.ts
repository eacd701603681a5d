import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { Connection } from "../../../src/engine/providers/http";
import { TransientError } from "../../../src/engine/providers/server";

/** A server that starts each reply with "a" unless `isSilent`, and leaves the rest to the test. */
async function startServer({ timeoutSeconds = 30, isSilent = false } = {}) {
  const replies = [];
  const server = createServer((_, reply) => {
    replies.push({ reply, socket: reply.socket });
    if (!isSilent) reply.write("a");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}`;
  const connection = new Connection(url, { timeoutSeconds });
  return { replies, open: async (signal?) => (await connection.createFetch(signal)(url, { body: "{}" })).body };
}

test("a slow reader gets every piece of a body, in order", async () => {
  const { open, replies } = await startServer();
  const body = await open();
  for (const piece of "bcd") await sleep(5, replies[0].reply.write(piece));
  replies[0].reply.end();
  expect(await text(body)).toBe("abcd");
});

test("a body that breaks off gives what came, and then a retryable error", async () => {
  const { open, replies } = await startServer();
  const reader = (await open()).getReader();
  expect(Buffer.from((await reader.read()).value).toString()).toBe("a");
  replies[0].socket.destroy();
  await expect(reader.read()).rejects.toBeInstanceOf(TransientError);
});

test("an abort closes the connection and rejects the reader, and nothing is sent after it", async () => {
  const { open, replies } = await startServer();
  const controller = new AbortController();
  const bodyText = text(await open(controller.signal));
  controller.abort();
  await Promise.all([expect(bodyText).rejects.toThrow(), once(replies[0].reply, "close")]);
  await expect(open(controller.signal)).rejects.toMatchObject({ name: "AbortError" });
  expect(replies).toHaveLength(1);
});

test("a connection is used again after its reader has stopped early", async () => {
  const { open, replies } = await startServer();
  await (await open()).getReader().read();
  await once(replies[0].reply.end("b"), "close");
  await sleep(200);
  await open();
  expect(replies[1].socket).toBe(replies[0].socket);
});

test.each([
  { phase: "headers", isSilent: true },
  { phase: "body", isSilent: false },
])("a server that sends no $phase within timeoutSeconds fails the request", async ({ isSilent }) => {
  const { open } = await startServer({ timeoutSeconds: 0.2, isSilent });
  await expect(open().then(text)).rejects.toMatchObject({
    code: "serverDown",
    message: expect.stringContaining("sent nothing for 0.2 s"),
    remedy: expect.stringContaining("--timeout"),
  });
});

test("a pause that would exceed a shorter timeoutSeconds is waited for", async () => {
  const { open, replies } = await startServer({ timeoutSeconds: 30 });
  const bodyText = text(await open());
  await sleep(1500);
  replies[0].reply.end("b");
  expect(await bodyText).toBe("ab");
});
