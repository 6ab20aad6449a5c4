import { printable } from "../display/escaped.ts";

/** Column headings and their cells. */
export type Row = Record<string, string | number | undefined>;

const MAX_CELL = 253;

/** Lays rows out as kubectl does. A column with nothing in it is left out. */
export function table(rows: Row[]): string[] {
  const headings = [...new Set(rows.flatMap(Object.keys))];
  const columns = headings
    .map((heading) => [heading, ...rows.map((row) => cell(row[heading]))])
    .filter(([, ...cells]) => cells.some(Boolean));
  const widths = columns.map((column) => column.reduce((width, text) => Math.max(width, text.length), 0));
  return (columns[0] ?? []).map((_, line) =>
    columns
      .map((column, index) => (column[line] || "-").padEnd(widths[index] ?? 0))
      .join("   ")
      .trimEnd(),
  );
}

function cell(value: Row[string]): string {
  const text = printable(String(value ?? ""));
  return text.length > MAX_CELL ? `${text.slice(0, MAX_CELL - 3)}...` : text;
}
