import { type ComponentChildren, createContext, type VNode } from "preact";
import { useContext, useId, useLayoutEffect, useRef } from "preact/hooks";
import type { FieldError } from "../../../base/refusal.ts";
import { sentence } from "../format.ts";

/** The API's complaints about the form, for each field to find its own. */
export const FieldErrors = createContext<FieldError[]>([]);

export interface Values {
  /** Trimmed, or `undefined` when blank. */
  text(name: string): string | undefined;
  all(name: string): string[];
}

interface FormProps {
  class: string;
  onSubmit(values: Values): void;
  children: ComponentChildren;
}

/** A form that the browser never sends by itself, so no value can end up in a URL. */
export function Form({ class: className, onSubmit, children }: FormProps): VNode {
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

interface Named {
  label: string;
  name: string;
}

interface TextProps extends Named {
  hint?: string;
  placeholder?: string;
  initial?: string | undefined;
  required?: boolean;
  secret?: boolean;
}

function useError(name: string): string | undefined {
  const error = useContext(FieldErrors).find(({ path }) => path[0] === name);
  return error && sentence(error.message);
}

export function TextField({ label, name, hint, placeholder, initial, required, secret }: TextProps): VNode {
  const id = useId();
  const error = useError(name);
  const note = error ?? hint;
  const input = useRef<HTMLInputElement>(null);
  // Unlike a default value, this follows the Back button after the user has typed.
  useLayoutEffect(() => {
    if (input.current) input.current.value = initial ?? "";
  }, [initial]);
  return (
    <div class="field">
      <label for={id}>{label}</label>
      <input
        {...(secret ? { type: "password" as const } : { type: "text" as const })}
        ref={input}
        id={id}
        name={name}
        placeholder={placeholder}
        required={required}
        autocomplete="off"
        autocapitalize="off"
        spellcheck={false}
        aria-invalid={error !== undefined}
        aria-describedby={note && `${id}-note`}
      />
      {note && (
        <small id={`${id}-note`} class={error ? "invalid" : ""}>
          {note}
        </small>
      )}
    </div>
  );
}

interface SelectProps extends Named {
  /** Leave both out for a select that keeps its own value. */
  value?: string;
  onChange?(value: string): void;
  children: ComponentChildren;
}

export function SelectField({ label, name, value, onChange, children }: SelectProps): VNode {
  const id = useId();
  return (
    <div class="field">
      <label for={id}>{label}</label>
      <select id={id} name={name} value={value} onChange={(event) => onChange?.(event.currentTarget.value)}>
        {children}
      </select>
    </div>
  );
}

export const nameOption = ({ name }: { name: string }): VNode => <option key={name}>{name}</option>;

export function Checkbox({ label, name, checked }: Named & { checked?: boolean }): VNode {
  return (
    <label class="checkbox">
      <input type="checkbox" name={name} value={label} defaultChecked={checked} />
      {label}
    </label>
  );
}

export function Choices({ label, name, options, checked }: Named & { options: string[]; checked: boolean }): VNode {
  const error = useError(name);
  return (
    <fieldset class="field" aria-invalid={error !== undefined}>
      <legend>{label}</legend>
      <div class="row">
        {options.map((option) => (
          <Checkbox key={option} label={option} name={name} checked={checked} />
        ))}
      </div>
      {error && <small class="invalid">{error}</small>}
    </fieldset>
  );
}
