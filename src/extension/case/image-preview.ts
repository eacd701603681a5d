import PQueue from "p-queue";
import {
  type Engine,
  getArmView,
  getBurnedInTextWarnings,
  getCaseImages,
  getCtWindow,
  type ImageSet,
  type RenderView,
  type View,
} from "../../index";
import type { CaseState } from "../../protocol/messages";

export async function toShownImages({ hashes, images }: ImageSet): Promise<CaseState["images"]> {
  return {
    hash: hashes[0]!,
    list: await Promise.all(
      images.map(async ({ name, info, png }) => ({ name, info, png: new Uint8Array(await png()) })),
    ),
  };
}

/** Renders a case panel's images, one view at a time. */
export class ImagePreview {
  private readonly queue = new PQueue({ concurrency: 1 });
  private lastRequestNumber = 0;

  constructor(
    private readonly panel: { readonly engine: Engine; readonly state: CaseState },
    private readonly update: (change: Partial<CaseState>) => void,
  ) {}

  /** Drops the queued views, and resolves once no view is being rendered. */
  cancel(): Promise<void> {
    this.lastRequestNumber++;
    return this.queue.onIdle();
  }

  /** `view` with the first arm's own view and its model's CT window. */
  getRenderView(view: View, { arms } = this.panel.state.request): RenderView {
    const spec = Object.values(arms)[0]!;
    return getArmView({ view }, { spec, ctWindow: getCtWindow(spec.model ?? this.panel.engine.settings.model) });
  }

  /** Shows the image of the last view that the user chose, and returns that view with the image's hash and warnings. */
  showImage(): Promise<{ view: View; imageHash: string; warnings: string[] }> {
    const { engine } = this.panel;
    return this.queue.add(async () => {
      const { request, pending } = this.panel.state;
      const set = await engine.images.get(getCaseImages(request), this.getRenderView(request.view, pending ?? request));
      if (set.hashes[0] !== this.panel.state.images?.hash) this.update({ images: await toShownImages(set) });
      const warnings = set.images.flatMap(({ info }) => getBurnedInTextWarnings(info, engine.servers.namedUrls));
      return { view: request.view, imageHash: set.hashes[0]!, warnings: [...new Set(warnings)] };
    });
  }

  /** Of the views that arrive while one is rendered, only the last is rendered next. */
  showView(view: View): Promise<void> {
    const requestNumber = ++this.lastRequestNumber;
    return this.queue.add(async () => {
      if (requestNumber !== this.lastRequestNumber) return;
      const { engine, state } = this.panel;
      const images = await toShownImages(
        await engine.images.preview(getCaseImages(state.request), this.getRenderView(view)),
      );
      this.update({ request: { ...this.panel.state.request, view }, images });
    });
  }
}
