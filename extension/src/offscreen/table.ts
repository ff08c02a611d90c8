export const collapseWhitespace = (text: string) => text.replace(/\s+/g, " ").trim();

export const formatCell = (text: string) => collapseWhitespace(text).replaceAll("|", "\\|");

/** A Markdown table whose header is the first row. The cells come from `formatCell`, and rows may be sparse. */
export function formatTable(rows: string[][]): string {
  const columnCount = rows.reduce((widest, row) => Math.max(widest, row.length), 0);
  if (columnCount === 0) return "";
  const formatRow = (row: string[]) => `| ${Array.from(row, (text) => text ?? "").join(" | ")} |`;
  const header = Array.from({ length: columnCount }, (_, column) => rows[0]?.[column] ?? "");
  return [header, header.map(() => "---"), ...rows.slice(1)].map(formatRow).join("\n");
}
