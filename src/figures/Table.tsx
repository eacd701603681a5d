import type { TableData } from "./table-data";

export function Table({ title, headGroups = [], head, rows, ranks }: Omit<TableData, "id" | "caption">) {
  return (
    <div class="sr-scroll" role="region" aria-label={title} tabIndex={0}>
      <table class="sr-table">
        <thead>
          {headGroups.map((groups) => (
            <tr>
              {groups.map(({ label, span }) =>
                label ? (
                  <th scope="colgroup" colSpan={span} class="sr-group">
                    {label}
                  </th>
                ) : (
                  <td colSpan={span} />
                ),
              )}
            </tr>
          ))}
          <tr>
            {head.map((name) => (
              <th scope="col">{name}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map(([first, ...texts], row) => {
            const cells = texts.map(preventBreaks);
            let span = 1;
            while (first && rows[row + span]?.[0] === "") span++;
            return (
              <tr class={first ? "sr-first" : undefined}>
                {first && (
                  <th scope="row" rowSpan={span}>
                    {first}
                  </th>
                )}
                {cells.map((cell, index) => {
                  const rank = ranks?.[row]?.[index + 1];
                  return (
                    <td>{rank === "best" ? <strong>{cell}</strong> : rank === "second" ? <u>{cell}</u> : cell}</td>
                  );
                })}
              </tr>
            );
          })}
        </tbody>
      </table>
    </div>
  );
}

/** Keeps an interval, and "N = 16", on one line in a cell that wraps. */
function preventBreaks(text: string) {
  const parts = text.split(/(\([^\s()]+–[^\s()]+\)|\bN = \S+)/);
  return parts.map((part, index) => (index % 2 ? <span class="sr-nowrap">{part}</span> : part));
}
