/** The times that an object gives for its own changes. They are whole seconds, by the cluster's clock. */
import { isRecord, valueAt } from "../../../src/kube/json.ts";
import type { KubeObject } from "../../../src/kube/types.ts";
import type { Late } from "../../log/index.ts";

export interface OwnTimes {
  createdAt: unknown;
  /** That of each entry in `managedFields`. */
  writtenAt: unknown[];
}

/** 0 if it does not say. */
export function createdAtOf({ metadata }: KubeObject): number {
  return Date.parse(String(valueAt(metadata, ["creationTimestamp"]))) || 0;
}

export function ownTimesOf({ metadata }: KubeObject): OwnTimes {
  const entries = valueAt(metadata, ["managedFields"]);
  return {
    createdAt: valueAt(metadata, ["creationTimestamp"]),
    writtenAt: Array.isArray(entries) ? entries.filter(isRecord).map(({ time }) => time) : [],
  };
}

/** An object's time for anything that happened at this one or later is no earlier than this. */
export function wholeSecond(time: number): number {
  return time - (time % 1000);
}

/** A change was made between `after` and `now`. It gets a time of its own only if exactly one of these lies there. */
export function lateBetween(after: number, now: number, times: unknown[]): Late {
  const [only, other] = new Set(
    times.map((time) => Date.parse(String(time))).filter((time) => time >= wholeSecond(after)),
  );
  return only !== undefined && other === undefined && only <= now ? [Math.floor(after), only] : [Math.floor(after)];
}
