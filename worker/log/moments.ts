/** A moment is what a user names: a time or a sequence. Here it becomes a position in the log, exactly or not at all. */
import { Refusal } from "../base/refusal.ts";
import type { Log } from "./log.ts";
import { formatSequence } from "./row.ts";

export type Moment = { time: number; seq?: undefined } | { seq: number; time?: undefined };

/** A position with its time, such as a row has. */
export interface Point {
  seq: number;
  time: number;
}

/** The point before all others. */
export const ALWAYS: Point = { seq: 0, time: 0 };

export function isBefore(point: Point, moment: Moment): boolean {
  return moment.seq === undefined ? Math.floor(point.time) < moment.time : point.seq < moment.seq;
}

export function isAfter(point: Point, moment: Moment): boolean {
  return moment.seq === undefined ? Math.floor(point.time) > moment.time : point.seq > moment.seq;
}

/** The refusal of a moment before `oldest`, or before the horizon if that is later. */
export function tooEarly(log: Log, why: string, oldest: Point = ALWAYS): Refusal {
  const sequence = formatSequence(Math.max(oldest.seq, log.horizon));
  const time = new Date(Math.max(oldest.time, log.horizonTime)).toISOString();
  const remedy = `The oldest moment that can be answered is ${time}, or the sequence ${sequence}.`;
  return new Refusal("expired", `${why}. ${remedy}`, { oldest: time });
}

/** The position whose state a moment shows: that after all its rows. It may be no earlier than `oldest`. */
export function pointAt(log: Log, moment: Moment, oldest: Point, now: number): Point {
  if ((moment.time ?? moment.seq / 1000) > now + 1 && (moment.seq ?? Infinity) > log.head) {
    throw Refusal.ofField("at", `is in the future. By Watchpost's clock it is ${new Date(now).toISOString()}`);
  }
  if (isAfter({ seq: log.horizon, time: log.horizonTime }, moment) && log.horizon >= oldest.seq) {
    throw tooEarly(log, "history no longer reaches back to that moment", oldest);
  }
  if (isAfter(oldest, moment)) throw tooEarly(log, "the watch had not completed its first list at that moment", oldest);
  if (moment.seq === undefined) return { seq: log.positionAt(moment.time), time: moment.time };
  if (!log.hasPassed(moment.seq)) throw tooEarly(log, "that sequence is not from this cluster's log", oldest);
  const [last] = log.before(moment.seq + 1);
  return { seq: moment.seq, time: Math.floor(last?.time ?? log.horizonTime - 1) };
}

/** Refuses a moment whose rows may be gone. Until any history is trimmed, none is too early. */
export function requireRetained(log: Log, moment: Moment): void {
  if (log.horizon === log.origin || isBefore({ seq: log.horizon, time: log.horizonTime - 1 }, moment)) return;
  throw tooEarly(log, "history no longer reaches back to that moment", { ...ALWAYS, seq: log.horizon + 1 });
}

/** The position before all rows of a moment. */
export function startOf(log: Log, moment: Moment): number {
  requireRetained(log, moment);
  if (moment.seq === undefined) return log.positionAt(moment.time - 1);
  if (moment.seq > log.origin && !log.hasPassed(moment.seq) && !log.hasPassed(moment.seq - 1)) {
    throw tooEarly(log, "that sequence is not from this cluster's log", { ...ALWAYS, seq: log.horizon + 1 });
  }
  return positionBefore(log, moment.seq);
}

/** Sequences jump at each start, so the one before a row's may be none. */
export function positionBefore(log: Log, seq: number): number {
  return log.hasPassed(seq - 1) ? seq - 1 : (log.before(seq).next().value?.seq ?? log.horizon);
}
