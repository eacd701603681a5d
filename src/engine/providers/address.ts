import { UserError } from "../../core/errors";

export const DEFAULT_URL = "http://127.0.0.1:11434";

/** Reads an address as Ollama reads OLLAMA_HOST: without a scheme the port is 11434, with one it is the scheme's. */
export function parseHost(text: string): string {
  const trimmed = text.trim().replace(/^["']+|["']+$/g, "");
  const [, scheme, authority = "", rest = ""] = /^(?:([a-z]+):\/\/)?([^/]*)(.*)$/is.exec(trimmed)!;
  const host = /^[\da-f]*:[\da-f]*:[\da-f:.]*$/i.test(authority)
    ? `[${authority}]`
    : authority.replace(/^(?=:|$)/, "127.0.0.1");
  const address = `${scheme ?? "http"}://${host}${scheme || /:\d+$/.test(host) ? "" : ":11434"}${rest}`;
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password)
    throw new UserError(
      "badOption",
      `"${trimmed.replace(/[^/]*@/, "…@")}" is not a server address.`,
      "Write it as host, host:port or http://host:port, without a user name.",
    );
  if (url.hostname === "0.0.0.0") url.hostname = "127.0.0.1";
  if (url.hostname === "[::]") url.hostname = "[::1]";
  return url.origin + url.pathname.replace(/\/+$/, "");
}

export const isOpenAiAddress = (url: string): boolean => new URL(url).pathname.endsWith("/v1");

/** The loopback ports that this process has given to the servers that it started. */
export const managedPorts = new Set<number>();

/** Whether this process started the server, so that nobody else would start it again. */
export const isManagedServer = (url: string): boolean => isLoopback(url) && managedPorts.has(Number(new URL(url).port));

export function isLoopback(url: string): boolean {
  return /^(localhost|127(\.\d+){3}|\[::1\])$/.test(new URL(url).hostname);
}
