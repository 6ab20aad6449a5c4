import { z } from "zod";
import { newer } from "../../../src/kube/versions.ts";
import { type Database, Stored } from "../../db/index.ts";

const type = { kind: "spent", schema: z.object({ below: z.string().optional() }), blank: () => ({}) };

/**
 * A client may hold a version from a stream that is gone, or from before the cluster was restored. The cluster can give
 * that version again, for another state. So this marks all below some versions as spent, and returns the least that is
 * not. No new stream's run reaches below that.
 */
export function spendBelow(db: Database, versions: (string | undefined)[]): string | undefined {
  const stored = new Stored<{ below?: string | undefined }>(db, type);
  const before = stored.fault ? undefined : stored.value.below;
  const below = versions.reduce(newer, before);
  if (below !== before) stored.save({ below });
  return below;
}
