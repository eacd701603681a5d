import { useState } from "preact/hooks";
import { describeImage, describeImageSet } from "../../src/core/format";
import type { View } from "../../src/core/image";
import type { ShownImage } from "../../src/protocol/messages";
import { useObjectUrl } from "../components/common";
import { ImagePane } from "./ImagePane";

function StripImage({
  image: { name, info, png },
  isSelected,
  isMarked,
  onSelect,
}: {
  image: ShownImage;
  isSelected: boolean;
  isMarked: boolean;
  onSelect: () => void;
}) {
  const url = useObjectUrl(png, "image/png");
  const label = info.frames > 1 && !info.montage ? String(info.frame) : name;
  return (
    <button
      type="button"
      class={isMarked ? "marked" : ""}
      aria-pressed={isSelected}
      aria-label={`${name}, ${describeImage(info)}`}
      onClick={onSelect}
    >
      <img src={url} alt="" loading="lazy" draggable={false} />
      <span>{label}</span>
    </button>
  );
}

/** Every image that is sent, and the viewer for the one that is chosen. `slabNumbers` are the slabs that scored highest. */
export function ImageStrip({
  images,
  view,
  slabNumbers = [],
}: {
  images: ShownImage[];
  view: View;
  slabNumbers?: number[];
}) {
  const [chosenIndex, setIndex] = useState<number>();
  const isMarked = ({ info }: ShownImage) => slabNumbers.includes(info.slab?.number ?? 0);
  const isVolume = images[0]!.info.frames > 1 && !images[0]!.info.isImageSet;
  const marked = images.filter(isMarked);
  const selected =
    images[chosenIndex ?? -1] ?? marked[marked.length >> 1] ?? images[isVolume ? images.length >> 1 : 0]!;
  return (
    <ImagePane image={selected} view={view}>
      {images.length > 1 && (
        <>
          <div class="strip" role="group" aria-label="The pictures that are sent">
            {images.map((image, index) => (
              <StripImage
                image={image}
                isSelected={image === selected}
                isMarked={isMarked(image)}
                onSelect={() => setIndex(index)}
              />
            ))}
          </div>
          <p class="muted">{describeImageSet(images.map(({ info }) => info))}</p>
        </>
      )}
    </ImagePane>
  );
}
