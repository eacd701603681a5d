import type { ComponentChildren } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";

export interface Column<Row> {
  title: string;
  cell: (row: Row) => ComponentChildren;
  /** Numbers sort largest first, and rows without a value last. */
  sortBy?: (row: Row) => number | string | null;
}

interface TableProps<Row> {
  label: string;
  rows: Row[];
  columns: Column<Row>[];
  rowHeight: number;
  /** The title of the column that is sorted at first. */
  sorted: string;
  getKey: (row: Row) => string;
  onVisible?: (rows: Row[]) => void;
}

/** Rows drawn beyond the visible ones, so that scrolling and the Tab key never meet a gap. */
const MARGIN = 6;

function sortRows<Row>(rows: Row[], sortBy: Column<Row>["sortBy"], reversed: boolean): Row[] {
  const collator = new Intl.Collator(undefined, { numeric: true });
  return rows
    .map((row) => ({ row, key: sortBy?.(row) ?? null }))
    .sort(({ key: a }, { key: b }) => {
      if (a === null || b === null) return Number(a === null) - Number(b === null);
      const order = typeof a === "number" ? Number(b) - a : collator.compare(a, String(b));
      return reversed ? -order : order;
    })
    .map(({ row }) => row);
}

type TableRowProps<Row> = Pick<TableProps<Row>, "columns" | "rowHeight"> & { row: Row; rowIndex: number };

/** Its cells are memoized, so scrolling renders only the rows that come into view. */
function TableRow<Row>({ row, rowIndex, columns, rowHeight }: TableRowProps<Row>) {
  const cells = useMemo(() => columns.map(({ cell }) => <td>{cell(row)}</td>), [row, columns]);
  return (
    <tr class="line" aria-rowindex={rowIndex} style={{ height: `${rowHeight}px` }}>
      {cells}
    </tr>
  );
}

/** A sortable table that draws only the rows in view, so its length costs nothing. */
export function VirtualTable<Row>({ label, rows, columns, rowHeight, sorted, getKey, onVisible }: TableProps<Row>) {
  const [sort, setSort] = useState({ title: sorted, reversed: false });
  const [top, setTop] = useState(0);
  const sortBy = columns.find(({ title }) => title === sort.title)?.sortBy;
  const ordered = useMemo(() => sortRows(rows, sortBy, sort.reversed), [rows, sort, columns]);
  const first = Math.max(0, Math.min(top, ordered.length) - MARGIN);
  const visible = ordered.slice(first, top + Math.ceil(window.innerHeight / rowHeight) + MARGIN);
  useEffect(() => onVisible?.(visible), [first, top, ordered]);
  const descending = (typeof (ordered[0] && sortBy?.(ordered[0])) !== "string") !== sort.reversed;
  return (
    <div class="virtual" onScroll={({ currentTarget }) => setTop(Math.floor(currentTarget.scrollTop / rowHeight))}>
      <table aria-label={label} aria-rowcount={ordered.length + 1}>
        <thead>
          <tr>
            {columns.map(({ title, sortBy }) => (
              <th scope="col" aria-sort={title !== sort.title ? undefined : descending ? "descending" : "ascending"}>
                {sortBy ? (
                  <button
                    type="button"
                    onClick={() => setSort({ title, reversed: title === sort.title && !sort.reversed })}
                  >
                    {title}
                    {title === sort.title && (descending ? " ↓" : " ↑")}
                  </button>
                ) : (
                  title
                )}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          <tr key="above" aria-hidden style={{ height: `${first * rowHeight}px` }} />
          {visible.map((row, index) => (
            <TableRow key={`row ${getKey(row)}`} row={row} rowIndex={first + index + 2} {...{ columns, rowHeight }} />
          ))}
          <tr
            key="below"
            aria-hidden
            style={{ height: `${(ordered.length - first - visible.length) * rowHeight}px` }}
          />
        </tbody>
      </table>
    </div>
  );
}
