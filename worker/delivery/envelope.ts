import { parseExact } from "../../src/kube/json.ts";
import { joinKey } from "../../src/kube/types.ts";
import type { Log } from "../log/log.ts";
import { FINAL_STATE_UNKNOWN, formatSequence, GONE, type Header, isEvent, type Row } from "../log/row.ts";
import type { WebhookSettings } from "../settings/webhook.ts";
import { type Item, watchOf } from "./item.ts";
import { diff } from "./patch.ts";

export interface Attributes {
  id: string;
  source: string;
  type: string;
  subject?: string | undefined;
  time: string;
  sequence?: string | undefined;
}

/** An event before it is written out. */
export interface Event {
  attributes: Attributes;
  watch: string;
  type: "added" | "updated" | "deleted" | "synced" | "test";
  data: { cause?: string; syncId?: string | undefined; finalStateUnknown?: true | undefined; gone?: true | undefined };
  /** JSON texts. They are spliced in as they are, so no digit is lost and nothing is parsed. */
  object?: string | undefined;
  oldObject?: string | undefined;
}

/** Builds the events of one cluster from its log. */
export class Envelopes {
  readonly #cluster: string;
  readonly #log: Log;
  #formatted = { time: 0, text: "" };

  constructor(cluster: string, log: Log) {
    this.#cluster = cluster;
    this.#log = log;
  }

  /** With a `marker`, the row is sent as an existing object at that marker's position. */
  ofRow(watch: string, row: Header & Partial<Row>, marker?: Header): Event {
    const { seq, time } = marker ?? row;
    const type = row.type === "sync" ? "synced" : !marker && isEvent(row) ? row.type : "added";
    const attributes: Attributes = {
      id: marker ? `${this.#log.id}-${seq}-${row.seq}` : `${this.#log.id}-${seq}`,
      source: `/clusters/${this.#cluster}/watches/${watch}`,
      type: type === "synced" ? "dev.watchpost.watch.synced" : `dev.watchpost.object.${type}`,
      subject: type === "synced" ? undefined : joinKey(row.namespace, row.name),
      time: this.#format(time),
      sequence: formatSequence(seq),
    };
    if (type === "synced") return { attributes, watch, type, data: { syncId: row.uid } };
    const data: Event["data"] = {
      cause: (marker ?? row).cause,
      syncId: marker?.uid,
      finalStateUnknown: row.flags & FINAL_STATE_UNKNOWN ? true : undefined,
      gone: row.flags & GONE ? true : undefined,
    };
    return { attributes, watch, type, data, object: row.body };
  }

  /** `undefined` if the item's rows have been given up. */
  ofItem(item: Item, parts: "header" | "object" | "both"): Event | undefined {
    const log = this.#log;
    const row = parts === "header" ? log.header(item.row) : log.read(item.row);
    const marker = item.kind === "existing" ? log.header(item.seq) : undefined;
    if (!row || (item.kind === "existing" && !marker)) return undefined;
    const event = this.ofRow(watchOf(item), row, marker);
    if (parts === "both" && item.old) event.oldObject = log.read(item.old)?.body;
    return event;
  }

  test(webhook: string, nonce: string, now: number): Event {
    const attributes = {
      id: `${this.#log.id}-test-${nonce}`,
      source: `/clusters/${this.#cluster}/webhooks/${webhook}`,
      type: "dev.watchpost.test",
      time: new Date(now).toISOString(),
    };
    return { attributes, watch: "", type: "test", data: {} };
  }

  /** The rows of one commit share their time, and formatting it is slow. */
  #format(time: number): string {
    if (this.#formatted.time !== time) this.#formatted = { time, text: new Date(time).toISOString() };
    return this.#formatted.text;
  }
}

/** A CloudEvent in the JSON format. */
export function toCloudEvent(event: Event, include: WebhookSettings["include"] = []): string {
  const { attributes, data, object, oldObject } = event;
  const { id, source, type, subject, time, sequence } = attributes;
  const datacontenttype = "application/json";
  const head = JSON.stringify({ specversion: "1.0", id, source, type, subject, time, sequence, datacontenttype, data });
  if (object === undefined) return head;
  let tail = `,"object":${object}`;
  if (oldObject !== undefined && include.includes("oldObject")) tail += `,"oldObject":${oldObject}`;
  if (oldObject !== undefined && include.includes("patch")) tail += `,"patch":${patchOf(oldObject, object)}`;
  return `${head.slice(0, -2)}${tail}}}`;
}

function patchOf(oldObject: string, object: string): string {
  try {
    return JSON.stringify(diff(parseExact(oldObject), parseExact(object)));
  } catch {
    // Nested too deeply to compare. Replacing the whole is a patch too.
    return `[{"op":"replace","path":"","value":${object}}]`;
  }
}
