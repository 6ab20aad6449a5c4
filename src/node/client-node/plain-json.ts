import { isRecord, valueAt } from "../../kube/json.ts";
import type { Model } from "./renamed-fields.ts";

/** Whether client-node parsed it into one of its classes. */
export function isModel(value: object): boolean {
  return Boolean((value.constructor as Model | undefined)?.getAttributeTypeMap);
}

/**
 * Turns what client-node parsed back into the JSON that a watch sends. Its classes drop the fields that they do not
 * know, and a `Date` drops microseconds. `original` is the same version as a watch sent it, and gives those back.
 */
export function toPlainJson(value: unknown, original?: unknown): unknown {
  if (value instanceof Date) {
    if (typeof original === "string" && Date.parse(original) === value.getTime()) return original;
    return value.toJSON()?.replace(".000Z", "Z");
  }
  if (Array.isArray(value)) return value.map((item, index) => toPlainJson(item, valueAt(original, [`${index}`])));
  if (!isRecord(value)) return value;

  const attributes = (value.constructor as Model | undefined)?.getAttributeTypeMap?.();
  const fields = new Map(attributes && isRecord(original) ? Object.entries(original) : []);
  const wireNames = new Map(attributes?.map(({ name, baseName }) => [name, baseName]));
  for (const key of wireNames.values()) fields.delete(key);
  for (const [name, field] of Object.entries(value)) {
    const key = wireNames.get(name) ?? name;
    if (field !== undefined) fields.set(key, toPlainJson(field, valueAt(original, [key])));
  }
  return Object.fromEntries(fields);
}
