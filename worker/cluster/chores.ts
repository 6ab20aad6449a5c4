/** Passes over a watch's stored rows. Each goes in batches, and can be run again after a crash. */
import { parseExact } from "../../src/kube/json.ts";
import type { KubeObject } from "../../src/kube/types.ts";
import { BEFORE_ALL, type KeyRow, type Name } from "../log/key.ts";
import type { Log } from "../log/log.ts";
import type { Header } from "../log/row.ts";
import type { Cache } from "./cache.ts";
import { redact } from "./redact.ts";

export interface Chore {
  log: Log;
  cache: Cache;
  signal: AbortSignal;
  breathe(): Promise<void>;
}

const BATCH = 500;

async function eachRow(chore: Chore, watch: number, work: (rows: Header[]) => void): Promise<void> {
  const { log, cache, signal, breathe } = chore;
  const end = log.head;
  for (let after = 0; after < end; await breathe()) {
    signal.throwIfAborted();
    const rows = log.after(after, BATCH);
    cache.transact(() => work(rows.filter((row) => row.watch === watch)));
    after = rows.at(-1)?.seq ?? end;
  }
}

async function eachKey({ cache, signal, breathe }: Chore, work: (key: Name & KeyRow) => void): Promise<void> {
  for (let after: Name | undefined = BEFORE_ALL; after; await breathe()) {
    signal.throwIfAborted();
    const keys = cache.keys.after(after, BATCH);
    cache.transact(() => keys.forEach(work));
    after = keys[BATCH - 1];
  }
}

/** Redacts the Secrets that a watch stored while redaction was off, history included. */
export function scrub(chore: Chore, watch: number): Promise<void> {
  const { log } = chore;
  return eachRow(chore, watch, (rows) => {
    for (const row of rows) {
      const body = log.read(row.seq)?.body;
      if (!body?.startsWith('{"apiVersion":"v1","kind":"Secret"')) continue;
      const object = parseExact(body) as KubeObject;
      redact(object, log.secret);
      log.rewrite(row, JSON.stringify(object));
    }
  });
}

/** Removes the objects outside a watch's namespaces, with an event for each once the watch is `synced`. */
export async function evict(chore: Chore, namespaces: string[] | undefined, synced: boolean): Promise<void> {
  if (!namespaces) return;
  const kept = new Set(namespaces);
  await eachKey(chore, (key) => {
    if (!key.live || kept.has(key.namespace)) return;
    if (synced) chore.cache.delete(key, key, { cause: "scope", gone: false });
    else chore.cache.discard(key, key);
  });
}

/** Removes all that a deleted watch stored. */
export async function purge(chore: Chore, watch: number): Promise<void> {
  await eachKey(chore, (key) => chore.cache.keys.remove(key, key.seq));
  await eachRow(chore, watch, (rows) => chore.log.remove(rows.map(({ seq }) => seq)));
}
