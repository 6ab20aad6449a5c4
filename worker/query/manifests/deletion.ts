import { isDeleting, joinKey } from "../../../src/kube/types.ts";
import { Refusal } from "../../base/refusal.ts";
import { type Moment, type Name, positionBefore, type Row } from "../../log/index.ts";
import type { QueryContext, WatchInfo } from "../context.ts";

/** How many of an object's versions are searched for its deletion. */
const MOST_VERSIONS = 5000;

/** The moment before an object's last deletion began, and the time at which that was found. */
export function beforeDeletion({ log }: QueryContext, watches: WatchInfo[], name: Name): { at: Moment; found: number } {
  const starts = watches.flatMap(({ objects }) => {
    let start: Row | undefined;
    for (const row of objects.versions(name, log.head).take(MOST_VERSIONS)) {
      const isPart = row.type === "deleted" ? row.cause !== "scope" && !start : isDeleting(log.parse(row));
      if (start && !isPart) break;
      if (isPart) start = row;
    }
    return start ?? [];
  });
  const [start] = starts.sort((a, b) => b.seq - a.seq);
  if (!start) {
    const key = JSON.stringify(joinKey(name.namespace, name.name));
    throw new Refusal("missing", `no deletion of ${key} is recorded. Check its name, or give a moment.`);
  }
  // After an outage the kinds catch up in any order, so a namespace's objects may be gone from the log before it is.
  const isEarlier = start.late && watches.some(({ record }) => record.resource?.kind === "Namespace");
  const at = isEarlier ? { time: Math.floor(start.late?.[0] ?? 0) } : { seq: positionBefore(log, start.seq) };
  return { at, found: start.time };
}
