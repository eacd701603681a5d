import type { VNode } from "preact";
import { Table } from "./Table";
import type { TableData } from "./table-data";

export interface Figure {
  /** Unique in a study, and fit to name a file. */
  id: string;
  /** A plot's element is one whole SVG document. */
  kind: "table" | "plot";
  title: string;
  caption: string;
  element: VNode;
}

export type Plot = Omit<Figure, "kind">;

/** A plot of `false` does not apply, and is omitted. */
export function toFigures(tables: TableData[], plots: (Plot | false)[] = []): Figure[] {
  return [
    ...tables.map((table): Figure => {
      const { id, title, caption } = table;
      return { id, title, caption, kind: "table", element: <Table {...table} /> };
    }),
    ...plots.filter((plot) => plot !== false).map((plot): Figure => ({ ...plot, kind: "plot" })),
  ];
}

/** Figures as the panel lays them out. */
export function FigureList({ figures }: { figures: Figure[] }) {
  return (
    <div class="figures">
      {figures.map(({ id, kind, title, caption, element }) => (
        <figure key={id} class={kind} data-figure={id}>
          <h2>{title}</h2>
          {element}
          <figcaption class="muted">{caption}</figcaption>
        </figure>
      ))}
    </div>
  );
}
