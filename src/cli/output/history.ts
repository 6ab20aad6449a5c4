import type { ObjectEvent } from "../../api/index.ts";
import { hasLeft, VERBS, verbOf } from "../../display/events.ts";
import { insertByTime, type Placed, placeOf } from "../../display/late.ts";
import { describeInFull } from "./events.ts";

/** A late change can move back past this many others. */
const MOST_HELD = 5000;
const MOST_REMEMBERED = 100_000;

export interface Entry {
  lines: string[];
  isChange: boolean;
}

/** For scripts: the changes, as the log has them. */
export async function* jsonEntries(events: AsyncIterable<ObjectEvent>): AsyncGenerator<Entry> {
  for await (const event of events) {
    if (event.data.cause !== "existing") yield { lines: [JSON.stringify(event)], isChange: true };
  }
}

/** For people: the changes in the order in which they happened, and each return of an object that had left its watch. */
export async function* textEntries(events: AsyncIterable<ObjectEvent>): AsyncGenerator<Entry> {
  const held: (Entry & Placed)[] = [];
  const left = new Map<string, string>();
  for await (const event of events) {
    const place = placeOf(event);
    const verb = verbOf(event, left.get(place.object));
    left.delete(place.object);
    if (hasLeft(verb)) left.set(place.object, verb);
    if (left.size > MOST_REMEMBERED) left.delete(left.keys().next().value ?? "");
    // An object that a wider watch took in has not changed.
    if (verb === VERBS.existing) continue;
    // A slice of a string keeps the whole of it in memory. A clone does not.
    const lines = structuredClone(describeInFull(event, verb));
    // One object's changes keep their order, though they may come from several watches.
    const object = `${event.data.object.kind} ${event.subject}`;
    insertByTime(held, { ...place, object, lines, isChange: verb !== VERBS.back });
    yield* held.splice(0, held.length - MOST_HELD);
  }
  yield* held;
}
