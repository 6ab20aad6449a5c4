/** Finds the moment before a deletion began. */
import { canBeDecided, controllerOf } from "../../../src/display/decided.ts";
import { isDeleting, joinKey, type KubeObject } from "../../../src/kube/types.ts";
import { Refusal } from "../../base/refusal.ts";
import type { Log, Name, Row } from "../../log/index.ts";
import type { QueryContext, WatchInfo } from "../context.ts";
import { walk } from "../walk.ts";

/** How many of an object's versions are searched for its deletion. */
const MOST_VERSIONS = 5000;

function isOfDeletion(log: Log, row: Row): boolean {
  return row.type === "deleted" ? row.cause !== "scope" : isDeleting(log.parse(row));
}

/** The first row of an object's last deletion. */
export function deletionOf({ log }: QueryContext, watches: WatchInfo[], name: Name): Row {
  const starts = watches.flatMap(({ objects }) => {
    let start: Row | undefined;
    for (const row of objects.versions(name, log.head).take(MOST_VERSIONS)) {
      const isPart = isOfDeletion(log, row) && !(start && row.type === "deleted");
      if (start && !isPart) break;
      if (isPart) start = row;
    }
    return start ?? [];
  });
  const [start] = starts.sort((a, b) => b.seq - a.seq);
  if (start) return start;
  const key = JSON.stringify(joinKey(name.namespace, name.name));
  throw new Refusal("missing", `no deletion of ${key} is recorded. Check its name, or give a moment.`);
}

/**
 * Each kind has a stream of its own, so a namespace's objects can go from the log before its own deletion is there. Gives the
 * first of all those rows. A namespace that vanished during an outage does not say when, so there all that was found late counts.
 */
export async function firstCasualty(context: QueryContext, deletion: Row): Promise<Row> {
  const { log, watches } = context;
  const began = Date.parse(String((log.parse(deletion) as KubeObject).metadata?.deletionTimestamp));
  const from = Math.max(log.horizon, log.positionAt((began || (deletion.late?.[0] ?? deletion.time)) - 1));
  let first = deletion;
  await walk(context, { from, wanted: { namespace: deletion.name }, check() {}, skipsDamage: true }, (row) => {
    if (row.seq >= deletion.seq) return true;
    const resource = watches.byId(row.watch)?.record.resource;
    const mayBe = (row.type === "updated" || row.type === "deleted") && (began || row.late);
    if (!resource || !mayBe || !canBeDecided(resource.kind, resource.group)) return false;
    if (isOfDeletion(log, row) && !controllerOf(log.parse(row))) first = row;
    return first === row;
  });
  return first;
}
