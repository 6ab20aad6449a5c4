import type { ComponentChildren, VNode } from "preact";
import type { Pages } from "../hooks/use-pages.ts";

interface Props<Item> {
  label: string;
  items: Item[];
  /** Each column's heading, with what it shows of an item. */
  columns: Record<string, (item: Item) => ComponentChildren>;
  keyOf(item: Item): string;
}

/** On a phone each row becomes a block, whose cells take their headings from `data-label`. */
export function Table<Item>({ label, items, columns, keyOf }: Props<Item>): VNode {
  return (
    <table aria-label={label}>
      <thead>
        <tr>
          {Object.keys(columns).map((heading) => (
            <th key={heading} scope="col">
              {heading}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {items.map((item) => (
          <tr key={keyOf(item)}>
            {Object.entries(columns).map(([heading, cell]) => (
              <td key={heading} data-label={heading}>
                {cell(item)}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

export function Pager({ pages: { number, previous, next } }: { pages: Pages<unknown> }): VNode | null {
  if (!previous && !next) return null;
  return (
    <nav class="row end" aria-label="Pages">
      <span class="muted">Page {number}</span>
      <button type="button" aria-disabled={!previous} onClick={previous}>
        Previous
      </button>
      <button type="button" aria-disabled={!next} onClick={next}>
        Next
      </button>
    </nav>
  );
}
