import type { ObjectEvent } from "../api/index.ts";
import { hasLeft, isOfAlert, VERBS, verbOf } from "../display/events.ts";
import { insertByTime, type Placed, placeOf } from "../display/late.ts";

/** A late change can move back past this many others. */
const MOST_HELD = 5000;
const MOST_REMEMBERED = 100_000;

export interface Entry {
  lines: string[];
  isChange: boolean;
  /** When it happened, or for scripts, when it was recorded. */
  earliest: number;
}

/** For scripts: the changes, as the log has them. */
export async function* jsonEntries(events: AsyncIterable<ObjectEvent>): AsyncGenerator<Entry> {
  for await (const event of events) {
    if (event.data.cause !== "existing")
      yield { lines: [JSON.stringify(event)], isChange: true, earliest: Date.parse(event.time) };
  }
}

/** For people: the changes in the order in which they happened, and each return of an object that had left its watch. */
export async function* textEntries(
  events: AsyncIterable<ObjectEvent>,
  describe: (event: ObjectEvent, verb: string) => string[],
): AsyncGenerator<Entry> {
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
    const lines = structuredClone(describe(event, verb));
    // One object's changes keep their order, though they may come from several watches.
    const object = isOfAlert(event) ? place.object : `${event.data.object.kind} ${event.subject}`;
    insertByTime(held, { ...place, object, lines, isChange: verb !== VERBS.back });
    yield* held.splice(0, held.length - MOST_HELD);
  }
  yield* held;
}

/** Several clusters' entries as one list, oldest first. */
export async function* merged(lists: AsyncGenerator<Entry>[]): AsyncGenerator<Entry> {
  const heads: { list: AsyncGenerator<Entry>; entry: Entry }[] = [];
  const advance = async (list: AsyncGenerator<Entry>): Promise<void> => {
    const { done, value: entry } = await list.next();
    if (!done)
      heads.splice(heads.findLastIndex((head) => head.entry.earliest <= entry.earliest) + 1, 0, { list, entry });
  };
  for (const list of lists) await advance(list);
  for (let head = heads.shift(); head; head = heads.shift()) {
    yield head.entry;
    await advance(head.list);
  }
}
