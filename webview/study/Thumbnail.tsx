import { useEffect, useMemo, useState } from "preact/hooks";
import { useObjectUrl } from "../components/common";
import { listen, send } from "../host";

const KEPT_THUMBNAILS = 1000;

type Thumbnails = Map<number, Uint8Array<ArrayBuffer>>;

function Thumbnail({ index, known }: { index: number; known: Thumbnails }) {
  const [jpeg, setJpeg] = useState(known.get(index));
  useEffect(
    () => listen((message) => message.type === "thumbnail" && message.index === index && setJpeg(message.jpeg)),
    [],
  );
  const url = useObjectUrl(jpeg ?? known.get(index), "image/jpeg");
  return <div class="thumbnail">{url && <img src={url} alt="" />}</div>;
}

/** A table's column of thumbnails, and the handler that asks for those of the rows in view. */
export function useThumbnails() {
  const known = useMemo<Thumbnails>(() => new Map(), []);
  useEffect(
    () =>
      listen((message) => {
        if (message.type !== "thumbnail") return;
        if (known.set(message.index, message.jpeg).size > KEPT_THUMBNAILS) known.delete(known.keys().next().value!);
      }),
    [],
  );
  return {
    column: { title: "Picture", cell: ({ index }: { index: number }) => <Thumbnail index={index} known={known} /> },
    onVisible: (rows: { index: number }[]) =>
      send({ type: "thumbnails", indices: rows.map(({ index }) => index).filter((index) => !known.has(index)) }),
  };
}
