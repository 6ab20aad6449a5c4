import { z } from "zod";
import type { WatchState } from "../base/watch-state.ts";
import { type Database, Stored } from "../db/index.ts";
import { printerColumn, resource, watchSettings } from "../settings/index.ts";

const schema = z.object({
  id: z.number(),
  name: z.string(),
  settings: watchSettings,
  resource: resource.optional(),
  printerColumns: z.array(printerColumn).optional(),
  /** These four are how a `WatchState` is stored. A watch that has left `listing` is `synced` for good. */
  synced: z.boolean(),
  isPartial: z.boolean().default(false),
  retiredAt: z.number().optional(),
  isDropped: z.boolean().default(false),
  /** The log's head when it ceased to be partial. */
  completeAt: z.number().default(0),
  /** A member that came after its set's first discovery. It is `synced` from the start, so its objects are announced. */
  isLate: z.boolean().default(false),
  /** The last time at which the set knew that the cluster had no such kind. */
  absentAt: z.number().optional(),
  /** Work that a change of settings has left: objects outside the namespaces, and Secrets not yet redacted. */
  evict: z.boolean().default(false),
  scrub: z.boolean().default(false),
  /** An upgrade has made `drop` cover more, so a cached object may no longer be what it asks for. */
  recheck: z.boolean().optional(),
  /** Where this watch took the name of a deleted one, whose objects went with no event. */
  since: z.number().default(0),
});

export type WatchRecord = z.output<typeof schema>;

export function watchRecord(db: Database, id: number): Stored<WatchRecord> {
  const blank = (): WatchRecord =>
    schema.parse({ id, name: `unreadable-${id}`, settings: { resource: "unknown" }, synced: false });
  return new Stored(db, { kind: "watch", schema, blank }, String(id));
}

export function stateOf({ synced, isPartial, retiredAt: at, isDropped, evict }: WatchRecord): WatchState {
  if (at === undefined) return { is: !synced ? "listing" : isPartial ? "partial" : "complete" };
  return isDropped ? { is: evict ? "dropping" : "dropped", at } : { is: "deleted", at, wasPartial: isPartial };
}
