import type { ComponentChildren, VNode } from "preact";

interface Props {
  kind?: "primary" | "quiet" | "danger";
  submit?: boolean;
  /** Unlike `disabled`, this keeps the keyboard's focus on the button. */
  inactive?: boolean;
  label?: string;
  onClick?: (() => void) | undefined;
  children: ComponentChildren;
}

export function Button({ kind, submit, inactive, label, onClick, children }: Props): VNode {
  return (
    <button
      type={submit ? "submit" : "button"}
      class={`button ${kind ?? ""}`}
      aria-disabled={inactive}
      aria-label={label}
      onClick={inactive ? undefined : onClick}
    >
      {children}
    </button>
  );
}
