import { createHash } from "node:crypto";
import { once } from "node:events";
import {
  appendFileSync,
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { createServer } from "node:http";
import { connect } from "node:net";
import path from "node:path";
import { create } from "tar";
import { afterAll, afterEach, beforeEach, expect, onTestFinished, test, vi } from "vitest";
import lock from "../../../package-lock.json";
import { PRESETS } from "../../../src/core/specialist";
import { download, getWeightsIds, listMissingDownloads, SpecialistProcess } from "../../../src/engine/specialist";
import { fetchBinaries, findBinding, RUNTIME } from "../../../src/engine/specialist/binaries";
import { resolveSource, verifyChecksums } from "../../../src/engine/specialist/sources";
import { createTinyConfig } from "../../support/specialist";
import { createPathFactory } from "../../unit/specialist/support";

// An installed copy has no node_modules.
const install = vi.hoisted(() => ({ root: process.cwd() }));
vi.mock("../../../src/engine/assets", () => ({ getAssetPath: (...parts) => path.join(install.root, ...parts) }));

const createPath = createPathFactory();
const tiny = await createTinyConfig(createPath());
const named = { ...tiny, textModel: "lab/tiny" };
const computeDigest = (algorithm, bytes, encoding = "hex") => createHash(algorithm).update(bytes).digest(encoding);

let served, requests, cache;
const server = createServer((request, response) => {
  requests.push(request.url);
  const { pathname } = new URL(request.url, site);
  if (`${pathname}/next` in served) response.setHeader("link", `<${site}${pathname}/next>; rel="next"`);
  response.writeHead(pathname in served ? 200 : 404).end(served[pathname]);
});
await once(server.listen(0, "127.0.0.1"), "listening");
const site = `http://127.0.0.1:${server.address().port}`;
afterAll(() => void server.close());

beforeEach(() => {
  served = {};
  requests = [];
  cache = createPath();
  install.root = process.cwd();
  const env = { SECOND_READ_CACHE_DIR: cache, HF_ENDPOINT: `${site}/`, npm_config_registry: `${site}/npm/` };
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  for (const name of ["http_proxy", "https_proxy", "no_proxy"])
    vi.stubEnv(name, undefined).stubEnv(name.toUpperCase(), undefined);
  const listing = readdirSync(tiny.textModel).map((file) => {
    const bytes = (served[`/lab/tiny/resolve/main/${file}`] = readFileSync(path.join(tiny.textModel, file)));
    const oid = computeDigest("sha1", Buffer.concat([Buffer.from(`blob ${bytes.length}\0`), bytes]));
    return {
      path: file,
      size: bytes.length,
      oid,
      ...(file.startsWith("model") && { lfs: { oid: computeDigest("sha256", bytes) } }),
    };
  });
  served["/api/models/lab/tiny/tree/main"] = JSON.stringify(listing);
});
afterEach(() => void vi.unstubAllEnvs());

const listFileNames = (directory) =>
  readdirSync(directory, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ name }) => name)
    .sort();

test("what is missing is listed without a request", async () => {
  expect(await listMissingDownloads(tiny)).toEqual([]);
  expect(await listMissingDownloads(named)).toEqual([{ name: "lab/tiny", bytes: null }]);
  await expect(getWeightsIds(named)).rejects.toMatchObject({ code: "downloadNeeded" });
  install.root = createPath();
  expect(await listMissingDownloads(PRESETS.quick)).toEqual([
    { name: "ONNX Runtime", bytes: 115391311 },
    { name: "google/flan-t5-small", bytes: 310292513 },
    { name: "facebook/detr-resnet-50", bytes: 166592488 },
  ]);
  await expect(
    new SpecialistProcess(() => undefined).extractFeatures(tiny, Buffer.of(), createPath()),
  ).rejects.toMatchObject({
    code: "downloadNeeded",
  });
  expect(requests).toEqual([]);
});

test.each([
  [tiny.imageModel, `There is no file ${path.join(tiny.imageModel, "tokenizer.json")}`],
  ["../up", "neither a model on Hugging Face nor a directory"],
  ["facebook/detr-resnet-50", "cannot be the textModel"],
])("a text model that cannot be one is refused, case %#", async (textModel, message) => {
  await expect(listMissingDownloads({ ...tiny, textModel })).rejects.toThrow(message);
});

test("a model is fetched once, and has the id of the same files in a directory", async () => {
  const onProgress = vi.fn();
  await download(named, { onProgress });
  await download(named, {});
  const total = readdirSync(tiny.textModel).reduce(
    (sum, file) => sum + readFileSync(path.join(tiny.textModel, file)).length,
    0,
  );
  expect(onProgress).toHaveBeenLastCalledWith("lab/tiny", total, total);
  expect(requests).toHaveLength(4);
  const ids = await getWeightsIds(tiny);
  expect(await getWeightsIds(named)).toEqual(ids);
  appendFileSync(path.join(cache, "models", "lab", "tiny", "config.json"), " ");
  expect((await getWeightsIds(named)).text).not.toBe(ids.text);
});

