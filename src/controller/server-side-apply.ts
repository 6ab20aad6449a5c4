import { need } from "../kube/errors.ts";
import { isRecord } from "../kube/json.ts";
import { type KubeObject, keyOf, uidOf } from "../kube/types.ts";
import type { Writer } from "./writer.ts";

/** What the applies of one object's reconciles left behind. */
export interface Applied {
  /** From the last reconcile that applied anything. */
  earlier: Map<string, string> | undefined;
  now: Map<string, string>;
}

interface Managed extends KubeObject {
  metadata?: KubeObject["metadata"] & {
    managedFields?: { manager?: string; operation?: string; fieldsV1?: unknown }[];
  };
}

interface Secret extends KubeObject {
  data?: Record<string, string>;
  stringData?: Record<string, unknown>;
}

/** The name under which discovery finds the resource of an object. */
export function resourceOf({ apiVersion, kind, metadata }: KubeObject = {}): string {
  need(apiVersion && kind && metadata?.name, "an object to apply needs apiVersion, kind and metadata.name");
  const [version, group = ""] = apiVersion.split("/").reverse();
  return `${kind}.${version}.${group}`;
}

/**
 * Applies `wanted`, and takes over any field of it that another manager has set. It sends nothing if the same was
 * applied before, and nobody has touched those fields since.
 */
export async function applyTo<T extends KubeObject>(
  writer: Writer<T>,
  current: T | undefined,
  given: T,
  { earlier, now }: Applied,
  signal: AbortSignal,
): Promise<T> {
  const wanted = asStored(given);
  const id = `${resourceOf(wanted)} ${keyOf(wanted)}`;
  const isKept = current && (now.get(id) ?? earlier?.get(id)) === fingerprint(current, wanted, writer.fieldManager);
  const result = isKept ? current : await writer.apply(wanted, signal);
  now.set(id, fingerprint(result, wanted, writer.fieldManager));
  return result;
}

/** The server moves a Secret's `stringData` to `data`, and would then never remove a key that is no longer given. */
function asStored<T extends Secret>(object: T): T {
  const { stringData, ...rest } = object;
  if (!stringData || object.apiVersion !== "v1" || object.kind !== "Secret") return object;
  const encoded = Object.entries(stringData).map(([key, text]) => {
    need(typeof text === "string", `stringData.${key} must be a string`);
    return [key, btoa(Array.from(new TextEncoder().encode(text), (byte) => String.fromCharCode(byte)).join(""))];
  });
  return { ...rest, data: { ...object.data, ...Object.fromEntries(encoded) } } as T;
}

/** Answers are compared with answers, because the server fills in defaults and rewrites values: `0.5` is `500m`. */
function fingerprint(object: Managed, wanted: Managed, fieldManager: string): string {
  const isOurs = ({ manager, operation }: { manager?: string; operation?: string }): boolean =>
    manager === fieldManager && operation === "Apply";
  const values = pick(object, wanted);
  return JSON.stringify([wanted, uidOf(object), object.metadata?.managedFields?.find(isOurs)?.fieldsV1, values]);
}

/** The part of `value` that `shape` names. A list counts as a whole. */
function pick(value: unknown, shape: unknown): unknown {
  if (!isRecord(value) || !isRecord(shape)) return value;
  return Object.entries(shape).map(([field, inner]) => pick(value[field], inner));
}
