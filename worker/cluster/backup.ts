import { Deadline } from "../../src/kube/deadline.ts";
import { checksumAfter, Snapshot, writePage } from "../backup/index.ts";
import type { Platform } from "../base/platform.ts";
import { type Database, schemaVersion } from "../db/index.ts";

const STALLED_MS = 60_000;
const encoder = new TextEncoder();

interface Backup {
  platform: Platform;
  db: Database;
  start: { cluster: string; locationHint: string | undefined };
  /** Another backup, a restore or a deletion has taken its place. */
  signal: AbortSignal;
  /** The rows that a snapshot sets aside would keep a full database from making room. */
  isFull(): boolean;
}

/** Writes the cluster as it is now, a page at a time, for as long as `sink` keeps taking them. A failure leaves out the end. */
export async function writeBackup(backup: Backup, sink: WritableStream<Uint8Array>): Promise<void> {
  const { platform, db, start, signal, isFull } = backup;
  const writer = sink.getWriter();
  let checksum = "";
  const write = async (line: string): Promise<void> => {
    const deadline = new Deadline(platform.clock, STALLED_MS, signal);
    const bytes = encoder.encode(`${line}\n`);
    checksum = checksumAfter(checksum, bytes.subarray(0, -1));
    await deadline.race(writer.write(bytes)).finally(() => deadline.close());
    await platform.yield();
    signal.throwIfAborted();
    if (isFull()) throw new Error("the database is full");
  };
  try {
    const snapshot = new Snapshot(db);
    await write(JSON.stringify({ ...start, schema: schemaVersion(db) }));
    for (let page = snapshot.next(); page; page = snapshot.next()) await write(writePage(page));
    await write(JSON.stringify({ end: start.cluster, checksum }));
    await writer.close();
  } catch (error) {
    writer.abort(error).catch(() => {});
    if (!signal.aborted) Snapshot.discard(db);
    throw error;
  }
}
