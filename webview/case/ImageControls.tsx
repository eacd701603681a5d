import { useLayoutEffect, useRef } from "preact/hooks";
import { CT_PRESETS } from "../../src/core/ct-presets";
import { AnatomicalPlane, DEFAULT_SLICES, type ImageInfo, Rectangle, type View, Window } from "../../src/core/image";
import { Link } from "../components/common";
import { NumberFields } from "./NumberFields";

const SLICE_COUNTS = [4, 9, 16, 32, 64];
const SIZES = [224, 448, 512, 896, 1120];

const THREE_WINDOWS: [string, View["window"]][] = [
  ["MedGemma's three", "medgemma"],
  ["lung, mediastinum and bone", ["lung", "mediastinum", "bone"]],
];

interface ControlsProps {
  info: ImageInfo;
  view: View;
  changeView: (part: View) => void;
  cropping: boolean;
  setCropping: (cropping: boolean) => void;
}

function Choice<T>({
  label,
  options,
  value,
  onChange,
}: {
  label: string;
  options: [string, T][];
  value: T;
  onChange: (value: T) => void;
}) {
  const index = options.findIndex(([, option]) => JSON.stringify(option) === JSON.stringify(value));
  return (
    <label>
      <span>{label}</span>
      <select value={index} onChange={({ currentTarget }) => onChange(options[Number(currentTarget.value)]![1])}>
        {index < 0 && <option value={index}>custom</option>}
        {options.map(([name], index) => (
          <option value={index}>{name}</option>
        ))}
      </select>
    </label>
  );
}

function validateWindow(window: Window): string | undefined {
  return Window.safeParse(window).success ? undefined : "expected a center, and a width above 0.";
}

function validateCrop(crop: Rectangle, stored: ImageInfo["stored"]): string | undefined {
  if (!Rectangle.safeParse(crop).success) return "expected whole numbers, x and y from 0, width and height from 1.";
  const right = crop.x + crop.width;
  const bottom = crop.y + crop.height;
  if (right > stored.width) return `x + width is ${right}, and the image is ${stored.width} wide.`;
  if (bottom > stored.height) return `y + height is ${bottom}, and the image is ${stored.height} high.`;
  return undefined;
}

/** While it has the focus the slider leads, so that an image which arrives late does not pull it back. */
function SliceSlider({ info: { frame, frames }, changeView }: Pick<ControlsProps, "info" | "changeView">) {
  const slider = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => {
    if (document.activeElement !== slider.current) slider.current!.valueAsNumber = frame;
  }, [frame, frames]);
  return (
    <label>
      <span>Slice</span>
      <input
        ref={slider}
        type="range"
        min={1}
        max={frames}
        onInput={({ currentTarget }) => changeView({ frame: currentTarget.valueAsNumber })}
      />
    </label>
  );
}

export function ImageControls({ info, view, changeView, cropping, setCropping }: ControlsProps) {
  const windows: [string, View["window"]][] = [
    [info.channelWindows && !view.window ? "the model's own" : "as in the file", undefined],
    ...info.fileWindows.map((window, index): [string, View["window"]] => [
      `file ${index + 1}: C ${window.center} W ${window.width}`,
      window,
    ]),
    ...(info.hounsfield ? Object.keys(CT_PRESETS) : []).map((name) => [name, name] as [string, View["window"]]),
    ...(info.hounsfield ? THREE_WINDOWS : []),
    ["min-max", "min-max"],
  ];
  const { x, y, width, height } = view.crop ?? { x: 0, y: 0, ...info.stored };
  return (
    <div class="controls">
      {info.plane && (
        <Choice<AnatomicalPlane>
          label="Plane"
          options={AnatomicalPlane.options.map((plane) => [plane, plane])}
          value={info.plane}
          onChange={(plane) => changeView({ plane, frame: undefined, crop: undefined })}
        />
      )}
      {info.stack && (
        <Choice<number>
          label="Stack"
          options={Array.from({ length: info.stack.count }, (_, index) => [`${index + 1}`, index + 1])}
          value={info.stack.number}
          onChange={(stack) => changeView({ stack, frame: undefined })}
        />
      )}
      {info.series && (
        <Choice<number>
          label="Series"
          options={info.series.names.map((name, index) => [name, index + 1])}
          value={info.series.number}
          onChange={(series) => changeView({ series, frame: undefined, stack: undefined, crop: undefined })}
        />
      )}
      {info.frames > 1 && (
        <Choice<View["layout"] | "one">
          label="Send"
          options={[
            [info.isImageSet ? "all pictures" : "evenly spaced slices", undefined],
            ["a montage", "montage"],
            ["slab by slab", "slabs"],
            ["one slice", "one"],
          ]}
          value={view.frame ? "one" : view.layout === "separate" ? undefined : view.layout}
          onChange={(layout) =>
            changeView(layout === "one" ? { frame: info.frame, layout: undefined } : { frame: undefined, layout })
          }
        />
      )}
      {info.frames > 1 && view.frame && <SliceSlider info={info} changeView={changeView} />}
      {info.frames > 1 && !view.frame && !info.isImageSet && (
        <Choice<number>
          label="Slices"
          options={SLICE_COUNTS.map((count) => [`${count}`, count])}
          value={view.slices ?? DEFAULT_SLICES}
          onChange={(slices) => changeView({ slices })}
        />
      )}
      {info.window && (
        <Choice label="Window" options={windows} value={view.window} onChange={(window) => changeView({ window })} />
      )}
      <div class="links">
        <Link onClick={() => setCropping(!cropping)}>{cropping ? "Stop cropping" : "Crop"}</Link>
        {view.crop && <Link onClick={() => changeView({ crop: undefined })}>Remove crop</Link>}
        {info.window && !cropping && <span class="muted">Drag on the picture to window</span>}
      </div>
      <details>
        <summary>Size and exact values</summary>
        <Choice<View["size"]>
          label="Size"
          options={[["automatic", undefined], ...SIZES.map((size): [string, number] => [`${size} × ${size}`, size])]}
          value={view.size}
          onChange={(size) => changeView({ size })}
        />
        <Choice<View["fit"]>
          label="Fit"
          options={[
            ["pad", undefined],
            ["center crop, as MedMNIST", "center-crop"],
          ]}
          value={view.fit === "pad" ? undefined : view.fit}
          onChange={(fit) => changeView({ fit })}
        />
        {info.window && (
          <NumberFields
            label="Window"
            value={info.window}
            imageHash={info.hash}
            validate={validateWindow}
            onChange={(window) => changeView({ window })}
          />
        )}
        <NumberFields
          label="Crop"
          value={{ x, y, width, height }}
          imageHash={info.hash}
          validate={(crop) => validateCrop(crop, info.stored)}
          onChange={(crop) => changeView({ crop })}
        />
      </details>
    </div>
  );
}
