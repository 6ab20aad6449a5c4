import { continueRestore } from "../backup/index.ts";
import type { Platform } from "../base/platform.ts";
import { type Database, migrate } from "../db/index.ts";
import { Events } from "../events/index.ts";
import { type Log, moveFormat1, openStorage, Sealer, Tally, Trimmer, WholeLog } from "../log/index.ts";
import { ObjectWriter, type WriterOf } from "../objects/index.ts";

export interface OpenLog {
  log: Log;
  events: Events;
  tally: Tally;
  sealer: Sealer;
  trimmer: Trimmer;
  writerOf: WriterOf;
}

/** Takes a database one bounded step towards the present format. Returns whether it is there, and can be opened. */
export function upgrade(db: Database, platform: Platform): boolean {
  if (!continueRestore(db, platform.clock.now())) return false;
  migrate(db);
  return moveFormat1(db, platform);
}

export function openLog(db: Database, platform: Platform, cluster: string, historyBytes: () => number): OpenLog {
  const storage = openStorage(db, platform);
  const log = new WholeLog(storage);
  const [sealer, tally] = [new Sealer(storage, historyBytes), new Tally(db, log)];
  const trimmer = new Trimmer(storage, log, sealer, tally);
  const writerOf: WriterOf = (watch, onEvents) => new ObjectWriter(storage, log, sealer, watch, onEvents);
  return { log, events: new Events(cluster, log), tally, sealer, trimmer, writerOf };
}
