import { joinKey } from "../../src/kube/types.ts";

export type EventType = "added" | "updated" | "deleted";
export type NoticeType = "firing" | "resolved" | "stalled" | "recovered";

/** The `watch` of a notice. It belongs to none, so that it outlasts them. */
export const NO_WATCH = 0;

export interface Name {
  namespace: string;
  name: string;
  /** The two joined, where that is at hand. */
  key?: string;
}

/** One object of one watch. */
export interface Key extends Name {
  watch: number;
}

interface RowFields extends Key {
  seq: number;
  uid: string;
  version: string;
  /** The previous row of the same key, or 0. */
  prev: number;
  time: number;
  cause: string;
  /** The length of the body, whose text `log.body` gives. */
  size: number;
  manager?: string | undefined;
  late?: Late | undefined;
}

/**
 * One version of an object, with the field `manager` that made it, where that is known. Besides events, there are:
 * - `listed`: a version from a first list, or one rewritten for new settings. No webhook is told of it.
 * - `gained`: an object that a wider watch took in. Only webhooks with `existing` are told.
 */
type VersionRow = RowFields & { type: EventType | "listed" | "gained" };

/** Where webhooks send all current objects. Its `name` is the webhook, or empty for each with `existing`. Its `uid` is the syncId. */
type MarkerRow = RowFields & { type: "sync" };

/**
 * From an alert or about a watch. Its `cause` is their name, and its body is the event's `data`. Notices with one `uid` must
 * be sent in order. An alert's has the name of its watch as its `version`. One with a `manager` is said again for that webhook
 * alone, which queues it as it is written, and no other reader sees it.
 */
type NoticeRow = RowFields & { type: NoticeType };

/** Stands for all the rows of a segment that cannot be read. It has the position and time of the last, and is never stored. */
type DamageRow = RowFields & { type: "damage" };

export type Row = VersionRow | MarkerRow | NoticeRow | DamageRow;

/** Of a change that was found late: the last contact before it, and any time that the object itself gives for it. */
export type Late = [after: number, at?: number];

/** A row as this folder sees it. */
export type StoredRow = Row & {
  flags: number;
  /** Empty for a marker, and for a body that is in `parts`. */
  body: string;
  /** The row `prev`, where it came out of the same segment. */
  previous?: StoredRow | undefined;
  /** The entry's. Only the tail keeps it, for a start to find. */
  managed?: string | undefined;
};

export const FINAL_STATE_UNKNOWN = 1;
export const GONE = 2;
/** In a segment: a version from before it, which one of its rows replaced. */
export const COPY = 4;
export const BEFORE_ALL: Name = { namespace: "", name: "" };

/** Whether a row is the deletion of an object that is known to be gone, and has not just left its watch. */
export function isGone(row: Row): boolean {
  return ((row as StoredRow).flags & GONE) !== 0;
}

/** All but the body is stored as one JSON array, in this order, because each column costs time. */
const FIELDS = "seq watch type namespace name uid version prev time cause flags size manager managed late".split(" ");

export function headerOf(row: StoredRow, managed?: string): string {
  const { seq, watch, type, namespace, name, uid, version, prev, time, cause, flags, size, manager = "" } = row;
  const fields: unknown[] = [seq, watch, type, namespace, name, uid, version, prev, time, cause, flags, size];
  if (row.late) fields.push(manager, managed ?? null, row.late);
  else if (managed) fields.push(manager, managed);
  else if (manager) fields.push(manager);
  return JSON.stringify(fields);
}

export function rowOf({ header, body }: { header: string; body: string }): StoredRow {
  const [seq, watch, type, namespace, name, uid, version, prev, time, cause, flags, size, manager, writers, late] =
    JSON.parse(header);
  const managed = writers ?? undefined;
  return {
    seq,
    watch,
    type,
    namespace,
    name,
    uid,
    version,
    prev,
    time,
    cause,
    flags,
    size,
    manager,
    managed,
    late,
    body,
  };
}

/** SQL for one field of the column `header`. */
export function field(name: Exclude<keyof Row, "key">): string {
  return `(header ->> ${FIELDS.indexOf(name)})`;
}

/** A first list is the cache itself, and no history. Its rows go straight to the table of objects. */
export function isFirstListed({ type, prev }: Row): boolean {
  return type === "listed" && prev === 0;
}

/** Where an object's rows lie in a segment, whatever their watch. */
export function placeOf({ namespace, name }: Name): string {
  return `${namespace}/${name}`;
}

/** Text that is unique to a row's key, and sorts as its place does. Other rows are named too, but have no key. */
export function identityOf(row: Row): string {
  return `${placeOf(row)}\0${isVersion(row) ? row.watch : ""}`;
}

export function damageAt(seq: number, time: number): StoredRow {
  const blank = { ...BEFORE_ALL, uid: "", version: "", prev: 0, cause: "", flags: 0, size: 0, body: "" };
  return { ...blank, type: "damage", watch: -1, seq, time };
}

export function isNotice<R extends Pick<Row, "watch" | "type">>(row: R): row is R & Pick<NoticeRow, "type"> {
  return row.watch === NO_WATCH;
}

export function isAddressed(row: Pick<Row, "watch" | "manager">): boolean {
  return row.watch === NO_WATCH && Boolean(row.manager);
}

/** Whether a notice ends what another began. */
export function isClosing({ type }: { type: string }): boolean {
  return type === "resolved" || type === "recovered";
}

/** Whether a row is a version of an object, and not a marker, a notice or damage. */
export function isVersion<R extends Pick<Row, "watch" | "type">>(row: R): row is R & Pick<VersionRow, "type"> {
  return row.type !== "sync" && row.watch > NO_WATCH;
}

export function joined({ namespace, name, key }: Name): string {
  return key ?? joinKey(namespace, name);
}

export function isEvent<R extends Pick<Row, "type">>(row: R): row is R & { type: EventType } {
  return row.type === "added" || row.type === "updated" || row.type === "deleted";
}

/** In whole milliseconds, as an event shows it. */
export function timeOf(row: Row): number {
  return Math.floor(row.time);
}

export function formatSequence(seq: number): string {
  return String(seq).padStart(16, "0");
}
