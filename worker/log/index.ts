/** The rows of history: appending, reading, sealing and trimming them. */
export { bodyOf, byteLength, type Entry, sameBody, toEntry, transientBytes, withVersion } from "./body.ts";

export type { Context } from "./context.ts";
export { moveFormat1 } from "./format-1.ts";
export { type Log, type NewRow, type Notice, positionOf, WholeLog } from "./log.ts";
export {
  ALWAYS,
  isAfter,
  isBefore,
  type Moment,
  type Point,
  pointAt,
  positionBefore,
  requireRetained,
  startOf,
  tooEarly,
} from "./moments.ts";
export { type Candidate, type KeyState, type Search, SMALL_BYTES, UNKNOWN_HASH } from "./object-table.ts";
export { isInParts } from "./parts.ts";
export {
  BEFORE_ALL,
  type EventType,
  FINAL_STATE_UNKNOWN,
  formatSequence,
  GONE,
  isAddressed,
  isClosing,
  isEvent,
  isFirstListed,
  isGone,
  isNotice,
  isVersion,
  joined,
  type Key,
  type Late,
  type Name,
  NO_WATCH,
  type NoticeType,
  placeOf,
  type Row,
  type StoredRow,
} from "./row.ts";
export { Sealer } from "./sealer.ts";
export { openStorage, type Storage, storeVersion } from "./storage.ts";
export { finderOf, type Wanted } from "./summary.ts";
export { Tally } from "./tally.ts";
export { type Pinned, Trimmer } from "./trim.ts";
export { Turn } from "./turn.ts";
