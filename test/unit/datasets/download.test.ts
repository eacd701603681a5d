import { createHash } from "node:crypto";
import { once } from "node:events";
import { readdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import path from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { downloadSubject, downloadMedmnist } from "../../../src/engine/datasets/download";
import { MEDMNIST } from "../../../src/engine/datasets/medmnist";
import { countClasses, createDirectoryWith, load, encodeNpy, encodeNpz, retinopathy } from "./support";

const createRetinaArchive = (count) =>
  encodeNpz({
    test_images: encodeNpy([count, 1, 1, 3], new Uint8Array(count * 3)),
    test_labels: encodeNpy(
      [count, 1],
      Uint8Array.from({ length: count }, (_, index) => index % 5),
    ),
  });
const ARCHIVE = createRetinaArchive(400);
MEDMNIST.retinamnist.md5[224] = createHash("md5").update(ARCHIVE).digest("hex");

async function startMirror(answer) {
  const requests = [];
  const server = createServer((request, response) => {
    requests.push(request.url);
    answer(response);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const directory = createDirectoryWith();
  vi.stubEnv("SECOND_READ_MEDMNIST_URL", `http://127.0.0.1:${server.address().port}/`);
  vi.stubEnv("SECOND_READ_MEDMNIST_DIR", directory);
  onTestFinished(() => void vi.unstubAllEnvs());
  return { directory, requests };
}

const loadRetina = (forTask = retinopathy) => load(".", { medmnist: "retinamnist" }, forTask);
const sendHalf = (response, then) => response.writeHead(200, { "content-length": 20 }).write("0123456789", then);

test("loading asks for the download, and works after it", async () => {
  const { directory, requests } = await startMirror((response) => response.end(ARCHIVE));
  const error = await loadRetina().catch((thrown) => thrown);
  expect([error.code, error.details.subject, requests]).toEqual(["downloadNeeded", "retinamnist:224", []]);
  const onProgress = vi.fn();
  await downloadSubject(error.details.subject, { onProgress });
  expect([requests, readdirSync(directory)]).toEqual([["/retinamnist_224.npz?download=1"], ["retinamnist_224.npz"]]);
  expect(onProgress).toHaveBeenLastCalledWith(ARCHIVE.length, ARCHIVE.length);
  const { cases, mapping } = await loadRetina();
  expect(countClasses(cases)).toEqual([80, 320]);
  expect(mapping).toContain("0 became normal; 1, 2, 3 and 4 became diabetic retinopathy");
});

test("a task that does not fit is reported before the download, and another file is not taken for the set", async () => {
  const { directory } = await startMirror((response) => response.end());
  await expect(load(".", { medmnist: "retinamnist" })).rejects.toThrow('no label is known to mean "pneumonia"');
  writeFileSync(path.join(directory, "retinamnist_224.npz"), createRetinaArchive(5));
  await expect(loadRetina()).rejects.toThrow("has 5 test images, but RetinaMNIST has 400");
});

test.each([
  ["a wrong checksum", (response) => response.end("other bytes"), "not the published"],
  ["an error page", (response) => response.writeHead(503).end(), "answered 503"],
  ["a dropped connection", (response) => sendHalf(response, () => response.destroy()), "failed"],
])("%s leaves no file", async (_, answer, message) => {
  const { directory } = await startMirror(answer);
  await expect(downloadMedmnist("retinamnist", 224)).rejects.toThrow(message);
  expect(readdirSync(directory)).toEqual([]);
});

test("cancelling leaves no file", async () => {
  const { directory } = await startMirror(sendHalf);
  const controller = new AbortController();
  const download = downloadMedmnist("retinamnist", 224, {
    signal: controller.signal,
    onProgress: () => controller.abort(),
  });
  await expect(download).rejects.toMatchObject({ name: "AbortError" });
  expect(readdirSync(directory)).toEqual([]);
});
