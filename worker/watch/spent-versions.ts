import { z } from "zod";
import { newer } from "../../src/kube/versions.ts";
import { type Database, Stored } from "../log/index.ts";

const type = { kind: "spent", schema: z.object({ below: z.string().optional() }), blank: () => ({}) };

/**
 * A client may hold a version from a stream that is gone, or from before the cluster was restored. The cluster can give
 * that version again, for another state. So no new stream's run reaches below this one.
 */
export function leastUnspent(db: Database): string | undefined {
  const { value, fault } = new Stored<{ below?: string | undefined }>(db, type);
  return fault ? undefined : value.below;
}

export function spendBelow(db: Database, version: string | undefined): void {
  const before = leastUnspent(db);
  const below = newer(before, version);
  if (below !== before) new Stored<{ below?: string | undefined }>(db, type).save({ below });
}
