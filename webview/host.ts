import type { ToHost, ToWebview } from "../src/protocol/messages";

const editor = acquireVsCodeApi();

export const send = (message: ToHost) => editor.postMessage(message);

/** Hands each message from the extension to `listener`, until the returned function is called. */
export function listen(listener: (message: ToWebview) => void): () => void {
  const onMessage = ({ data }: MessageEvent<ToWebview>) => listener(data);
  window.addEventListener("message", onMessage);
  return () => window.removeEventListener("message", onMessage);
}

listen((message) => message.type === "bookmark" && editor.setState(message.bookmark));
