import type { ComponentChildren, VNode } from "preact";
import { type Need, useObjection } from "../api/access.ts";

export interface ButtonProps {
  /** It is disabled for a token that lacks this. */
  needs?: Need | undefined;
  class?: "primary" | "quiet" | undefined;
  /** For a screen reader, where the text alone does not say what it acts on. */
  label?: string | undefined;
  busy?: boolean;
  onClick(event: MouseEvent & { currentTarget: HTMLButtonElement }): void;
  children: ComponentChildren;
}

export function Button({ needs, class: kind, label, busy, onClick, children }: ButtonProps): VNode {
  const objection = useObjection(needs);
  return (
    <button
      type="button"
      class={kind}
      disabled={!!objection}
      title={objection}
      aria-label={label}
      aria-disabled={busy || undefined}
      // Fast work is over before the second click of a double one, which would undo a Pause.
      onClick={(event) => (busy === undefined || event.detail < 2) && onClick(event)}
    >
      {children}
    </button>
  );
}
