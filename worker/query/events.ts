import { LRUCache } from "lru-cache";
import { canBeDecided, isControlPlane, isDecided } from "../../src/display/decided.ts";
import { isAmong, setOf } from "../../src/kube/sets.ts";
import { joinKey, splitKey } from "../../src/kube/types.ts";
import { Refusal } from "../base/refusal.ts";
import { type Extra, instanceOf } from "../events/index.ts";
import {
  formatSequence,
  isAddressed,
  isAfter,
  isBefore,
  isEvent,
  isNotice,
  type Moment,
  NO_WATCH,
  type Row,
  requireRetained,
  startOf,
  type Wanted,
} from "../log/index.ts";
import { PAGE_BYTES } from "../objects/index.ts";
import { occasionOf } from "../relations/index.ts";
import { type AlertData, type Gap, OF_EVENTS, type Question, requireInside } from "../settings/index.ts";
import { alertAsRead } from "./alert-data.ts";
import type { QueryContext } from "./context.ts";
import type { Feed } from "./follow.ts";
import { gapsOf, MOST_GAPS } from "./gaps.ts";
import { entriesNamed, withoutMembers } from "./share.ts";
import { Sieve, type Sifted } from "./sieve.ts";
import { walk } from "./walk.ts";

export interface Selection extends Question {
  /** Empty for all, or with `alerts`, for none. */
  watches: string[];
  /** Watches and members to leave out. */
  except?: string[];
  /** `*` stands for all. */
  alerts?: string[];
  instance?: string | undefined;
  include: Extra[];
  namespace?: string | undefined;
  subject?: string | undefined;
  /** In lower case. Only the subjects that contain it. */
  search?: string | undefined;
  /** Only the changes that someone decided, and only those of one user. */
  causes?: boolean | undefined;
  user?: string | undefined;
  /** Both are included. */
  since?: Moment | undefined;
  until?: Moment | undefined;
  /** Where only changes would be given, the objects that a wider watch took in are too. */
  existing?: boolean | undefined;
}

/** Where a reader starts: after a position, some events before the end, or by default at the oldest event. */
export interface EventsRequest extends Selection {
  after?: string | undefined;
  last?: number | undefined;
}

interface EventList {
  items: string[];
  next: string;
  more: boolean;
  oldest: string;
  gaps: Gap[];
  /** With `where` or `countBy`. */
  sifted: Sifted | undefined;
}

interface Position {
  seq: number;
  /** The reader holds no objects of a watch that was made again at or before this position. */
  knows: number;
}

interface EventPage {
  events: { id: string; json: string }[];
  /** The position that the page has read up to. */
  next: Position;
  /** What ended it, if that was not the end of the log. */
  end: "limit" | "until" | undefined;
}

type PageLimits = {
  sieve: Sieve | undefined;
  limit: number;
  bytes?: number;
  through?: number | undefined;
  floor?: number;
  changesOnly: boolean;
};

/** No summary helps a search. So one for the last events goes back only so many rows, and a page of causes ends there. */
const MOST_SEARCHED = 100_000;
const MOST_REMEMBERED = 20_000;
/** It ends the `next` of a list that began as one of changes alone, so that every `limit` gives the same events. */
const OF_CHANGES = ".c";

const STREAMED = { limit: 100, bytes: 64 * 1024 };

/** Reads the log as a list of events. A reader that goes on from a position gets all that it missed, or a refusal. */
export class EventReader {
  readonly #context: QueryContext;

  constructor(context: QueryContext) {
    this.#context = context;
  }

