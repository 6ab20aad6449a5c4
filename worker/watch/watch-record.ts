import { z } from "zod";
import { type Database, Stored } from "../log/index.ts";
import { printerColumn, resource, watchSettings } from "../settings/index.ts";

const schema = z.object({
  id: z.number(),
  name: z.string(),
  settings: watchSettings,
  resource: resource.optional(),
  printerColumns: z.array(printerColumn).optional(),
  synced: z.boolean(),
  /** Work that a change of settings has left: objects outside the namespaces, and Secrets not yet redacted. */
  evict: z.boolean().default(false),
  scrub: z.boolean().default(false),
  /** Where this watch took the name of a deleted one, whose objects went with no event. */
  since: z.number().default(0),
  /** Every stream has been in contact at this time or later. */
  contactAt: z.number().default(0),
  /** The log's head when the watch was deleted. Its rows stay until no webhook needs them. */
  retiredAt: z.number().optional(),
});

export type WatchRecord = z.output<typeof schema>;

export function watchRecord(db: Database, id: number): Stored<WatchRecord> {
  const blank = (): WatchRecord =>
    schema.parse({ id, name: `unreadable-${id}`, settings: { resource: "unknown" }, synced: false });
  return new Stored(db, { kind: "watch", schema, blank }, String(id));
}
