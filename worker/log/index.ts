/** The only code that knows how events and objects are stored. */
import type { Platform } from "../base/platform.ts";
import type { Database } from "./database.ts";
import { Events } from "./events.ts";
import { moveFormat1 } from "./format-1.ts";
import { type Log, WholeLog } from "./log.ts";
import { type EventCounts, ObjectWriter } from "./object-writer.ts";
import { continueRestore } from "./restore.ts";
import { migrate } from "./schema.ts";
import { Sealer } from "./sealer.ts";
import { openStorage } from "./storage.ts";
import { Tally } from "./tally.ts";
import { Trimmer } from "./trim.ts";

export { backupLine, checksumAfter, writePage } from "./backup-lines.ts";
export { byteLength, type Entry, toEntry, withVersion } from "./body.ts";
export { Database, unlessFull } from "./database.ts";
export type { Event, Extra } from "./events.ts";
export {
  closingOf,
  type Incident,
  type Incidents,
  identityOfObject,
  instanceOf,
  topicOfNotice,
  withoutObject,
} from "./incidents.ts";
export type { Listing } from "./listing.ts";
export { type Notice, positionOf } from "./log.ts";
export { Mirror } from "./mirror.ts";
export {
  ALWAYS,
  isAfter,
  isBefore,
  type Moment,
  type Point,
  pointAt,
  requireRetained,
  startOf,
  tooEarly,
} from "./moments.ts";
export { type Objects, PAGE_BYTES } from "./objects.ts";
export { diff } from "./patch.ts";
export {
  addPage,
  amendStaged,
  beginRestore,
  cancelRestore,
  commitRestore,
  recordsToReplace,
  requireWhole,
} from "./restore.ts";
export {
  BEFORE_ALL,
  type EventType,
  formatSequence,
  isAddressed,
  isClosing,
  isEvent,
  isNotice,
  isVersion,
  type Key,
  type Late,
  type Name,
  NO_WATCH,
  type Row,
} from "./row.ts";
export { dropTables, hasSchema, migrate, schemaVersion } from "./schema.ts";
export { Snapshot } from "./snapshot.ts";
export { BALLAST_BYTES, dropBallast, isFull, keepBallast } from "./space.ts";
export { Stored } from "./stored.ts";
export type { Wanted } from "./summary.ts";
export type { Pinned } from "./trim.ts";
export { Turn } from "./turn.ts";
export { KeyError, Vault } from "./vault.ts";
export type { EventCounts, Events, Log, ObjectWriter, Sealer, Tally, Trimmer };

/** What every part of a cluster is given. */
export interface Context {
  db: Database;
  log: Log;
  platform: Platform;
}

export interface OpenLog {
  log: Log;
  events: Events;
  tally: Tally;
  sealer: Sealer;
  trimmer: Trimmer;
  writerOf(watch: number, onEvents: (counts: EventCounts) => void): ObjectWriter;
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
  const writerOf: OpenLog["writerOf"] = (watch, onEvents) => new ObjectWriter(storage, log, sealer, watch, onEvents);
  return { log, events: new Events(cluster, log), tally, sealer, trimmer, writerOf };
}