test.each([
  ["model.safetensors", "SHA256", ["config.json", "tokenizer.json"]],
  ["config.json", "SHA1", []],
])("a wrong %s is not kept", async (file, algorithm, kept) => {
  served[`/lab/tiny/resolve/main/${file}`] = "other";
  await expect(download(named, {})).rejects.toThrow(`its ${algorithm} is`);
  expect(listFileNames(cache)).toEqual(kept);
});

test("a listing of several pages is read to its end", async () => {
  const route = "/api/models/lab/tiny/tree/main";
  served[`${route}/next`] = served[route];
  served[route] = "[]";
  await download(named, {});
  expect(listFileNames(cache)).toEqual(["config.json", "model.safetensors", "tokenizer.json"]);
});

test.each([
  [undefined, /lab\/tiny failed: .*404/],
  ["[]", /lab\/tiny has no config.json/],
  ["<html>", /lab\/tiny failed: .*JSON/],
])("the listing %j is reported as a UserError", async (listing, message) => {
  served = listing ? { "/api/models/lab/tiny/tree/main": listing } : {};
  await expect(download(named, {})).rejects.toMatchObject({
    name: "UserError",
    message: expect.stringMatching(message),
  });
});

test("an abort leaves no file", async () => {
  const controller = new AbortController();
  await expect(
    download(named, { signal: controller.signal, onProgress: () => controller.abort("enough") }),
  ).rejects.toBe("enough");
  expect(listFileNames(cache)).toEqual([]);
});

test("a known model is checked against the pinned checksums, when fetched and when loaded", async () => {
  served["/google/flan-t5-small/resolve/main/config.json"] = "{}";
  await expect(download(PRESETS.quick, {})).rejects.toThrow("not the published 439aa0fe");
  const source = resolveSource(PRESETS.quick, "textModel");
  cpSync(tiny.textModel, source.directory, { recursive: true });
  await expect(verifyChecksums(source)).rejects.toThrow("config.json is damaged");
});

test("a download goes through the proxy that the environment names", async () => {
  const tunnels = [];
  const proxy = createServer().on("connect", (request, socket) => {
    tunnels.push(request.url);
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    socket.pipe(connect(server.address().port, "127.0.0.1")).pipe(socket);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void proxy.close());
  vi.stubEnv("HTTP_PROXY", `http://127.0.0.1:${proxy.address().port}`);
  await download(named, {});
  expect(tunnels).toEqual(Array(4).fill(new URL(site).host));
});

test("the runtime's pin is the lock file's", () => {
  expect(lock.packages["node_modules/onnxruntime-node"]).toMatchObject({
    version: RUNTIME.version,
    integrity: RUNTIME.integrity,
  });
});

test("an installed copy fetches the runtime from the user's registry, and keeps only this platform's binaries", async () => {
  const cwd = (install.root = createPath());
  for (const platform of [`${process.platform}/${process.arch}`, "other/x64"]) {
    const directory = path.join(cwd, "package/bin/napi-v6", platform);
    mkdirSync(directory, { recursive: true });
    for (const file of ["onnxruntime_binding.node", "library"]) writeFileSync(path.join(directory, file), platform);
  }
  const tarball = await create({ cwd, gzip: true }, ["package"]).concat();
  served[`/saved/onnxruntime-node/-/onnxruntime-node-${RUNTIME.version}.tgz`] = tarball;
  writeFileSync(path.join(cwd, "npmrc"), `; mirror\nregistry = ${site}/saved/\n`);
  vi.stubEnv("npm_config_registry", undefined).stubEnv("NPM_CONFIG_REGISTRY", undefined);
  vi.stubEnv("npm_config_userconfig", path.join(cwd, "npmrc"));

  await expect(download(tiny, {})).rejects.toThrow("its SHA512 is");
  expect(readdirSync(cache)).toEqual([]);

  const pin = { ...RUNTIME, integrity: `sha512-${computeDigest("sha512", tarball, "base64")}` };
  await Promise.all([fetchBinaries({}, pin), fetchBinaries({}, pin)]);
  expect(listFileNames(cache)).toEqual(["library", "onnxruntime_binding.node"]);
  expect(readFileSync(findBinding(), "utf8")).toBe(`${process.platform}/${process.arch}`);
  expect(await listMissingDownloads(tiny)).toEqual([]);

  rmSync(findBinding());
  await fetchBinaries({}, pin);
  expect(existsSync(findBinding())).toBe(true);
});
