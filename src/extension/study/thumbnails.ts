import PQueue from "p-queue";
import { type CaseResult, type Engine, listSources, type View } from "../../index";
import type { ToWebview } from "../../protocol/messages";

/** Renders the thumbnails of the rows that are on screen. Those of rows that have scrolled away are dropped. */
export class ThumbnailQueue {
  private readonly queue = new PQueue({ concurrency: 1 });

  constructor(private readonly post: (message: ToWebview) => void) {}

  clear(): void {
    this.queue.clear();
  }

  showThumbnails({ renderer }: Engine, results: readonly CaseResult[], view: View): void {
    this.clear();
    for (const result of results)
      void this.queue.add(async () => {
        // An unreadable image has no thumbnail; opening its case says why.
        const jpeg = await renderer
          .renderThumbnail(listSources(result)[0]!, { ...view, layout: undefined })
          .catch(() => undefined);
        if (jpeg) this.post({ type: "thumbnail", index: result.index, jpeg: new Uint8Array(jpeg) });
      });
  }
}
