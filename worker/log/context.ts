import type { Platform } from "../base/platform.ts";
import type { Database } from "../db/index.ts";
import type { Log } from "./log.ts";

/** What every part of a cluster is given. */
export interface Context {
  db: Database;
  log: Log;
  platform: Platform;
}
