import type { Name } from "../log/key.ts";
import type { Failure, Item } from "./item.ts";
import type { Note } from "./notes.ts";
import type { Pace } from "./pace.ts";

export type SavedItem = [lane: string, kind: Item["kind"], seq: number, row: number, old: number, since: number];

/** Where a webhook stands. It is one row, so any number of acknowledgements cost one write. */
export interface Progress {
  /** Every row up to here has been queued or left out. */
  cursor: number;
  /** The queued items that are not parked. */
  window: SavedItem[];
  /** For each watch, the position at which the webhook began to follow it. */
  joined: Record<string, number>;
  /** The pass over all objects that the marker at `cursor` began. */
  pass?: { watch: number; after: Name } | undefined;
  /** For each watch, the marker whose `synced` event waits for the last acknowledgement. */
  syncs: Record<string, number>;
  /** The position of the resync that makes up for lost events. */
  repairedAt: number;
  notes: Note[];
  pace: Pace;
  disabled: boolean;
  lastError: Failure | null;
  /** The last loss of events. No later success makes up for it, so it stays until a resync is asked for. */
  overflow?: Failure | undefined;
  counts: { delivered: number; attempts: number; failures: number; lost: number; filterErrors: number };
}

export function startAt(cursor: number): Progress {
  return {
    cursor,
    window: [],
    joined: {},
    syncs: {},
    repairedAt: 0,
    notes: [],
    pace: { failing: false, strikes: 0, holdUntil: 0, fresh: { probes: 0, at: 0 }, retry: { probes: 0, at: 0 } },
    disabled: false,
    lastError: null,
    counts: { delivered: 0, attempts: 0, failures: 0, lost: 0, filterErrors: 0 },
  };
}

/** A watch may be named "constructor", which every object inherits. */
export function positionOf(positions: Record<string, number>, watch: string): number | undefined {
  return Object.hasOwn(positions, watch) ? positions[watch] : undefined;
}

/** A loss comes first, and does not hide a failure that is still going on. */
export function lastErrorOf({ overflow, lastError }: Progress): Failure | null {
  if (!overflow || !lastError) return overflow ?? lastError;
  return { ...overflow, message: `${overflow.message} The last failure: ${lastError.message}` };
}
