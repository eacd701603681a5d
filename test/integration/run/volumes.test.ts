import { expect, test } from "vitest";
import { getArmView } from "../../../src/core/run";
import { createFixture } from "../../support/fixture";
import { createVolume, findLesion, listSentImages } from "../../support/volumes";

const createVolumeFixture = (options = {}) =>
  createFixture(findLesion, { files: { "ct.nii": createVolume(true), "clear.nii": createVolume(false) }, ...options });

test("a lesion in slices 31 to 35 of 40 is found under default settings, and missed on the middle slice", async () => {
  const { diagnose, server } = await createVolumeFixture();
  const getVote = async (request) => (await diagnose({ samples: 1, ...request })).arms[0][0].vote;
  expect(await getVote({ image: "ct.nii" })).toBe(1);
  expect(listSentImages(server.requests[0])).toHaveLength(16);
  expect(await getVote({ image: "clear.nii" })).toBe(0);
  expect(await getVote({ image: "ct.nii", view: { frame: 21 } })).toBe(0);
});

test("slab by slab, the highest score counts and the read says which slab it was", async () => {
  const { diagnose, server } = await createVolumeFixture();
  const { arms, results } = await diagnose({ image: "ct.nii", samples: 2, view: { layout: "slabs", slices: 10 } });
  expect(results[0].arms[0].votes).toEqual([1, 1]);
  expect(arms[0][0].slabs).toEqual({ numbers: [4], summary: "Slab 4 of 4 (slices 31 to 40) scored highest." });
  expect(server.take().describe).toBe(8);
});

test("each arm is sent its own view, and its reads are stored with it", async () => {
  const { diagnose, server } = await createVolumeFixture();
  const { arms } = await diagnose({
    image: "ct.nii",
    samples: 1,
    arms: { all: {}, one: { view: { frame: 2 } }, montage: { view: { layout: "montage" } } },
  });
  const counts = server.requests.map((request) => listSentImages(request).length);
  expect(counts.filter(Boolean).sort()).toEqual([1, 1, 16]);
  expect(arms.slice(0, 2).map(([read]) => read.description)).toEqual(["A lesion.", "Clear."]);
});

test("the context grows with the slices, and a request that cannot fit is refused before any call", async () => {
  const { diagnose, server } = await createVolumeFixture({
    families: ["gemma3"],
    modelInfo: { "gemma3.context_length": 8192 },
  });
  await diagnose({ image: "ct.nii", samples: 1 });
  expect(server.requests[0].body.options.num_ctx).toBeGreaterThan(16 * 256);
  server.take();
  await expect(diagnose({ image: "ct.nii", view: { slices: 40 } })).rejects.toMatchObject({
    message: expect.stringMatching(/40 images needs about [\d,]+ tokens, and vision:1b holds 8,192/),
    remedy: expect.stringContaining("lower view.slices"),
  });
  expect(server.requests).toEqual([]);
});

test("MedGemma 1.5 gets CT in its three windows unless the view names one", async () => {
  const models = { "medgemma1.5:4b": { digest: "f".repeat(64), vision: true } };
  const { engine, diagnose } = await createVolumeFixture({ models, settings: { model: "medgemma1.5:4b" } });
  const getInfo = async (view) => {
    const { results, plan } = await diagnose({ image: "ct.nii", samples: 1, view });
    return (
      await engine.images.getAsSent(results[0].imageHashes[0], results[0].images, getArmView(plan.study, plan.arms[0]))
    ).images[0].info;
  };
  expect((await getInfo({})).channelWindows).toHaveLength(3);
  expect((await getInfo({ window: "lung" })).channelWindows).toBeUndefined();
});

test("the estimate for a study of slabs equals its calls that see images, and says how volumes are covered", async () => {
  const { engine, workspace, server, run } = await createVolumeFixture();
  workspace.write("data/normal/a.nii", createVolume(false));
  workspace.write("data/pneumonia/b.nii", createVolume(true, 1));
  workspace.write(
    "s.study.yaml",
    "data: { folder: data }\ntask: pneumonia\nsamples: 2\nview: { layout: slabs, slices: 10 }",
  );
  const [study] = await engine.loadStudies("s.study.yaml");
  const { calls, lines } = await engine.previewStudy(await engine.planStudy(study));
  expect(lines).toContain("Each volume is read in slabs of 10 slices, and the highest score counts.");
  const { plan } = await run(study);
  expect(2 * server.take().describe).toBe(calls);
  expect((await engine.openResults(plan.run)).analyze().arms[0].auc).toBe(1);
});
