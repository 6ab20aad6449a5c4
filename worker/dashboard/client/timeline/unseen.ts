/** The time of a row about which nothing is known, so that no bar is drawn over it. */
import { type Gap, hasLeft, VERBS } from "../../../../src/display/events.ts";
import { isAmong } from "../../../../src/kube/sets.ts";
import type { Stretch } from "../../../base/stretches.ts";
import { marksOf, type Track } from "./record.ts";

export function stretchOf({ from, to }: Gap): Stretch {
  return { from: Date.parse(from), to: to ? Date.parse(to) : Infinity };
}

export function gapsOf(watch: string, gaps: Gap[]): Stretch[] {
  return gaps.filter((gap) => gap.watch === "*" || isAmong([gap.watch], watch)).map(stretchOf);
}

/** When an object was outside its watch, and the time within which a change of it was only narrowed down. */
export function absencesOf(track: Track): Stretch[] {
  const marks = marksOf(track);
  return marks.flatMap(({ verb, time, latest }, index) => {
    const next = marks[index + 1];
    if (verb === VERBS.existing && index === 0) return { from: track.createdAt, to: time };
    // One that left a selector and never came back may well have been deleted.
    if (verb === VERBS.unwatched || (hasLeft(verb) && next)) return { from: time, to: next?.latest ?? Infinity };
    return { from: time, to: latest };
  });
}

/** Cut to the window and in order, with those that touch joined. */
export function within(stretches: Stretch[], window: Stretch): Stretch[] {
  const joined: Stretch[] = [];
  for (const each of stretches.toSorted((a, b) => a.from - b.from)) {
    const [from, to] = [Math.max(each.from, window.from), Math.min(each.to, window.to)];
    const last = joined.at(-1);
    if (from >= to) continue;
    if (last && from <= last.to) last.to = Math.max(last.to, to);
    else joined.push({ from, to });
  }
  return joined;
}

/** The parts of a span that lie outside all of these stretches. */
export function outside<Span extends Stretch>(span: Span, stretches: Stretch[]): Span[] {
  if (stretches.some(({ from, to }) => from <= span.from && span.to <= to)) return [];
  const holes = within(stretches, span);
  if (holes.length === 0) return [span];
  return [span.from, ...holes.map(({ to }) => to)]
    .map((from, index) => ({ ...span, from, to: holes[index]?.from ?? span.to }))
    .filter(({ from, to }) => from < to);
}
