import { InvalidArgumentError } from "commander";
import { ageOf, isSequence } from "../api/index.ts";
import { duration } from "../display/columns/index.ts";

const FORMS =
  'Give an age (90m, 2h, 3d), a local time (10:05, "2026-01-31 10:05"), an RFC 3339 time (2026-01-31T10:05:00Z) or a sequence.';

const TIME = /^(?:(\d{4}-\d\d-\d\d)(?:[t ]|$))?(?:(\d\d?):(\d\d)(:\d\d(?:\.\d+)?)?)?(z|[+-]\d\d:\d\d)?$/;
const NIGHT_MS = 12 * 3_600_000;

/** Turns what a person types into a moment of the HTTP API. A time of day is the last such time that has come. */
export function parseMoment(given: string, now = new Date()): string {
  const text = given.trim().toLowerCase();
  if (isSequence(text)) return text;
  const age = ageOf(text);
  const time = age === undefined ? clockTime(text, now) : new Date(now.getTime() - age);
  if (!time || !(time.getTime() >= 0)) throw new InvalidArgumentError(FORMS);
  return time.toISOString();
}

/** The same for `--at` and `--until`. Times are printed in whole seconds, so these take in the whole of theirs. */
export function parseEnd(given: string, now = new Date()): string {
  const moment = parseMoment(given, now);
  if (!given.includes(":") || given.includes(".")) return moment;
  const start = Date.parse(moment);
  // The rest of the present second is still to come.
  return new Date(Math.min(start + 999, start > now.getTime() ? Infinity : now.getTime())).toISOString();
}

export interface Range {
  since: string | undefined;
  until: string | undefined;
}

/** Reads `--since` and `--until` as one range, and refuses one that has no past in it. */
export function parseRange(given: Partial<Range>, now = new Date(), [first, last] = ["--since", "--until"]): Range {
  const since = given.since && parseMoment(given.since, now);
  const until = given.until && parseEnd(given.until, now);
  if (!since || isSequence(since)) return { since, until };
  const start = new Date(since);
  if (start > now) throw new Error(`${first} ${localTime(start)} is in the future.`);
  if (!given.until || !until || isSequence(until) || until >= since) return { since, until };
  // A time of day may be still to come: later on the day of the start, or in the night that follows.
  const next = parseEnd(given.until, new Date(start.getTime() + 86_400_000));
  const isTimeOfDay = /^\s*\d+:/.test(given.until);
  const isNear = dayOf(next) === dayOf(start) || Date.parse(next) - start.getTime() <= NIGHT_MS;
  if (isTimeOfDay && isNear) return { since, until: next };
  throw new Error(
    `${last} ${localTime(until)} is before ${first} ${localTime(start)}. Swap them, or give their dates.`,
  );
}

/** A time to come: after a duration such as `90d`, at a date, or at the next such time of day. */
export function parseExpiry(given: string, now = new Date()): string {
  const text = given.trim().toLowerCase();
  const age = ageOf(text);
  const time =
    age === undefined ? clockTime(text, new Date(now.getTime() + 86_400_000)) : new Date(now.getTime() + age);
  if (time && time > now && time.getUTCFullYear() < 10_000) return time.toISOString();
  throw new InvalidArgumentError("Give a duration (12h, 90d) or a time to come (2030-01-31, 2030-01-31T10:05:00Z).");
}

function clockTime(text: string, now: Date): Date | undefined {
  const [, date, hours, minutes = "00", seconds = ":00", zone = ""] = TIME.exec(text) ?? [];
  if (date ? !isDate(date) : !hours || zone) return undefined;
  const on = (day: string): Date =>
    new Date(`${day}T${(hours ?? "").padStart(2, "0")}:${minutes}${seconds}${zone.toUpperCase()}`);
  if (date) return on(date);
  const today = on(dayOf(now));
  const yesterday = new Date(now.getFullYear(), now.getMonth(), now.getDate() - 1, 12);
  return today > now ? on(dayOf(yesterday)) : today;
}

/** `Date` would take the 30th of February for a day in March. */
function isDate(date: string): boolean {
  return new Date(date).toJSON()?.startsWith(date) ?? false;
}

/** As `2026-01-31 10:05:00`, which `parseMoment` reads back. */
export function localTime(time: Date | string): string {
  return new Date(time).toLocaleString("sv-SE");
}

/** The same, without today's date. */
export function briefTime(time: string): string {
  return localTime(time).replace(`${dayOf(new Date())} `, "");
}

/** As kubectl words an age: `45s ago`. The server's clock may be ahead of this one. */
export function ago(time: string): string {
  return `${duration(Math.max(0, Date.now() - Date.parse(time)))} ago`;
}

function dayOf(time: Date | string): string {
  return localTime(time).slice(0, 10);
}
