import { joinKey } from "../../src/kube/types.ts";

export type EventType = "added" | "updated" | "deleted";

/**
 * Besides events, the log holds:
 * - `listed`: a version from a first list, or one rewritten for new settings. No webhook is told of it.
 * - `gained`: an object that a wider watch took in. Only webhooks with `existing` are told.
 * - `sync`: a marker at which webhooks send all current objects. Its `name` is the webhook, or empty for each
 *   one with `existing`, and its `uid` is the syncId.
 */
export type RowType = EventType | "listed" | "gained" | "sync";

export interface Name {
  namespace: string;
  name: string;
  /** The two joined, where that is at hand. */
  key?: string;
}

/** What the log says of one version of an object, or of a marker. */
export interface Row extends Name {
  seq: number;
  watch: number;
  type: RowType;
  uid: string;
  version: string;
  /** The previous row of the same key, or 0. */
  prev: number;
  time: number;
  cause: string;
  /** The length of the body. */
  size: number;
}

/** A row as it is stored, but for its body. Nothing outside this folder sees one. */
export interface Header extends Row {
  flags: number;
  /** The size of all history up to and including this row. */
  total: number;
}

export const FINAL_STATE_UNKNOWN = 1;
export const GONE = 2;
export const BEFORE_ALL: Name = { namespace: "", name: "" };

/** A header is stored as one JSON array, in this order, because each column costs time on every write and read. */
const FIELDS = "watch type namespace name uid version prev time cause flags size total".split(" ");

export function encodeHeader(header: Header): string {
  const { watch, type, namespace, name, uid, version, prev, time, cause, flags, size, total } = header;
  return JSON.stringify([watch, type, namespace, name, uid, version, prev, time, cause, flags, size, total]);
}

export function decodeHeader({ seq, header }: { seq: number; header: string }): Header {
  const [watch, type, namespace, name, uid, version, prev, time, cause, flags, size, total] = JSON.parse(header);
  return { seq, watch, type, namespace, name, uid, version, prev, time, cause, flags, size, total };
}

/** SQL for one field of the header of the table `log`. */
export function field(name: Exclude<keyof Header, "seq" | "key">): string {
  return `(log.header ->> ${FIELDS.indexOf(name)})`;
}

export function joined({ namespace, name, key }: Name): string {
  return key ?? joinKey(namespace, name);
}

export function isEvent(row: Pick<Row, "type">): row is { type: EventType } {
  return row.type === "added" || row.type === "updated" || row.type === "deleted";
}

export function formatSequence(seq: number): string {
  return String(seq).padStart(16, "0");
}
