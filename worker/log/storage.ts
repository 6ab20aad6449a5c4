import type { Platform } from "../base/platform.ts";
import type { Database } from "../db/index.ts";
import { Blocks } from "./block.ts";
import { Keys, stateOf } from "./keys.ts";
import { type KeyState, ObjectTable } from "./object-table.ts";
import { Parts } from "./parts.ts";
import type { StoredRow } from "./row.ts";
import { Segments } from "./segments.ts";
import { Spared } from "./spared.ts";
import { Tail } from "./tail.ts";

/**
 * The places of a row. It is appended to the `tail`. Sealing moves it to the `segments`, and to the `table` of objects
 * if it is still its key's last. When its segment is trimmed, it is `spared` if a webhook still needs it.
 */
export interface Storage {
  db: Database;
  platform: Platform;
  blocks: Blocks;
  tail: Tail;
  segments: Segments;
  table: ObjectTable;
  keys: Keys;
  spared: Spared;
  parts: Parts;
}

export function openStorage(db: Database, platform: Platform): Storage {
  const [blocks, table, parts] = [new Blocks(db), new ObjectTable(db), new Parts(db)];
  const segments = new Segments(db, blocks, platform.report);
  const tail = new Tail(db, blocks, () => segments.through);
  const keys = new Keys(db, table, tail);
  const spared = new Spared(db, parts);
  return { db, platform, blocks, tail, segments, table, keys, spared, parts };
}

/** Stores the next version of a key, whose state was `old`. Returns the new state. */
export function storeVersion(
  { tail, table, keys }: Storage,
  row: StoredRow,
  { old, hash, isHistory }: { old: KeyState | undefined; hash: number; isHistory: boolean },
): KeyState {
  const state = stateOf(row, old?.id || row.seq, hash);
  if (!old?.id) table.write(row, state);
  if (isHistory) {
    // In this order, since the waiting keys are loaded from the tail.
    keys.wait(row, state);
    tail.add(row);
  }
  return state;
}
