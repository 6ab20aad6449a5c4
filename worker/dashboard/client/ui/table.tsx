import type { ComponentChildren, VNode } from "preact";

interface Props<Item> {
  label: string;
  items: Item[];
  /** Marks the row that the user came for. */
  isCurrent?(item: Item): boolean;
  /** Each column's heading, with what it shows of an item. */
  columns: Record<string, (item: Item) => ComponentChildren>;
}

/** On a phone each row becomes a block, whose cells take their headings from `data-label`. */
export function Table<Item>({ label, items, isCurrent, columns }: Props<Item>): VNode {
  return (
    <table aria-label={label}>
      <thead>
        <tr>
          {Object.keys(columns).map((heading) => (
            <th scope="col">{heading}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {items.map((item) => (
          <tr aria-current={isCurrent?.(item) || undefined}>
            {Object.entries(columns).map(([heading, cell]) => (
              <td data-label={heading}>{cell(item)}</td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}
