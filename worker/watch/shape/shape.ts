import { parseExact, valueAt } from "../../../src/kube/json.ts";
import type { KubeObject } from "../../../src/kube/types.ts";
import { bodyOf, type Entry, toEntry } from "../../log/index.ts";
import type { WatchSettings } from "../../settings/index.ts";
import { dropper } from "./drop.ts";
import { latestWriters } from "./managers.ts";
import { redact } from "./redact.ts";
import { type Skimmed, skim, TEXT } from "./skim.ts";

const MANAGED_FIELDS = "/metadata/managedFields";

/** Returns the parser for a watch's list items and lines. */
export function parserFor({ drop }: WatchSettings): (text: string) => unknown {
  return drop.includes(MANAGED_FIELDS) ? (text) => skim(text) ?? parseExact(text) : parseExact;
}

/** Returns the function that drops, redacts and serialises an object as a watch's settings say. It consumes the object. */
export function shaper(settings: WatchSettings, secret: string): (object: Skimmed) => Entry {
  const drop = dropper(settings.drop);
  const keepsAll = !settings.metadataOnly && settings.drop.every((pointer) => pointer === MANAGED_FIELDS);
  return (received) => {
    const managed = latestWriters(valueAt(received.metadata, ["managedFields"]));
    const body = received[TEXT] && bodyOf(received, received[TEXT]);
    if (body && keepsAll && received.kind !== "Secret") return toEntry(received, managed, body);
    const whole = body ? (parseExact(body) as KubeObject) : received;
    // First, since the values show which annotations repeat them.
    if (settings.redactSecrets) redact(whole, secret);
    const { apiVersion, kind, metadata } = whole;
    // Some aggregated servers send whole objects whatever is asked.
    const object = settings.metadataOnly ? { apiVersion, kind, metadata } : whole;
    drop(object);
    return toEntry(object, managed);
  };
}
