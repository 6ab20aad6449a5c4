import { type ComponentChildren, createContext, type VNode } from "preact";
import { useContext, useId } from "preact/hooks";
import type { FieldError } from "../../../../src/api/index.ts";
import { sentence } from "../format.ts";

/** The API's complaints about the form, for each field to find its own. */
export const FieldErrors = createContext<FieldError[]>([]);

/** Whether a complaint is about a field, or about a part of it. */
export function isAbout({ path }: FieldError, name: string): boolean {
  return `${path.join(".")}.`.startsWith(`${name}.`);
}

/** A form that the browser never sends by itself, so no value can end up in a URL. */
export function Form(props: { class: string; onSubmit(data: FormData): void; children: ComponentChildren }): VNode {
  return (
    <form
      class={props.class}
      method="post"
      onSubmit={(event) => {
        event.preventDefault();
        props.onSubmit(new FormData(event.currentTarget));
      }}
    >
      {props.children}
    </form>
  );
}

export const textOf = (data: FormData, name: string): string => String(data.get(name) ?? "").trim();

interface Named {
  label: string;
  name: string;
  hint?: string | undefined;
}

/** What is said under a field: its complaint, or else its hint. `described` ties the control to it. */
function useNote(name: string, hint: string | undefined) {
  const id = useId();
  const error = useContext(FieldErrors).find((each) => isAbout(each, name));
  const item = error?.path.at(-1);
  const text = error ? sentence(`${typeof item === "number" ? `item ${item + 1} ` : ""}${error.message}`) : hint;
  const note = text && (
    <small id={`${id}-note`} class={error ? "invalid" : ""}>
      {text}
    </small>
  );
  return { id, note, described: { "aria-invalid": !!error, "aria-describedby": text && `${id}-note` } };
}

export interface TextProps extends Named {
  placeholder?: string | undefined;
  initial?: string | undefined;
  required?: boolean | undefined;
  readOnly?: boolean | undefined;
  /** `code` has several lines. */
  type?: "text" | "password" | "search" | "datetime-local" | "code";
  suggestions?: string[] | undefined;
}

export function TextField({ label, name, hint, initial = "", type = "text", suggestions, ...rest }: TextProps): VNode {
  const { id, note, described } = useNote(name, hint);
  const common = { id, name, defaultValue: initial, autocomplete: "off", spellcheck: false, ...rest, ...described };
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {type === "code" ? (
        <textarea {...common} autocapitalize="off" rows={2} />
      ) : (
        <input {...common} autocapitalize="off" type={type as "text"} step={1} list={suggestions && `${id}-list`} />
      )}
      {suggestions && (
        <datalist id={`${id}-list`}>
          {suggestions.map((value) => (
            <option key={value} value={value} />
          ))}
        </datalist>
      )}
      {note}
    </div>
  );
}

/** A value, or a value with its own label. */
export type Option = string | [value: string, label: string];

const pairOf = (option: Option): [string, string] => (typeof option === "string" ? [option, option] : option);

interface SelectProps extends Named {
  options: Option[];
  initial?: string | undefined;
  /** For a choice that decides the rest of its form. It gets the focus when its dialog opens. */
  onChoose?(value: string): void;
}

export function SelectField({ label, name, hint, options, initial = "", onChoose }: SelectProps): VNode {
  const { id, note, described } = useNote(name, hint);
  const pairs = options.map(pairOf);
  // A value that is no longer on offer must not turn into another unseen.
  if (initial && !pairs.some(([value]) => value === initial)) pairs.push([initial, initial]);
  return (
    <div class="field">
      <label for={id}>{label}</label>
      <select
        id={id}
        name={name}
        data-focus={onChoose && true}
        onChange={(event) => onChoose?.(event.currentTarget.value)}
        {...described}
      >
        {pairs.map(([value, text]) => (
          <option key={value} value={value} {...{ defaultSelected: value === initial }}>
            {text}
          </option>
        ))}
      </select>
      {note}
    </div>
  );
}

function Box({ label, name, value, checked }: { label: string; name: string; value: string; checked: boolean }): VNode {
  return (
    <label class="checkbox">
      <input type="checkbox" name={name} value={value} defaultChecked={checked} />
      {label}
    </label>
  );
}

export function Checkbox({ label, name, hint, checked = false }: Named & { checked?: boolean }): VNode {
  const { note, described } = useNote(name, hint);
  return (
    <div class="field flag-field" {...described}>
      <Box label={label} name={name} value="on" checked={checked} />
      {note}
    </div>
  );
}

export function Choices({
  label,
  name,
  hint,
  options,
  checked,
}: Named & { options: Option[]; checked: string[] }): VNode {
  const { note, described } = useNote(name, hint);
  const pairs = options.map(pairOf);
  const all = [...pairs, ...checked.filter((each) => !pairs.some(([value]) => value === each)).map(pairOf)];
  return (
    <fieldset class="field" {...described}>
      <legend>{label}</legend>
      <div class="row">
        {all.map(([value, text]) => (
          <Box key={value} label={text} name={name} value={value} checked={checked.includes(value)} />
        ))}
      </div>
      {note}
    </fieldset>
  );
}
