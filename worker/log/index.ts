/** The only code that knows how events and objects are stored. */
import type { Platform } from "../base/platform.ts";
import type { Database } from "./database.ts";
import { Events } from "./events.ts";
import { KeyWriter } from "./key-writer.ts";
import { type Log, WholeLog } from "./log.ts";
import { type EventCounts, ObjectWriter } from "./object-writer.ts";
import { Tally } from "./tally.ts";
import { Trimmer } from "./trim.ts";

export { byteLength, type Entry, toEntry } from "./body.ts";
export { Database } from "./database.ts";
export type { Event, Extra } from "./events.ts";
export type { Listing } from "./listing.ts";
export { Mirror } from "./mirror.ts";
export { type Objects, PAGE_BYTES } from "./objects.ts";
export { diff, type Operation } from "./patch.ts";
export { BEFORE_ALL, type EventType, formatSequence, isEvent, type Name, type Row } from "./row.ts";
export { hasSchema, migrate } from "./schema.ts";
export { BALLAST_BYTES, dropBallast, isFull, keepBallast } from "./space.ts";
export { Stored } from "./stored.ts";
export type { EventCounts, Events, Log, ObjectWriter, Tally, Trimmer };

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
  trimmer: Trimmer;
  writerOf(watch: number, onEvents: (counts: EventCounts) => void): ObjectWriter;
}

export function openLog(db: Database, platform: Platform, cluster: string): OpenLog {
  const log = new WholeLog(db, platform);
  const internals = { db, log, platform, keyWriter: new KeyWriter(db, log, platform.keyLagRows) };
  const tally = new Tally(db);
  const writerOf: OpenLog["writerOf"] = (watch, onEvents) => new ObjectWriter(internals, watch, onEvents);
  return { log, events: new Events(cluster, log), tally, trimmer: new Trimmer(internals, tally), writerOf };
}
