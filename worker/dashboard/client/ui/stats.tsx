import type { VNode } from "preact";
import { count } from "../format.ts";

export interface Stat {
  label: string;
  /** `undefined` until it is known. */
  value: number | undefined;
  note?: string | undefined;
  /** Anything above zero is trouble. */
  alarming?: boolean;
}

export function Stats({ stats }: { stats: Stat[] }): VNode {
  return (
    <dl class="stats">
      {stats.map(({ label, value, note, alarming }) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd class={alarming && value ? "invalid" : ""}>
            {value === undefined ? "–" : count(value)} {note && <small>{note}</small>}
          </dd>
        </div>
      ))}
    </dl>
  );
}
