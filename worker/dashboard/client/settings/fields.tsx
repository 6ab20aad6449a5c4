/** How each type of setting is shown in a form, and read back from it. */
import type { VNode } from "preact";
import { parseExact, valueAt } from "../../../../src/kube/json.ts";
import { isoTime, localTime } from "../format.ts";
import { Checkbox, Choices, type Option, SelectField, TextField } from "../ui/form.tsx";

export interface Field {
  /** Shows a setting's value. */
  control(name: string, value: unknown): VNode | null;
  /** The inverse, from what the control holds. `null` is the default. What it throws is said under the field. */
  read(texts: string[]): unknown;
  /** It is folded away under More settings. */
  isRare?: boolean | undefined;
}

export interface Wording {
  hint?: string | undefined;
  placeholder?: string | undefined;
  required?: boolean | undefined;
  readOnly?: boolean | undefined;
  isRare?: boolean | undefined;
  suggestions?: string[];
}

interface Codec {
  type?: "password" | "code" | "datetime-local";
  show?(value: never): string;
  read?(text: string): unknown;
}

function typed({ type, show = String, read = (text) => text }: Codec) {
  return (label: string, { isRare, ...wording }: Wording = {}): Field => ({
    isRare,
    read: ([text = ""]) => (text.trim() ? read(text.trim()) : null),
    control: (name, value) => (
      <TextField {...{ label, name, type, ...wording }} initial={value === undefined ? "" : show(value as never)} />
    ),
  });
}

const words = (text: string): string[] => text.match(/[^\s,]+/g) ?? [];
/** A key may have a space or a comma in it. */
const pointersIn = (text: string): string[] => text.replace(/,$/, "").split(/\s*[\s,]\s*(?=\/)/);
const joined = (value: unknown): string => [value].flat().join(", ");

function toNumber(text: string): number {
  if (!Number.isFinite(Number(text))) throw new Error("must be a number, such as 30 or 0.5");
  return Number(text);
}

export const text = typed({});
export const password = typed({ type: "password" });
export const code = typed({ type: "code" });
export const number = typed({ read: toNumber });
export const time = typed({ type: "datetime-local", show: localTime, read: isoTime });
export const list = typed({ show: joined, read: words });
/** For a list whose default is not empty, so that an empty one needs a word. */
const orNone = (read: (text: string) => unknown[]) =>
  typed({
    show: (value) => joined(value) || "none",
    read: (text) => (/^none$/i.test(text) ? [] : read(text)),
  });
export const numbers = orNone((text) => words(text).map(toNumber));
export const pointers = orNone(pointersIn);
export const wordOrPointers = typed({
  show: joined,
  read: (text) => (text.includes("/") ? pointersIn(text) : text.toLowerCase()),
});

export const json = typed({
  type: "code",
  show: (value) => JSON.stringify(value, null, 2),
  read(text) {
    try {
      return parseExact(text);
    } catch {
      throw new Error('must be JSON, such as {"name": "{{ object.metadata.name }}"}');
    }
  },
});

export const headers = typed({
  type: "code",
  read(text) {
    const pairs = text.split("\n").flatMap((line) => {
      const [, name, value = ""] = /^([^:]+):(.*)$/.exec(line) ?? [];
      if (!name && line.trim()) throw new Error("must have one header to a line, as Name: value");
      return name ? [[name.trim(), value.trim()]] : [];
    });
    return Object.fromEntries(pairs);
  },
});

export function flag(label: string, { hint, isRare }: Wording = {}): Field {
  return {
    isRare,
    read: (texts) => texts.length > 0,
    control: (name, value) => <Checkbox {...{ label, name, hint }} checked={!!value} />,
  };
}

export function choice(label: string, options: Option[], { hint, isRare }: Wording = {}): Field {
  return {
    isRare,
    read: ([text]) => text || null,
    control: (name, value) => <SelectField {...{ label, name, hint, options }} initial={String(value ?? "")} />,
  };
}

export function choices(label: string, options: Option[], { hint, isRare }: Wording = {}): Field {
  return {
    isRare,
    read: (texts) => texts,
    control: (name, value) => <Choices {...{ label, name, hint, options }} checked={(value ?? []) as string[]} />,
  };
}

/** Several fields that fill one object, which is unset when they all are. */
export function group(parts: Record<string, Field>): Field {
  const entries = Object.entries(parts);
  return {
    isRare: true,
    read(texts) {
      const given = entries
        .map(([part, field], index) => [part, field.read([texts[index] ?? ""])])
        .filter(([, value]) => value !== null);
      return given.length > 0 ? Object.fromEntries(given) : null;
    },
    control: (name, value) => <>{entries.map(([part, field]) => field.control(name, valueAt(value, [part])))}</>,
  };
}

/** A setting that never reads back. Left empty it is kept, so removing it takes a box of its own. */
export function writeOnly(make: typeof text, label: string, isSet: boolean, wording: Wording = {}): Field {
  const field = make(label, isSet ? { ...wording, placeholder: "Set. Leave empty to keep it." } : wording);
  if (!isSet) return field;
  return {
    ...field,
    control: (name, value) => (
      <div class="stack tight">
        {field.control(name, value)}
        <label class="checkbox note">
          <input type="checkbox" name={name} value="" />
          Remove the stored {label.toLowerCase()}
        </label>
      </div>
    ),
  };
}
