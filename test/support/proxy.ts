import { once } from "node:events";
import { createServer } from "node:net";
import { onTestFinished } from "vitest";

/** A loopback proxy that answers nothing and forwards nothing. It keeps the start of what each connection sent. */
export async function startSilentProxy() {
  const received = [];
  const server = createServer((socket) => {
    const index = received.push("") - 1;
    socket.on("error", () => {}).once("data", (bytes) => ((received[index] = String(bytes)), socket.destroy()));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return { url: `http://127.0.0.1:${server.address().port}`, received };
}
