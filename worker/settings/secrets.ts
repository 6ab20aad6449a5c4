/** The settings that are never read back, and what becomes of them when others change. */
import { z } from "@hono/zod-openapi";
import { applyMergePatch, isRecord } from "../../src/kube/json.ts";
import { Refusal } from "../base/refusal.ts";

type Fields = Record<string, unknown>;

/** A `credential` is sent to the `address`. A `key` never leaves. */
const roles = z.registry<{ role: "address" | "credential" | "key" }>();

/** Declares a field's part in authentication. Any such field is write-only, unless it says otherwise. */
export function sensitive<Field extends z.ZodType>(
  role: "address" | "credential" | "key",
  field: Field,
  meta: { description: string; writeOnly?: false },
): Field {
  const described = field.meta({ writeOnly: true, ...meta });
  roles.add(described as z.ZodType, { role });
  return described;
}

function fieldsOf({ shape }: z.ZodObject, role: string): string[] {
  return Object.keys(shape).filter((field) => roles.get(shape[field])?.role === role);
}

type Readable<Settings> = Omit<Settings, "token" | "headers" | "url" | "secret" | "routingKey" | "agentToken">;

/** Leaves the write-only fields out of settings, or out of their schema's shape. */
export function readable<Settings extends object>({ shape }: z.ZodObject, settings: Settings): Readable<Settings> {
  return Object.fromEntries(Object.entries(settings).filter(([field]) => !shape[field]?.meta()?.writeOnly)) as Settings;
}

/** The write-only fields, as paths from a record that has `settings`. */
export function credentialPaths({ shape }: z.ZodObject): string[] {
  return Object.keys(shape).flatMap((field) => (shape[field]?.meta()?.writeOnly ? `settings.${field}` : []));
}

/** Says which write-only fields are set, as in `token` and `headers.X-Key`, so that an export can name them. */
export function credentialsOf({ shape }: z.ZodObject, settings: Fields): string[] {
  return Object.entries(settings).flatMap(([field, value]) => {
    if (!shape[field]?.meta()?.writeOnly || value === undefined) return [];
    return isRecord(value) ? Object.keys(value).map((name) => `${field}.${name}`) : field;
  });
}

export function originOf(url: unknown): string | undefined {
  return URL.parse(String(url))?.origin;
}

/** The address field, if `next` gives it another origin. */
function moved(schema: z.ZodObject, stored: Fields, next: Fields): string | undefined {
  return fieldsOf(schema, "address").find(
    (field) => field in next && originOf(next[field]) !== originOf(stored[field]),
  );
}

/**
 * Fills in the credentials that a request's `body` left out. `null` removes one. A credential never follows a URL to
 * another origin, or whoever may change settings could have it sent to them.
 */
export function keepCredentials<T extends Fields>(
  schema: z.ZodObject,
  given: T,
  stored: T | undefined,
  body: unknown,
): T {
  const kept = fieldsOf(schema, "credential").filter(
    (field) => (body as Fields)[field] === undefined && Object.keys(stored?.[field] ?? {}).length > 0,
  );
  const addresses = Object.fromEntries(fieldsOf(schema, "address").map((field) => [field, given[field]]));
  const address = stored && moved(schema, stored, addresses);
  if (address && kept[0]) {
    throw Refusal.ofField(kept[0], "must be given again or removed, since the origin of the URL changes");
  }
  return { ...given, ...Object.fromEntries(kept.map((field) => [field, stored?.[field]])) };
}

/** Turns a merge patch into the body of a `PUT`. Stored credentials must not follow a moved URL by being merged in. */
export function patched(schema: z.ZodObject, stored: Fields, patch: unknown): unknown {
  if (!isRecord(patch)) return patch;
  const unmerged = fieldsOf(schema, "credential").filter((field) => !(field in patch) || moved(schema, stored, patch));
  const base = Object.fromEntries(Object.entries(stored).filter(([field]) => !unmerged.includes(field)));
  const removed = Object.entries(patch).filter(([, value]) => value === null);
  return { ...(applyMergePatch(base, patch) as Fields), ...Object.fromEntries(removed) };
}
