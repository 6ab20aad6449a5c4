import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { isoTime } from "../format.ts";
import { go, linkWith, type Params, useParams } from "../shell/route.ts";

const TYPING_MS = 400;

interface Props {
  /** The parameters to set besides those of the fields, such as to go back to page one. */
  also?: Params;
  /** Apply text as it is typed, and not at Enter. */
  isLive?: boolean;
  onSame?(): void;
  children: ComponentChildren;
}

/** Fields that are named after the address's parameters. They set the address, and follow it, so boxes and rows agree. */
export function Filters({ also, isLive, onSame, children }: Props): VNode {
  const form = useRef<HTMLFormElement>(null);
  const typing = useRef<number>(undefined);
  useLayoutEffect(() => {
    form.current?.reset();
    return () => clearTimeout(typing.current);
  }, [useParams()]);

  const apply = (replace = false): void => {
    const fields = [...(form.current?.querySelectorAll<HTMLInputElement>("[name]") ?? [])];
    const values = fields.map(({ name, type, value }) => [
      name,
      type === "datetime-local" ? isoTime(value) : value.trim(),
    ]);
    const link = linkWith({ ...Object.fromEntries(values), ...also });
    if (link === location.hash) onSame?.();
    else go(link, { replace });
  };
  return (
    <form
      ref={form}
      class="row filters"
      onInput={({ target }) => {
        clearTimeout(typing.current);
        if (target instanceof HTMLSelectElement) apply();
        else if (isLive) typing.current = window.setTimeout(apply, TYPING_MS, true);
      }}
      onSubmit={(event) => {
        event.preventDefault();
        apply();
      }}
    >
      {children}
    </form>
  );
}
