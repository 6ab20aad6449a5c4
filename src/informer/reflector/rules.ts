/** The change rules: pure functions from what is stored and what was observed to what has changed. */
import type { WatchEventType } from "../../kube/source.ts";
import { compareVersions, newer } from "../../kube/versions.ts";
import type { Cause, Change, Checkpoint, Version } from "./store.ts";

export interface Observation<E extends Version> {
  type: WatchEventType | "LISTED";
  entry: E;
}

export interface Known<E extends Version> {
  stored: Omit<Version, "key"> | undefined;
  checkpoint: Checkpoint;
  /** A function, because the answer can be costly and is seldom needed. */
  sameContent(entry: E): boolean;
}

/** No change means that the observation is a replay. */
export function decide<E extends Version>({ type, entry }: Observation<E>, known: Known<E>): Change<E>[] {
  const { stored, checkpoint } = known;
  const age = compareVersions(entry.resourceVersion, stored?.resourceVersion);

  if (type === "DELETED") {
    // The checkpoint has no say here, since deletions can share a version.
    if (!stored || isReplaced(stored, entry) || age < 0) return [];
    // Some servers send only the name. The last known object says more.
    const isStub = (stored.uid && !entry.uid) || (stored.resourceVersion && !entry.resourceVersion);
    return [{ type: "deleted", key: entry.key, entry: isStub ? undefined : entry, cause: "watch" }];
  }

  if (type === "LISTED") {
    // A restored cluster hands out old version numbers again, so only content can be trusted there.
    const sameVersion = age === 0 && !isReplaced(stored, entry) && !checkpoint.rewound;
    if (sameVersion) return [{ type: "confirmed", entry }];
    return upsert(entry, known, checkpoint.rewound || age < 0 ? "rewind" : "relist");
  }

  if (compareVersions(entry.resourceVersion, checkpoint.resourceVersion) <= 0 || age <= 0) return [];
  return upsert(entry, known, "watch");
}

/** A UID that is missing is not another one. */
function isReplaced(stored: Known<Version>["stored"], { uid }: Version): boolean {
  return Boolean(stored?.uid && uid && stored.uid !== uid);
}

function upsert<E extends Version>(entry: E, known: Known<E>, cause: Cause): Change<E>[] {
  const { stored } = known;
  if (!stored) return [{ type: "added", entry, cause }];
  if (isReplaced(stored, entry)) {
    return [
      { type: "deleted", key: entry.key, cause, replaced: true },
      { type: "added", entry, cause },
    ];
  }
  if (!known.sameContent(entry)) return [{ type: "updated", entry, cause }];
  return [{ type: stored.resourceVersion === entry.resourceVersion ? "confirmed" : "touched", entry }];
}

/** The checkpoint after one event of a watch. It never moves back. */
export function advance(checkpoint: Checkpoint, type: WatchEventType | "BOOKMARK", version: string): Checkpoint {
  const { resourceVersion, latest } = checkpoint;
  // A watch with no version to start from opens with the existing objects, in no order.
  if (!version || (!resourceVersion && type !== "BOOKMARK")) return checkpoint;
  const age = compareVersions(version, latest);
  if (age < 0) return checkpoint;
  if (type !== "DELETED") return { ...checkpoint, resourceVersion: version, latest: version };
  // More deletions may follow with this version, but none with an earlier one.
  return age === 0 ? checkpoint : { ...checkpoint, resourceVersion: latest, latest: version };
}

/** The checkpoint once a list has written something of `version`. A watch from the old one would take that back. */
export function voided(checkpoint: Checkpoint, version: string | undefined): Checkpoint {
  return { ...checkpoint, mustList: true, latest: newer(checkpoint.latest, version) };
}

/** The first sign of a restore from backup: the server's version is behind what it has already sent. */
export function isRestored(checkpoint: Checkpoint, serverVersion: string | undefined): boolean {
  return compareVersions(serverVersion, checkpoint.latest) < 0;
}
