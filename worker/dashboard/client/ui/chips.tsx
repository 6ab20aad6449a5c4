import type { VNode } from "preact";
import { useState } from "preact/hooks";

/** Short facts, each in full. Past the first `most`, a button shows the rest. Blank ones are left out. */
export function Chips({ items, most = 12 }: { items: (string | false | undefined)[]; most?: number }): VNode | null {
  const [isOpen, setOpen] = useState(false);
  const given = items.filter((item): item is string => Boolean(item));
  if (given.length === 0) return null;
  return (
    <ul class="row chips">
      {(isOpen ? given : given.slice(0, most)).map((item) => (
        <li key={item}>{item}</li>
      ))}
      {given.length > most && (
        <li>
          <button type="button" class="link" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
            {isOpen ? "fewer" : `${given.length - most} more`}
          </button>
        </li>
      )}
    </ul>
  );
}
