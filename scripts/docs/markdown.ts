export const renderCode = (text: string) => `\`${text}\``;

export function renderTable(head: string[], rows: string[][]): string {
  const formatRow = (cells: string[]) => `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
  return [head, head.map(() => "---"), ...rows].map(formatRow).join("\n");
}
