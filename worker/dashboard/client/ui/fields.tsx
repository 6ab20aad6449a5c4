import type { VNode } from "preact";
import { useContext, useId, useLayoutEffect, useRef } from "preact/hooks";
import { sentence } from "../format.ts";
import { FieldErrors } from "./form.tsx";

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
  /** Each value with its text. */
  options: [string, string][];
  /** Leave both out for a select that keeps its own value. */
  value?: string;
  onChange?(value: string): void;
}

export function SelectField({ label, name, options, value, onChange }: SelectProps): VNode {
  const id = useId();
  return (
    <div class="field">
      <label for={id}>{label}</label>
      <select id={id} name={name} value={value} onChange={(event) => onChange?.(event.currentTarget.value)}>
        {options.map(([option, text]) => (
          <option key={option} value={option}>
            {text}
          </option>
        ))}
      </select>
    </div>
  );
}

export const byName = (items: { name: string }[]): [string, string][] => items.map(({ name }) => [name, name]);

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
