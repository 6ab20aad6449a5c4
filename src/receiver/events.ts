import type { KubeObject } from "../kube/types.ts";

interface CloudEvent<Type extends string, Data> {
  specversion: "1.0";
  /** The same in each attempt. Keep it to recognise a repeat. */
  id: string;
  source: string;
  type: `dev.watchpost.${Type}`;
  time: string;
  datacontenttype: "application/json";
  data: Data & { replayed?: true };
}

/** `sequence` sorts as text. */
type LoggedEvent<Type extends string, Data> = CloudEvent<Type, Data> & { sequence: string };

export type ObjectEvent<T = KubeObject> = LoggedEvent<
  "object.added" | "object.updated" | "object.deleted",
  {
    cause: "watch" | "relist" | "existing" | "rewind" | "scope";
    object: T;
    /** These two are there for an update, if `include` names them. */
    oldObject?: T;
    patch?: { op: "add" | "remove" | "replace"; path: string; value?: unknown }[];
    manager?: string;
    /** These two are only in a list of events, once the audit record has arrived. */
    user?: string;
    impersonatedBy?: string;
    /** It was found late, and happened between this time and the event's own. */
    happenedAfter?: string;
    /** With that, the time that the object itself gives for the change. */
    happenedAt?: string;
    syncId?: string;
    finalStateUnknown?: true;
    gone?: true;
  }
> & { subject: string };

export interface Owner {
  apiVersion: string;
  kind: string;
  /** Empty where the owner is in none. */
  namespace: string;
  name: string;
}

/**
 * Why an alert or a stall is over. Only `cleared` says that the trouble is. Otherwise the alert or watch was `deleted`, its
 * objects are `unwatched`, another instance has `replaced` this one, or it is `withdrawn` from this receiver alone.
 */
export type EndCause = "cleared" | "deleted" | "unwatched" | "replaced" | "withdrawn";

/** A change that someone decided, to an object or to something that it depends on. */
export interface Cause {
  object: Owner;
  /** How that object stands to the one in trouble, such as `it mounts` or `owns it`. */
  relation: string;
  /** The watch that recorded it. */
  watch: string;
  type: "added" | "updated" | "deleted";
  time: string;
  sequence: string;
  /** The last moment at which the object was as it had been. */
  before?: string | undefined;
  happenedAfter?: string | undefined;
  happenedAt?: string | undefined;
  manager?: string | undefined;
  user?: string | undefined;
  impersonatedBy?: string | undefined;
  /** A side that is unset had, or has, no such field. */
  changes: { path: string; from?: string | undefined; to?: string | undefined }[];
  /** How many more fields changed. */
  omitted?: number | undefined;
  /** It was taken back, or takes an earlier one back. */
  undone?: true | undefined;
}

export interface AlertData<T = KubeObject> {
  alert: string;
  watch: string;
  severity: "critical" | "error" | "warning" | "info";
  group: string;
  /** The same in `firing` and in its `resolved`. */
  instance: string;
  since: string;
  summary: string;
  /** The summary as its template gave it: the author's text and the values by turns. */
  summaryParts?: string[] | undefined;
  count: number;
  subjects: string[];
  /** The watches that hold those objects. */
  watches?: string[];
  owner: Owner;
  object: T;
  events: { type: string; reason: string; message: string; count: number; time: string }[];
  /** In `firing`: what changed in the hour before it began to hold, the likeliest cause first. */
  causes?: Cause[] | undefined;
  /** With that, the related objects that no watch holds, and the time in that hour that was not seen. */
  unrecorded?: Owner[] | undefined;
  gaps?: { watch: string; from: string; to: string | null }[] | undefined;
  /** For a node: the workloads that have pods on it. */
  workloads?: Owner[] | undefined;
  /** In history, a `firing` with one of these was held back. Another follows if it outlasts that. */
  silencedBy?: string[] | undefined;
  inhibitedBy?: string[] | undefined;
  /** In a reminder: which one it is, from 1. */
  repeat?: number;
  /** Why it resolved. */
  cause?: EndCause;
}

export interface StallData {
  watch: string;
  instance: string;
  since: string;
  error: { reason: string; message: string } | null;
  /** Why it is no longer stalled. */
  cause?: EndCause;
}

export type AlertEvent<T = KubeObject> = LoggedEvent<"alert.firing" | "alert.resolved", AlertData<T>> & {
  subject?: string;
};

/** Its `type` tells which. */
export type WatchpostEvent<T = KubeObject> =
  | ObjectEvent<T>
  | AlertEvent<T>
  | LoggedEvent<"watch.synced", { syncId: string; object?: undefined }>
  | LoggedEvent<"watch.stalled" | "watch.recovered", StallData & { object?: undefined }>
  | CloudEvent<"test", { object?: undefined }>;
