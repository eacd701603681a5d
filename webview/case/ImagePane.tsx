import type { ComponentChildren } from "preact";
import { useRef, useState } from "preact/hooks";
import { describeImage } from "../../src/core/format";
import type { ImageInfo, Rectangle, View, Window } from "../../src/core/image";
import type { ShownImage } from "../../src/protocol/messages";
import { useObjectUrl } from "../components/common";
import { send } from "../host";
import { ImageControls } from "./ImageControls";

/** A position on the image, as fractions of its sides. */
type Position = [number, number];

/** A drag shorter than this is a click. */
const MIN_DRAG = 0.015;

/** The stored pixels under a rectangle that was drawn on the image; undefined if it covers only padding. */
function computeCrop(a: Position, b: Position, { width, height, placed, region }: ImageInfo): Rectangle | undefined {
  const computeSpan = (axis: 0 | 1, side: number, start: "x" | "y", length: "width" | "height") =>
    [a[axis], b[axis]]
      .map((fraction) => Math.min(1, Math.max(0, (fraction * side - placed[start]) / placed[length])))
      .map((fraction) => Math.round(region[start] + fraction * region[length]))
      .sort((low, high) => low - high) as [number, number];
  const [[left, right], [top, bottom]] = [computeSpan(0, width, "x", "width"), computeSpan(1, height, "y", "height")];
  return right > left && bottom > top ? { x: left, y: top, width: right - left, height: bottom - top } : undefined;
}

/** As in a PACS viewer: right widens the window, and down raises its center. */
function computeWindow({ center, width }: Window, from: Position, to: Position): Window {
  const round = (value: number) => Number(value.toPrecision(4));
  return { center: round(center + (to[1] - from[1]) * width), width: round(width * 8 ** (to[0] - from[0])) };
}

export function ImagePane({
  image: { info, png },
  view,
  children,
}: {
  image: ShownImage;
  view: View;
  children?: ComponentChildren;
}) {
  const url = useObjectUrl(png, "image/png");
  const [cropping, setCropping] = useState(false);
  const [box, setBox] = useState<[Position, Position]>();
  const drag = useRef<{ from: Position; window: Window | null; moved: boolean } | null>(null);
  const changeView = (part: View) => send({ type: "view", view: { ...view, ...part } });

  const getPosition = ({ currentTarget, clientX, clientY }: PointerEvent): Position => {
    const { left, top, width, height } = (currentTarget as HTMLElement).getBoundingClientRect();
    return [(clientX - left) / width, (clientY - top) / height];
  };
  const onPointerDown = (event: PointerEvent) => {
    if (event.button !== 0) return;
    (event.currentTarget as HTMLElement).setPointerCapture(event.pointerId);
    drag.current = { from: getPosition(event), window: info.window, moved: false };
  };
  const onPointerMove = (event: PointerEvent) => {
    if (!drag.current) return;
    const [{ from, window }, to] = [drag.current, getPosition(event)];
    drag.current.moved ||= Math.hypot(to[0] - from[0], to[1] - from[1]) > MIN_DRAG;
    if (!drag.current.moved) return;
    if (cropping) setBox([from, to]);
    else if (window) changeView({ window: computeWindow(window, from, to) });
  };
  const onPointerUp = (event: PointerEvent) => {
    const crop = cropping && drag.current?.moved && computeCrop(drag.current.from, getPosition(event), info);
    drag.current = null;
    setBox(undefined);
    if (!crop) return;
    setCropping(false);
    changeView({ crop });
  };

  const formatEdges = (axis: 0 | 1, [a, b]: [Position, Position]) =>
    [Math.min(a[axis], b[axis]), Math.abs(a[axis] - b[axis])].map((part) => `${100 * part}%`);
  const [[left, width], [top, height]] = box ? [formatEdges(0, box), formatEdges(1, box)] : [[], []];
  return (
    <figure class="picture-pane">
      <div
        class={`picture ${cropping ? "cropping" : info.window ? "windowing" : ""}`}
        {...{ onPointerDown, onPointerMove, onPointerUp }}
      >
        <img
          src={url}
          alt="The picture as the model sees it"
          draggable={false}
          data-frame={info.frame}
          data-hash={info.hash}
        />
        {box && <div class="crop-box" style={{ left, top, width, height }} />}
      </div>
      <figcaption>
        {children}
        <p class="muted">
          {cropping ? "Drag a rectangle around what the model should see." : `As sent: ${describeImage(info)}`}
        </p>
        <ImageControls {...{ info, view, changeView, cropping, setCropping }} />
      </figcaption>
    </figure>
  );
}