  async list(given: EventsRequest & { limit: number; order?: "asc" | "desc" }): Promise<EventList> {
    const request = { ...given, sieve: Sieve.of(given, OF_EVENTS) };
    const { log } = this.#context;
    if (request.until && !request.after) requireRetained(log, request.until);
    const isBackward = request.order === "desc";
    const [from, floor] = isBackward ? [this.#end(request), this.#floor(request)] : [await this.#start(request)];

    const isOfChanges =
      !isBackward && !isBounded(request) && (!request.after || request.after.trim().endsWith(OF_CHANGES));
    const changesOnly = isOfChanges || isBackward || isBounded(request);
    const { events, next, end } = await this.#page(from, { ...request, floor, changesOnly });
    const more = end === "limit";
    const oldest = format({ ...next, seq: log.horizon });
    const gaps = this.gaps(request, isBackward ? undefined : from.seq, MOST_GAPS.body);
    return {
      items: events.map(({ json }) => json),
      next: format(next) + (more && isOfChanges ? OF_CHANGES : ""),
      more,
      oldest,
      gaps,
      sifted: request.sieve?.endPage(),
    };
  }

  /** What the watches did not see of the asked time. Without `since`, that begins at the position `after`. */
  gaps(selection: Selection, after: number | undefined, most = MOST_GAPS.header): Gap[] {
    const { log } = this.#context;
    const { since, until, watches } = selection;
    const timeAt = (seq: number | undefined): number | undefined =>
      seq ? log.before(seq + 1).next().value?.time : undefined;
    const from = since?.time ?? timeAt(since?.seq ?? after);
    // A position stands for all the time up to the next row.
    const to = until?.time ?? (until && log.after(until.seq).next().value?.time) ?? Infinity;
    const entries = withoutMembers(entriesNamed(this.#context, watches));
    const namespace = this.#wanted(selection).namespace || undefined;
    return gapsOf(this.#context, entries, { from, to, namespace }, most);
  }

  /** The same as server-sent events. With no starting point, they begin now. */
  async feed({ after, last, ...selection }: EventsRequest): Promise<Feed<Position>> {
    const { until } = selection;
    const { log, platform } = this.#context;
    const sieve = Sieve.of(selection, OF_EVENTS);
    return {
      key: [selection, this.#context.share],
      start: await this.#start({ after, last: last ?? (selection.since ? undefined : 0), ...selection }),
      endsAt: until?.time === undefined ? undefined : Math.max(until.time + 1, platform.clock.now()),
      read: async (from, to) => {
        const limits = { ...STREAMED, through: to?.seq, changesOnly: isBounded(selection) };
        const { events, next, end } = await this.#page(from, { ...selection, ...limits, sieve });
        const { failure } = sieve?.endPage() ?? {};
        // A stream has no metadata, so a comment says it.
        const comment = failure ? `: ${JSON.stringify(failure)}\n\n` : "";
        const text = comment + events.map(({ id, json }) => `id: ${id}\ndata: ${json}\n\n`).join("");
        const isPast = until && isAfter({ seq: log.head + 1, time: platform.clock.now() }, until);
        return { text, next, state: end === "until" || (!end && isPast) ? "done" : end ? "more" : "waiting" };
      },
      // The id lets a client that has had no event resume from here.
      heartbeat: (at) => `: waiting\nid: ${format(at)}\n\n`,
      // A reader whose position no longer holds is told why when it reconnects.
      farewell: () => "",
    };
  }

  async #start(request: EventsRequest): Promise<Position> {
    const { after, last, since } = request;
    // A live stream is refused before it begins.
    this.#wanted(request);
    const knows = this.#remadeAt(request);
    if (!after)
      return { seq: last === undefined ? this.#floor(request) : await this.#beforeLast(last, request), knows };
    const position = this.#parse(after, knows);
    this.#check(position, request);
    const isEarly = since && isBefore({ seq: position.seq + 1, time: this.#context.log.horizonTime - 1 }, since);
    return { seq: Math.max(position.seq, isEarly ? this.#floor(request) : 0), knows };
  }

  /** Where a reader in descending order starts. */
  #end(request: EventsRequest): Position {
    const { log } = this.#context;
    const { after, until } = request;
    const knows = this.#remadeAt(request);
    const last = Math.min(log.head, until?.seq ?? (until ? log.positionAt(until.time) : log.head));
    return { seq: Math.min(last + 1, after ? this.#parse(after, knows).seq : Infinity), knows };
  }

  #floor({ since }: Selection): number {
    const { log } = this.#context;
    return since ? startOf(log, since) : log.horizon;
  }

  /** `after` is a sequence or an event's id, and 0 is the very beginning. */
  #parse(after: string, knows: number): Position {
    const { log } = this.#context;
    const [, id = log.id, digits, known = 0] =
      /^(?:([0-9a-f]{16})-)?(\d{1,20})(?:\.(\d{16}))?(?:\.c)?$/.exec(after.trim()) ?? [];
    if (digits === undefined) throw Refusal.ofField("after", "must be a sequence, such as the next of the last page");
    const position = Number(digits) ? { seq: Number(digits), knows: Number(known) } : { seq: log.origin, knows };
    if (id !== log.id || !log.hasPassed(position.seq)) throw gone("that position is not from this cluster's log");
    return position;
  }

  /** The page ends at `limit` events, at `bytes`, or at the position `through`. With a `floor` it goes back in time. */
  async #page(from: Position, query: Selection & PageLimits): Promise<EventPage> {
    const { include, since, until, limit, bytes: most = PAGE_BYTES, through = Infinity, floor, sieve } = query;
    const page: EventPage = { events: [], next: from, end: undefined };
    const check = (seq: number): void => this.#check({ ...from, seq: query.since ? (floor ?? seq) : seq }, query);
    let [bytes, read] = [0, 0];
    const isCopy = sieve?.isCounting ? copyFinder() : () => false;
    const { reached, stopped } = await walk(
      this.#context,
      {
        from: from.seq,
        floor,
        wanted: this.#wanted(query),
        check,
        skipsDamage: query.changesOnly,
        endsTurn: () => sieve?.endsTurn() ?? false,
      },
      (row) => {
        const isLate = until !== undefined && isAfter(row, until);
        if (row.seq > through) return true;
        if (isLate && floor === undefined) return Boolean(Object.assign(page, { end: "until" }));
        const isSpent = isSifting(query) && !sieve?.isCounting && ++read > MOST_SEARCHED;
        if (isSpent || sieve?.isSpent) return Boolean(Object.assign(page, { end: "limit" }));
        const isWanted = isGiven(row, query, query.changesOnly) && !isLate;
        const watch = isWanted && !(since && isBefore(row, since)) && this.#watchOf(row, query);
        if (!watch || isCopy(row) || !this.#holds(row, sieve)) return false;
        if (page.events.length >= limit || bytes >= most) return Boolean(Object.assign(page, { end: "limit" }));
        const json = this.#write(watch, row, include);
        page.events.push({ id: format({ ...from, seq: row.seq }), json });
        bytes += json.length;
        return false;
      },
    );
    return { ...page, next: { ...from, seq: stopped && !page.end ? through : Math.min(reached, through) } };
  }

  /** A name also stands for the deleted watches that had it, and for the members of a set. */
  #wanted({ watches: names, alerts = [], namespace, subject }: Selection): Wanted {
    const { share } = this.#context;
    const selected = names.length + alerts.length > 0 ? names : share.watches;
    const key = subject === undefined ? undefined : splitKey(subject);
    if (key?.namespace && (namespace ?? key.namespace) !== key.namespace) {
      throw Refusal.ofField("subject", "is in another namespace than namespace names");
    }
    const wanted = { namespace: namespace ?? key?.namespace, name: key?.name };
    requireInside(share, { watches: names, namespace: wanted.namespace });
    const namespaces = share.namespaces && new Set(share.namespaces);
    const watches = selected && [...this.#context.watches.idsOf(selected), ...(alerts.length > 0 ? [NO_WATCH] : [])];
    return { ...wanted, namespaces, watches };
  }

  /** The watch of a row that the reader gets. */
  #watchOf(row: Row, selection: Selection): string | undefined {
    const { alerts = [], except = [], search, instance } = selection;
    const { watches, share, log } = this.#context;
    if (search && !joinKey(row.namespace, row.name).toLowerCase().includes(search)) return undefined;
    const name = watches.byId(row.watch)?.record.name;
    if (!isNotice(row)) return name && (isAmong(except, name) || !this.#passes(row, selection)) ? undefined : name;
    const isNamed =
      (row.type === "firing" || row.type === "resolved") && alerts.some((name) => ["*", row.cause].includes(name));
    if (!isNamed || (instance && instanceOf(log.body(row)) !== instance)) return undefined;
    return !share.watches || this.#isShared(row, share.watches) ? row.version : undefined;
  }

  #passes(row: Row, selection: Selection): boolean {
    const { log, authors, watches } = this.#context;
    if (!isSifting(selection)) return true;
    const { kind = "", group = "" } = watches.byId(row.watch)?.record.resource ?? {};
    if (!isEvent(row) || row.cause === "scope" || isControlPlane(row.manager)) return false;
    if (selection.causes && !canBeDecided(kind, group)) return false;
    const author = authors.of(row);
    if (selection.user && ![author?.user, author?.impersonatedBy].includes(selection.user)) return false;
    return !selection.causes || isDecided(occasionOf(log, row, author?.user));
  }

  /** An alert's event is judged by its object. */
  #holds(row: Row, sieve: Sieve | undefined): boolean {
    if (!sieve) return true;
    const { log } = this.#context;
    const parsed = log.parse(row);
    return sieve.passes(row, {
      type: isEvent(row) || isNotice(row) ? row.type : "added",
      object: sieve.show(isNotice(row) ? (parsed as AlertData).object : parsed, row.size),
      get oldObject() {
        const old = row.type === "updated" && log.previousOf(row);
        return old ? sieve.show(log.parse(old), old.size) : null;
      },
    });
  }

  /** An alert on a set may speak of several members. An event that does not name them counts as being of all. */
  #isShared(notice: Row, shared: string[]): boolean {
    if (!isAmong(shared, notice.version)) return false;
    if (shared.includes(setOf(notice.version))) return true;
    const { watches, count } = this.#context.log.parse(notice) as AlertData;
    return watches ? watches.every((watch) => isAmong(shared, watch)) : count === 1;
  }

  #write(watch: string, row: Row, include: Extra[]): string {
    const { events, authors } = this.#context;
    const event = events.of(watch, row);
    Object.assign(event.data, authors.of(row));
    event.notice &&= alertAsRead(this.#context, event.notice);
    return events.toCloudEvent(event, include);
  }

  async #beforeLast(count: number, request: EventsRequest): Promise<number> {
    const { log } = this.#context;
    if (count === 0) return log.head;
    let [left, first, read] = [count, 0, 0];
    const [floor, wanted] = [this.#floor(request), this.#wanted(request)];
    // This search has a sieve of its own, since the page will judge the same events again.
    const sieve = Sieve.of({ ...request, countBy: undefined }, OF_EVENTS);
    const endsTurn = (): boolean => sieve?.endsTurn() ?? false;
    const from = this.#end(request).seq;
    await walk(this.#context, { from, floor, wanted, check() {}, skipsDamage: true, endsTurn }, (row) => {
      const isFound = isGiven(row, request, true) && this.#watchOf(row, request) && this.#holds(row, sieve);
      const isSpent = sieve?.isSpent || ((request.search || isSifting(request)) && ++read === MOST_SEARCHED);
      if ((isFound && --left === 0) || isSpent) first = row.seq;
      return first !== 0;
    });
    return Math.max(log.before(first).next().value?.seq ?? floor, floor, log.horizon);
  }

  /** The last position at which one of these watches took the name of a deleted one. */
  #remadeAt({ watches: names, alerts = [] }: Selection): number {
    const selected = names.length === 0 && alerts.length > 0 ? [] : entriesNamed(this.#context, names);
    return Math.max(0, ...selected.map(({ record }) => record.since));
  }

  #check({ seq, knows }: Position, selection: Selection): void {
    const { horizon } = this.#context.log;
    if (seq < horizon) throw gone(`history now begins after ${formatSequence(horizon)}`);
    if (Math.max(seq, knows) < this.#remadeAt(selection))
      throw gone("a watch has been deleted and made again since then");
  }
}

/** A position is its sequence. One that lies before a watch was made again also says that the reader knows of that. */
function format({ seq, knows }: Position): string {
  return seq < knows ? `${formatSequence(seq)}.${formatSequence(knows)}` : formatSequence(seq);
}

/** A change that several watches recorded counts once. */
function copyFinder(): (row: Row) => boolean {
  const seen = new LRUCache<string, number>({ max: MOST_REMEMBERED });
  return (row) => {
    const change = `${row.uid} ${row.version} ${row.type}`;
    const original = seen.get(change) ?? row.watch;
    if (isEvent(row) && row.uid) seen.set(change, original);
    return original !== row.watch;
  };
}

function isSifting({ causes, user }: Selection): boolean {
  return Boolean(causes || user);
}

/** Such a reader asks what happened, and keeps no mirror. */
function isBounded({ since, until }: Selection): boolean {
  return since !== undefined || until !== undefined;
}

/** An object that a wider watch took in, or whose form new settings changed, is no change. But a mirror needs it. */
function isGiven(row: Row, { existing }: Selection, changesOnly: boolean): boolean {
  if (isEvent(row) || isNotice(row)) return !isAddressed(row);
  if (row.type === "gained") return !changesOnly || existing === true;
  return !changesOnly && row.type === "listed" && row.prev !== 0;
}

function gone(why: string): Refusal {
  return new Refusal("expired", `${why}. Read the objects, and go on from their sequence.`);
}
