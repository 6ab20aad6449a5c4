export type EventType = "added" | "updated" | "deleted";

/**
 * Besides events, the log holds:
 * - `listed`: a version from a first list, or one rewritten for new settings. No one is told of it.
 * - `gained`: an object that a wider watch took in. Only webhooks with `existing` are told.
 * - `sync`: a marker at which webhooks send all current objects. Its `name` is the webhook, or empty for each
 *   one with `existing`, and its `uid` is the syncId.
 */
export type RowType = EventType | "listed" | "gained" | "sync";

export const FINAL_STATE_UNKNOWN = 1;
export const GONE = 2;

export interface NewRow {
  watch: number;
  type: RowType;
  namespace: string;
  name: string;
  uid: string;
  version: string;
  /** The previous row of the same key, or 0. */
  prev: number;
  cause: string;
  flags: number;
  body: string;
}

/** A row without its body. */
export interface Header extends Omit<NewRow, "body"> {
  seq: number;
  time: number;
  /** The length of the body. */
  size: number;
  /** The size of all history up to and including this row. */
  total: number;
}

export interface Row extends Header {
  body: string;
}

/** A header is stored as one JSON array, in this order, because each column costs time on every write and read. */
const FIELDS = [
  "watch",
  "type",
  "namespace",
  "name",
  "uid",
  "version",
  "prev",
  "time",
  "cause",
  "flags",
  "size",
  "total",
] as const;

export function encodeHeader(h: Header): string {
  return JSON.stringify([
    h.watch,
    h.type,
    h.namespace,
    h.name,
    h.uid,
    h.version,
    h.prev,
    h.time,
    h.cause,
    h.flags,
    h.size,
    h.total,
  ]);
}

export function decodeHeader({ seq, header }: { seq: number; header: string }): Header {
  const [watch, type, namespace, name, uid, version, prev, time, cause, flags, size, total] = JSON.parse(header);
  return { seq, watch, type, namespace, name, uid, version, prev, time, cause, flags, size, total };
}

/** SQL for one field of the header of the table `log`. */
export function field(name: (typeof FIELDS)[number]): string {
  return `(log.header ->> ${FIELDS.indexOf(name)})`;
}

export function isEvent(row: Pick<Header, "type">): row is { type: EventType } {
  return row.type === "added" || row.type === "updated" || row.type === "deleted";
}

export function formatSequence(seq: number): string {
  return String(seq).padStart(16, "0");
}
