import type { VNode } from "preact";

/** Short facts, of which the first `most` are shown. Blank ones are left out. */
export function Chips({ items, most = 8 }: { items: (string | false | undefined)[]; most?: number }): VNode | null {
  const given = items.filter((item): item is string => Boolean(item));
  if (given.length === 0) return null;
  return (
    <ul class="row chips">
      {given.slice(0, most).map((item) => (
        <li key={item} title={item}>
          {item}
        </li>
      ))}
      {given.length > most && <li title={given.slice(most).join("\n")}>+{given.length - most}</li>}
    </ul>
  );
}
