import { z } from "zod";
import type { Selectors } from "../../src/kube/selectors.ts";
import { joinKey } from "../../src/kube/types.ts";
import { decodeToken, encodeToken } from "../base/continue-token.ts";
import { Refusal } from "../base/refusal.ts";
import { formatSequence, type Moment, type Name } from "../log/index.ts";
import type { Era, Freshness, QueryContext, WatchInfo } from "./context.ts";
import { isCovered, type View, viewAt, viewNow } from "./view.ts";

export interface ObjectsRequest extends Selectors {
  namespace?: string | undefined;
  limit: number;
  continue?: string | undefined;
}

export interface ObjectsAnswer {
  /** JSON texts. */
  items: string[];
  metadata: { resourceVersion: string; continue: string | undefined; sequence: string; time?: string };
  status: Freshness;
}

/** Where a list stands. With `pinned`, all of its pages show that position. */
export interface Start {
  seq: number;
  resourceVersion: string;
  pinned: boolean;
}

/** The watch, the position, the version and the last name; then 1 if it is pinned, and the time if that is past. */
const objectsToken = z.tuple([
  ...([z.string(), z.number(), z.string(), z.string(), z.string()] as const),
  z.number().optional(),
  z.number().optional(),
]);

/** Answers for the objects of a watch, now or at a moment. */
export class ObjectReader {
  readonly #context: QueryContext;

  constructor(context: QueryContext) {
    this.#context = context;
  }

  page(name: string, { at, ...request }: ObjectsRequest & { at?: Moment | undefined }): Promise<ObjectsAnswer> {
    // The token knows the moment, so a later page needs no `at`, and cannot be moved by one.
    const [, seq = 0, , , , , time] = request.continue ? decodeToken(request.continue, objectsToken) : [];
    if (request.continue && at && time === undefined)
      throw Refusal.ofField("continue", "is from a list of the present");
    const view = this.#view(name, request.namespace, time === undefined ? at : { seq }, time);
    const resourceVersion = view.at ? "" : view.watch.status.resourceVersion;
    const start = { seq: view.at?.seq ?? this.#context.log.head, resourceVersion, pinned: view.at !== undefined };
    return this.pageOf(view, request, start);
  }

  /** A `continue` token takes the place of `start`. */
  async pageOf(view: View, request: ObjectsRequest, start: Start): Promise<ObjectsAnswer> {
    const { log, watches } = this.#context;
    const { watch, at, freshness } = view;
    const { id, name, settings } = watch.record;
    const identity = `${log.id}-${id}`;
    const [from, seq, resourceVersion, namespace = "", last = "", pinned] = request.continue
      ? decodeToken(request.continue, objectsToken)
      : [identity, start.seq, start.resourceVersion, "", "", Number(start.pinned)];
    const expired = (why: string): Refusal => new Refusal("expired", `${why}. Start again from page one.`);
    if (from !== identity) throw expired("continue: the token is from another watch");
    if (seq > log.horizon && !log.hasPassed(seq))
      throw expired("continue: the token is from before Watchpost was restored");
    const after = request.continue ? { namespace, name: last } : undefined;
    const position = pinned ? seq : undefined;
    const { items, next } = await watch.objects.page({ ...request, after, position, latestVersions: !at });
    // The watch may have been deleted in the meantime, and its rows with it.
    if (watches.get(name) !== watch) throw expired("the watch was replaced");
    if (watch.record.settings.redactSecrets && !settings.redactSecrets) throw expired("redaction was turned on");
    const pin = pinned ? [1, ...(at ? [at.time] : [])] : [];
    const token = next && encodeToken([identity, seq, resourceVersion, next.namespace, next.name, ...pin]);
    const time = at && { time: new Date(at.time).toISOString() };
    return {
      items,
      metadata: { resourceVersion, continue: token, sequence: formatSequence(seq), ...time },
      status: freshness,
    };
  }

  get(name: string, key: Name, at?: Moment): { body: string; status: Freshness } {
    const view = this.#view(name, key.namespace, at);
    const body = view.get(key);
    if (body !== undefined) return { body, status: view.freshness };
    const needsNamespace = view.watch.record.resource?.namespaced && !key.namespace;
    const hint = needsNamespace ? " Give its namespace, as objects/NAMESPACE/NAME." : "";
    const subject = JSON.stringify(joinKey(key.namespace, key.name));
    throw new Refusal(
      "missing",
      `watch "${name}" ${at ? `had no object ${subject} then` : `has no object ${subject}`}.${hint}`,
    );
  }

  /** A view that can answer in full. */
  #view(name: string, namespace: string | undefined, at: Moment | undefined, time?: number): View {
    const watch = this.#context.watches.get(name);
    if (!watch.record.synced || (namespace && watch.awaits(namespace))) throw notSynced(watch);
    if (!at) return viewNow(watch);
    // For a namespace that the watch took in later, an empty answer would look complete.
    const isFit = (era: Era): boolean => !namespace || isCovered(era, namespace) || !watch.covers(namespace);
    return viewAt(this.#context, watch, at, isFit, time);
  }
}

function notSynced({ record, status }: WatchInfo): Refusal {
  const why = status.lastError?.message ?? "Try again shortly.";
  const message = `the first list of watch "${record.name}" is not complete. ${why}`;
  return new Refusal("unavailable", message, { retryAfterSeconds: 2 });
}
