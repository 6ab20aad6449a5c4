import { isRecord, parseExact, parseOrUndefined, valueAt } from "../../../src/kube/json.ts";
import type { KubeObject } from "../../../src/kube/types.ts";
import { type Entry, toEntry } from "../../log/index.ts";
import type { WatchSettings } from "../../settings/index.ts";
import { dropper } from "./drop.ts";
import { latestWriters, skimEntries } from "./managers.ts";
import { redact } from "./redact.ts";

// It holds no array but in its strings.
const MANAGED_FIELDS = /"managedFields":\[[^"[\]]*(?:"[^"\\]*(?:\\.[^"\\]*)*"[^"[\]]*)*\]/;

/** Returns the parser for a watch's list items and lines. */
export function parserFor({ drop }: WatchSettings): (text: string) => unknown {
  return drop.includes("/metadata/managedFields") ? parseWithoutManagedFields : parseExact;
}

/** They are a third or more of the time that parsing takes. The 0 in their place shows that the right ones were cut. */
function parseWithoutManagedFields(text: string): unknown {
  const match = MANAGED_FIELDS.exec(text);
  if (!match) return parseExact(text);
  const { 0: found, index } = match;
  const cut = `${text.slice(0, index)}"managedFields":0${text.slice(index + found.length)}`;
  const value = parseOrUndefined(cut, parseExact) as { metadata?: unknown; object?: unknown } | undefined;
  const metadata = value?.metadata ?? valueAt(value?.object, ["metadata"]);
  if (!isRecord(metadata) || metadata.managedFields !== 0) return parseExact(text);
  metadata.managedFields = skimEntries(found);
  return value;
}

/** Returns the function that drops, redacts and serialises an object as a watch's settings say. It consumes the object. */
export function shaper(settings: WatchSettings, secret: string): (object: KubeObject) => Entry {
  const drop = dropper(settings.drop);
  return (received) => {
    // First, since the values show which annotations repeat them.
    if (settings.redactSecrets) redact(received, secret);
    const { apiVersion, kind, metadata } = received;
    // Some aggregated servers send whole objects whatever is asked.
    const object = settings.metadataOnly ? { apiVersion, kind, metadata } : received;
    const managed = latestWriters(valueAt(metadata, ["managedFields"]));
    drop(object);
    return toEntry(object, managed);
  };
}
