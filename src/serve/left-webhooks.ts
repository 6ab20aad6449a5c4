/**
 * A webhook that is taken out of the config file must stop sending. It is paused and not deleted, since a
 * `helm upgrade` that forgets its values takes them all out.
 */
import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Api, clusterPath, hasCode } from "../api/index.ts";
import type { Config } from "../cli/config/read.ts";
import { log } from "./log.ts";

/** The webhooks of the file as it was last applied, one `cluster/name` to a line. */
const RECORD = "config-webhooks";

export async function pauseLeftWebhooks(api: Api, { clusters }: Config, dataDir: string): Promise<void> {
  const record = join(dataDir, RECORD);
  const before = existsSync(record) ? readFileSync(record, "utf8").split("\n") : [];
  const now = clusters.flatMap((cluster) => cluster.webhooks?.map(({ name }) => `${cluster.name}/${name}`) ?? []);
  for (const left of before.filter((each) => each && !now.includes(each))) {
    const [cluster = "", name = ""] = left.split("/");
    try {
      await api.json("PATCH", clusterPath(cluster, "webhooks", name), { body: { paused: true } });
      log("warn", `webhook ${name} is paused, since it has left the config file. Delete it, or put it back.`, {
        cluster,
      });
    } catch (error) {
      if (!hasCode(error, "NotFound")) throw error;
    }
  }
  writeFileSync(`${record}.partial`, now.join("\n"));
  renameSync(`${record}.partial`, record);
}
