/** One page of one watch's objects. */
import { z } from "zod";
import type { Selectors } from "../../src/kube/selectors.ts";
import { decodeToken, encodeToken } from "../base/continue-token.ts";
import { Refusal } from "../base/refusal.ts";
import { formatSequence, type Log, type Moment } from "../log/index.ts";
import type { ObjectQuery } from "../objects/index.ts";
import type { Counts, Failures, Question, WatchSettings } from "../settings/index.ts";
import type { Freshness, Namespaces, QueryContext, WatchInfo } from "./context.ts";
import type { View } from "./view.ts";

export interface ObjectsRequest extends Selectors, Question {
  namespace?: string | undefined;
  limit: number;
  continue?: string | undefined;
  at?: Moment | undefined;
}

export interface ObjectsAnswer {
  /** JSON texts. */
  items: string[];
  metadata: { resourceVersion: string; continue: string | undefined; sequence: string; time?: string } & Failures;
  counts?: Counts | undefined;
  status: Freshness;
}

/** A request as one share may make it. */
export type Scoped = Omit<ObjectsRequest, "at"> & { namespaces: Namespaces } & Pick<ObjectQuery, "sieve">;

/** Where a list stands. With `pinned`, all of its pages show that position. */
export interface Start {
  seq: number;
  resourceVersion: string;
  pinned: boolean;
}

/** The watch, the position, the version and the last name; then 1 if it is pinned, and the time if that is past. */
export const objectsToken = z.tuple([
  ...([z.string(), z.number(), z.string(), z.string(), z.string()] as const),
  z.number().optional(),
  z.number().optional(),
]);

function expired(why: string): Refusal {
  return new Refusal("expired", `${why}. Start again from page one.`);
}

/** Refuses a `continue` token that another list gave, or a future that Watchpost has lost. */
export function requireOwnToken(log: Log, isOwn: boolean, seq: number): void {
  if (!isOwn) throw expired("continue: the token is from another watch");
  if (seq > log.horizon && !log.hasPassed(seq))
    throw expired("continue: the token is from before Watchpost was restored");
}

/** After a read that gave way. `settings` are those that the watch had before it. */
export function requireIntact({ watches }: QueryContext, watch: WatchInfo, settings: WatchSettings): void {
  // The watch may have been deleted in the meantime, and its rows with it.
  if (watches.byId(watch.record.id) !== watch || watch.state.is === "deleted") throw expired("the watch was deleted");
  if (watch.record.settings.redactSecrets && !settings.redactSecrets) throw expired("redaction was turned on");
}

/** A `continue` token takes the place of `start`. */
export async function pageOf(
  context: QueryContext,
  { watch, at, freshness }: View,
  request: Scoped,
  start: Start,
): Promise<ObjectsAnswer> {
  const { id, settings } = watch.record;
  const { log } = context;
  const identity = `${log.id}-${id}`;
  const [from, seq, resourceVersion, namespace = "", last = "", pinned] = request.continue
    ? decodeToken(request.continue, objectsToken)
    : [identity, start.seq, start.resourceVersion, "", "", Number(start.pinned)];
  requireOwnToken(log, from === identity, seq);
  const after = request.continue ? { namespace, name: last } : undefined;
  const position = pinned ? seq : undefined;
  const { items, next } = await watch.objects.page({ ...request, after, position, latestVersions: !at });
  requireIntact(context, watch, settings);
  const pin = pinned ? [1, ...(at ? [at.time] : [])] : [];
  const token = next && encodeToken([identity, seq, resourceVersion, next.namespace, next.name, ...pin]);
  const time = at && { time: new Date(at.time).toISOString() };
  return {
    items,
    metadata: { resourceVersion, continue: token, sequence: formatSequence(seq), ...time },
    status: freshness,
  };
}
