/** How each type of setting is shown in a form, and read back from it. */
import type { VNode } from "preact";
import { isRecord, parseExact } from "../../../../src/kube/json.ts";
import { isoTime, localTime } from "../format.ts";
import { Checkbox, Choices, type Option, SelectField, TextField } from "../ui/form.tsx";

export interface Field {
  /** What its control holds for a setting's value. */
  show(value: unknown): string[];
  /** The inverse. `null` is the default. What it throws is said under the field. */
  read(texts: string[]): unknown;
  control(name: string, shown: string[]): VNode;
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
    show: (value) => [value === undefined ? "" : show(value as never)],
    read: ([text = ""]) => (text.trim() ? read(text.trim()) : null),
    control: (name, [initial]) => <TextField {...{ label, name, initial, type, ...wording }} />,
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
    const lines = text.split("\n").filter((line) => line.trim());
    const pairs = lines.map((line) =>
      /^([^:]+):(.*)$/
        .exec(line)
        ?.slice(1)
        .map((part) => part.trim()),
    );
    if (!pairs.every((pair) => pair !== undefined)) throw new Error("must have one header to a line, as Name: value");
    return Object.fromEntries(pairs);
  },
});

export function flag(label: string, { hint, isRare }: Wording = {}): Field {
  return {
    isRare,
    show: (value) => (value ? ["on"] : []),
    read: (texts) => texts.length > 0,
    control: (name, shown) => <Checkbox {...{ label, name, hint }} checked={shown.length > 0} />,
  };
}

export function choice(label: string, options: Option[], { hint, isRare }: Wording = {}): Field {
  return {
    isRare,
    show: (value) => [String(value ?? "")],
    read: ([text]) => text || null,
    control: (name, [initial]) => <SelectField {...{ label, name, hint, options, initial }} />,
  };
}

export function choices(label: string, options: Option[], { hint, isRare }: Wording = {}): Field {
  return {
    isRare,
    show: (value) => (value as string[] | undefined) ?? [],
    read: (texts) => texts,
    control: (name, checked) => <Choices {...{ label, name, hint, options, checked }} />,
  };
}

/** Several fields that fill one object, which is unset when they all are. */
export function group(parts: Record<string, Field>): Field {
  const entries = Object.entries(parts);
  return {
    isRare: true,
    show: (value) => entries.flatMap(([part, field]) => field.show(isRecord(value) ? value[part] : undefined)),
    read(texts) {
      const given = entries
        .map(([part, field], index) => [part, field.read([texts[index] ?? ""])])
        .filter(([, value]) => value !== null);
      return given.length > 0 ? Object.fromEntries(given) : null;
    },
    control: (name, shown) => <>{entries.map(([, field], index) => field.control(name, [shown[index] ?? ""]))}</>,
  };
}

/** A setting that never reads back. Left empty it is kept, so removing it takes a box of its own. */
export function writeOnly(make: typeof text, label: string, isSet: boolean, wording: Wording = {}): Field {
  const field = make(label, isSet ? { ...wording, placeholder: "Set. Leave empty to keep it." } : wording);
  if (!isSet) return field;
  return {
    ...field,
    control: (name, shown) => (
      <div class="stack tight">
        {field.control(name, shown)}
        <label class="checkbox note">
          <input type="checkbox" name={name} value="" />
          Remove the stored {label.toLowerCase()}
        </label>
      </div>
    ),
  };
}
