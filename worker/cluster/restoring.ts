import { parseOrUndefined } from "../../src/kube/json.ts";
import { addPage, backupLine, beginRestore, requireWhole } from "../backup/index.ts";
import { Refusal } from "../base/refusal.ts";
import { type Database, KeyError, type Vault } from "../db/index.ts";
import { keepReplacements } from "./kept-credentials.ts";

interface Restoring {
  db: Database;
  vault: Vault;
  name: string;
  now: number;
  /** Throws if the cluster that is there may not be replaced. */
  requireReplaceable(): void;
}

/** Checks one line of a backup, and sets it aside. Returns whether it was the last, and all is fit to take the cluster's place. */
export async function takeLine(
  { db, vault, name, now, requireReplaceable }: Restoring,
  text: string,
): Promise<boolean> {
  const line = backupLine.safeParse(parseOrUndefined(text)).data;
  if (!line) throw new Refusal("invalid", "body: is not a line of a cluster's backup.");
  if ("table" in line) {
    for (const [, , record] of line.table === "records" ? line.rows : []) {
      await vault.learn(parseOrUndefined(String(record))).catch((error: unknown) => {
        throw error instanceof KeyError
          ? new Refusal("conflict", `cannot restore cluster "${name}": ${error.message}.`)
          : error;
      });
    }
    addPage(db, text, line);
    return false;
  }
  const owner = "end" in line ? line.end : line.cluster;
  if (owner !== name)
    throw new Refusal(
      "invalid",
      `this line is of the cluster ${JSON.stringify(owner.slice(0, 100))}. A cluster keeps its name.`,
    );
  requireReplaceable();
  if (!("end" in line)) {
    beginRestore(db, text, line.schema, now);
    return false;
  }
  requireWhole(db, line.checksum);
  await keepReplacements(db, vault);
  return true;
}
