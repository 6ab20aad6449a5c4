import { Refusal } from "../base/refusal.ts";
import { type Extra, formatSequence, isEvent, PAGE_BYTES, type Row, type Wanted } from "../log/index.ts";
import type { QueryContext } from "./context.ts";
import { Turn } from "./turn.ts";

export interface Selection {
  /** Empty for all. */
  watches: string[];
  include: Extra[];
}

/** Where a reader starts: after a position, some events before the end, or by default at the oldest event. */
export interface EventsRequest extends Selection {
  after?: string | undefined;
  last?: number | undefined;
}

export interface Position {
  seq: number;
  /** The reader holds no objects of a watch that was made again at or before this position. */
  knows: number;
}

export interface EventPage {
  events: { id: string; json: string }[];
  /** The position that the page has read up to. */
  next: Position;
}

type PageLimits = { limit: number; bytes?: number; through?: number | undefined; changesOnly?: boolean };

/** Reads the log as a list of events. A reader that goes on from a position gets all that it missed, or a refusal. */
export class EventReader {
  readonly #context: QueryContext;

  constructor(context: QueryContext) {
    this.#context = context;
  }

  async list(request: EventsRequest & { limit: number }): Promise<{ items: string[]; next: string; oldest: string }> {
    const from = await this.start(request);
    const { events, next } = await this.page(from, { ...request, changesOnly: !request.after });
    const oldest = this.format({ ...next, seq: this.#context.log.horizon });
    return { items: events.map(({ json }) => json), next: this.format(next), oldest };
  }

  /** `after` is a sequence or an event's id, and 0 is the very beginning. */
  async start({ after, last, watches }: EventsRequest): Promise<Position> {
    const { log } = this.#context;
    const knows = this.#remadeAt(watches);
    if (!after) return { seq: last === undefined ? log.horizon : await this.#beforeLast(last, watches), knows };
    const [, id = log.id, digits, known = 0] =
      /^(?:([0-9a-f]{16})-)?(\d{1,20})(?:\.(\d{16}))?$/.exec(after.trim()) ?? [];
    if (digits === undefined) throw Refusal.ofField("after", "must be a sequence, such as the next of the last page");
    const position = Number(digits) ? { seq: Number(digits), knows: Number(known) } : { seq: log.origin, knows };
    if (id !== log.id || !log.hasPassed(position.seq)) throw gone("that position is not from this cluster's log");
    this.#check(position, watches);
    return { ...position, knows };
  }

  /** A position is its sequence. One that lies before a watch was made again also says that the reader knows of that. */
  format({ seq, knows }: Position): string {
    return seq < knows ? `${formatSequence(seq)}.${formatSequence(knows)}` : formatSequence(seq);
  }

  /** The page ends at `limit` events, at `bytes`, or at the position `through`. */
  async page(from: Position, query: Selection & PageLimits): Promise<EventPage> {
    const { log, events, platform } = this.#context;
    const { watches, include, limit, bytes: most = PAGE_BYTES, through = Infinity, changesOnly } = query;
    const page: EventPage = { events: [], next: { ...from } };
    for (let bytes = 0; ; await platform.yield()) {
      this.#check(page.next, watches);
      const turn = new Turn(log);
      for (const row of log.after(page.next.seq, this.#wanted(watches))) {
        if (row.seq > through) return { ...page, next: { ...from, seq: through } };
        if (page.events.length >= limit || bytes >= most) return page;
        page.next.seq = row.seq;
        const watch = (isEvent(row) || (!changesOnly && isAnnounced(row))) && this.#watchOf(row);
        if (watch) {
          const json = events.toCloudEvent(events.of(watch, row), include);
          page.events.push({ id: this.format(page.next), json });
          bytes += json.length;
        }
        if (turn.spend()) break;
      }
      if (!turn.isOver) return { ...page, next: { ...from, seq: Math.min(log.head, through) } };
    }
  }

  /** A name also stands for the deleted watches that had it. */
  #wanted(names: string[]): Wanted {
    return { watches: names.length > 0 ? this.#context.watches.idsOf(names) : undefined };
  }

  #watchOf(row: Row): string | undefined {
    return this.#context.watches.byId(row.watch)?.record.name;
  }

  async #beforeLast(count: number, watches: string[]): Promise<number> {
    const { log, platform } = this.#context;
    if (count === 0) return log.head;
    for (let [seq, left] = [log.head + 1, count]; ; await platform.yield()) {
      const turn = new Turn(log);
      for (const row of log.before(seq, this.#wanted(watches))) {
        seq = row.seq;
        if (isEvent(row) && this.#watchOf(row) && --left === 0) return log.before(seq).next().value?.seq ?? log.horizon;
        if (turn.spend()) break;
      }
      if (!turn.isOver) return log.horizon;
    }
  }

  /** The last position at which one of these watches took the name of a deleted one. */
  #remadeAt(names: string[]): number {
    const { watches } = this.#context;
    const selected = names.length > 0 ? names.map((name) => watches.get(name)) : watches.all();
    return Math.max(0, ...selected.map(({ record }) => record.since));
  }

  #check({ seq, knows }: Position, watches: string[]): void {
    const { horizon } = this.#context.log;
    if (seq < horizon) throw gone(`history now begins after ${formatSequence(horizon)}`);
    if (Math.max(seq, knows) < this.#remadeAt(watches))
      throw gone("a watch has been deleted and made again since then");
  }
}

/** An object that a wider watch took in, or whose form new settings changed. It is no change, but a mirror needs it. */
function isAnnounced({ type, prev }: Row): boolean {
  return type === "gained" || (type === "listed" && prev !== 0);
}

function gone(why: string): Refusal {
  return new Refusal("expired", `${why}. Read the objects, and go on from their sequence.`);
}
