import type { VNode } from "preact";
import { count } from "../../../../src/display/words.ts";

interface Props {
  label: string;
  /** `undefined` until it is known. */
  value: number | undefined;
  note?: string | undefined;
  /** Anything above zero is trouble. */
  alarming?: boolean;
}

/** One figure of a `<dl class="stats">`. */
export function Stat({ label, value, note, alarming }: Props): VNode {
  return (
    <div>
      <dt class="note">{label}</dt>
      <dd class={alarming && value ? "invalid" : ""}>
        {value === undefined ? "–" : count(value)} {note && <small>{note}</small>}
      </dd>
    </div>
  );
}
