import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { FieldError, Watch } from "../../../../src/api/index.ts";
import { isoTime, localTime } from "../format.ts";
import { go, linkWith, type Params, useParams } from "../shell/route.ts";
import { watchNames } from "../watches/sets.ts";
import { FieldErrors, SelectField, TextField, type TextProps } from "./form.tsx";

const TYPING_MS = 400;

interface Props {
  /** The parameters to set besides those of the fields, such as to go back to page one. */
  also?: Params;
  /** Apply text as it is typed, and not at Enter. */
  isLive?: boolean;
  errors?: FieldError[] | undefined;
  onSame?(): void;
  children: ComponentChildren;
}

/** Fields that are named after the address's parameters. They set the address, and follow it, so boxes and rows agree. */
export function Filters({ also, isLive, errors = [], onSame, children }: Props): VNode {
  const form = useRef<HTMLFormElement>(null);
  const typing = useRef<number>(undefined);
  const params = useParams();
  useLayoutEffect(() => {
    form.current?.reset();
    return () => clearTimeout(typing.current);
  }, [params]);

  /** A field has whole seconds, so a time that was not touched stays as the address has it. */
  const timeOf = (name: string, value: string): string | undefined =>
    isoTime(value) === isoTime(localTime(params[name])) ? params[name] : isoTime(value);

  const apply = (replace = false): void => {
    const fields = [...(form.current?.querySelectorAll<HTMLInputElement>("[name]") ?? [])];
    const values = fields.map(({ name, type, value }) => [
      name,
      type === "datetime-local" ? timeOf(name, value) : value.trim(),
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
      <FieldErrors value={errors}>{children}</FieldErrors>
    </form>
  );
}

export function TextFilter(props: TextProps): VNode {
  const value = useParams()[props.name];
  return <TextField {...props} initial={props.type === "datetime-local" ? localTime(value) : value} />;
}

export function WatchFilter({ watches }: { watches: Watch[] }): VNode {
  const { watch } = useParams();
  const names = watchNames(watches);
  return <SelectField label="Watch" name="watch" options={[["", "All watches"], ...names]} initial={watch} />;
}
