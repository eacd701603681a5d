import { expect, test } from "vitest";
import { isLoopback, parseHost } from "../../../src/engine/providers/address";

test.each([
  ["", "http://127.0.0.1:11434"],
  ["gpu", "http://gpu:11434"],
  ["gpu:80", "http://gpu"],
  [":8080", "http://127.0.0.1:8080"],
  ["http://gpu", "http://gpu"],
  ["https://gpu/ollama/", "https://gpu/ollama"],
  ["0.0.0.0", "http://127.0.0.1:11434"],
  ["::", "http://[::1]:11434"],
  ["::1", "http://[::1]:11434"],
  ["[::1]:9", "http://[::1]:9"],
  [' "localhost:1" ', "http://localhost:1"],
])("the host %j is %s", (text, url) => expect(parseHost(text)).toBe(url));

test.each(["ftp://gpu", "gpu:99999", "http://me:secret@gpu"])("%s is refused, without its password", (text) => {
  expect(() => parseHost(text)).toThrow(/^(?!.*secret).*not a server address/);
});

test("only loopback counts as this machine", () => {
  const hosts = ["127.0.0.2", "localhost", "[::1]", "127.0.0.1.example.org", "localhost.example.org"];
  expect(hosts.map((host) => isLoopback(`http://${host}`))).toEqual([true, true, true, false, false]);
});
