import { type ComponentChildren, createContext, type VNode } from "preact";
import type { FieldError } from "../../../base/refusal.ts";

/** The API's complaints about the form, for each field to find its own. */
export const FieldErrors = createContext<FieldError[]>([]);

export interface Values {
  /** Trimmed, or `undefined` when blank. */
  text(name: string): string | undefined;
  all(name: string): string[];
}

interface Props {
  class?: string;
  onSubmit(values: Values): void;
  children: ComponentChildren;
}

/** A form that the browser never sends by itself, so no value can end up in a URL. */
export function Form({ class: className = "stack", onSubmit, children }: Props): VNode {
  return (
    <form
      class={className}
      method="post"
      onSubmit={(event) => {
        event.preventDefault();
        const data = new FormData(event.currentTarget);
        onSubmit({
          text: (name) => String(data.get(name) ?? "").trim() || undefined,
          all: (name) => data.getAll(name).map(String),
        });
      }}
    >
      {children}
    </form>
  );
}
