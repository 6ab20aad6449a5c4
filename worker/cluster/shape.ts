import type { Version } from "../../src/informer/store.ts";
import { isRecord, parseExact, parseOrUndefined, parsePointer, valueAt } from "../../src/kube/json.ts";
import { joinKey, type KubeObject } from "../../src/kube/types.ts";
import { contentHash, toBody } from "../log/body.ts";
import type { Name } from "../log/key.ts";
import type { WatchSettings } from "../settings/watch.ts";
import { redact } from "./redact.ts";

/** One version of an object, ready for the log. */
export interface Entry extends Version, Omit<Name, "key"> {
  body: string;
  hash: number;
}

// It holds no array but in its strings.
const MANAGED_FIELDS = /"managedFields":\[[^"[\]]*(?:"[^"\\]*(?:\\.[^"\\]*)*"[^"[\]]*)*\]/;

/** Returns the parser for a watch's list items and lines. */
export function parserFor({ drop }: WatchSettings): (text: string) => unknown {
  return drop.includes("/metadata/managedFields") ? parseWithoutManagedFields : parseExact;
}

/** They are a third or more of the time that parsing takes. The 0 in their place shows that the right ones were cut. */
function parseWithoutManagedFields(text: string): unknown {
  const cut = text.replace(MANAGED_FIELDS, '"managedFields":0');
  if (cut === text) return parseExact(text);
  const value = parseOrUndefined(cut, parseExact) as { metadata?: unknown; object?: unknown } | undefined;
  const object = value?.metadata ? value : value?.object;
  return valueAt(object, ["metadata", "managedFields"]) === 0 ? value : parseExact(text);
}

/** Returns the function that drops, redacts and serialises an object as a watch's settings say. It consumes the object. */
export function shaper(settings: WatchSettings, secret: string): (object: KubeObject) => Entry {
  const drops = settings.drop.map(parsePointer).map((path) => ({ parent: path.slice(0, -1), last: path.at(-1) ?? "" }));
  return (received) => {
    const { apiVersion, kind, metadata } = received;
    // Some aggregated servers send whole objects whatever is asked.
    const object = settings.metadataOnly ? { apiVersion, kind, metadata } : received;
    const { namespace = "", name = "", uid = "", resourceVersion = "" } = metadata ?? {};
    dropAll(object, drops);
    if (settings.redactSecrets) redact(object, secret);
    const body = toBody(object);
    const hash = contentHash(body, resourceVersion);
    return { key: joinKey(namespace, name), namespace, name, uid, resourceVersion, body, hash };
  };
}

function dropAll(object: KubeObject, drops: { parent: string[]; last: string }[]): void {
  const holed: unknown[][] = [];
  for (const { parent, last } of drops) {
    const container = valueAt(object, parent);
    if (!(isRecord(container) || Array.isArray(container)) || !Object.hasOwn(container, last)) continue;
    if (Array.isArray(container) && !/^\d+$/.test(last)) continue;
    // Not `delete`, which makes the object slow to serialise. JSON leaves undefined out.
    (container as Record<string, unknown>)[last] = undefined;
    if (Array.isArray(container)) holed.push(container);
  }
  // Arrays close up last, so that each pointer means the element that the server sent there.
  for (const array of holed) array.splice(0, array.length, ...array.filter((element) => element !== undefined));
}
