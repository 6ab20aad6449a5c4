import { z } from "zod";
import type { Selectors } from "../../src/kube/selectors.ts";
import { joinKey } from "../../src/kube/types.ts";
import { decodeToken, encodeToken } from "../base/continue-token.ts";
import { Refusal } from "../base/refusal.ts";
import { formatSequence, type Name } from "../log/index.ts";
import type { Freshness, QueryContext, WatchInfo } from "./context.ts";

export interface ObjectsRequest extends Selectors {
  namespace?: string | undefined;
  limit: number;
  continue?: string | undefined;
}

export interface ObjectsAnswer {
  /** JSON texts. */
  items: string[];
  metadata: { resourceVersion: string; continue: string | undefined; sequence: string };
  status: Freshness;
}

const objectsToken = z.tuple([z.string(), z.number(), z.string(), z.string(), z.string()]);

/** Answers for the current objects of a watch. */
export class ObjectReader {
  readonly #context: QueryContext;

  constructor(context: QueryContext) {
    this.#context = context;
  }

  async page(name: string, request: ObjectsRequest): Promise<ObjectsAnswer> {
    const { log, watches } = this.#context;
    const watch = this.#synced(name, request.namespace);
    const { phase, lastContactAt, resourceVersion: version } = watch.status;
    const identity = `${log.id}-${watch.record.id}`;
    const [from, seq, resourceVersion, ...last] = request.continue
      ? decodeToken(request.continue, objectsToken)
      : [identity, log.head, version];
    const expired = (why: string): Refusal => new Refusal("expired", `${why}. Start again from page one.`);
    if (from !== identity) throw expired("continue: the token is from another watch");
    if (seq > log.horizon && !log.hasPassed(seq))
      throw expired("continue: the token is from before Watchpost was restored");
    const after = request.continue ? { namespace: last[0] ?? "", name: last[1] ?? "" } : undefined;
    const { items, next } = await watch.objects.page({ ...request, after });
    // The watch may have been deleted in the meantime, and its rows with it.
    if (watches.get(name) !== watch) throw expired("the watch was replaced");
    const token = next && encodeToken([identity, seq, resourceVersion, next.namespace, next.name]);
    const metadata = { resourceVersion, continue: token, sequence: formatSequence(seq) };
    return { items, metadata, status: { phase, lastContactAt } };
  }

  get(name: string, key: Name): { body: string; status: Freshness } {
    const { objects, record, status } = this.#synced(name, key.namespace);
    const body = objects.get(key);
    if (body !== undefined) return { body, status };
    const hint = record.resource?.namespaced && !key.namespace ? " Give its namespace, as objects/NAMESPACE/NAME." : "";
    throw new Refusal(
      "missing",
      `watch "${name}" has no object ${JSON.stringify(joinKey(key.namespace, key.name))}.${hint}`,
    );
  }

  /** A watch that can answer in full. */
  #synced(name: string, namespace: string | undefined): WatchInfo {
    const watch = this.#context.watches.get(name);
    if (watch.record.synced && !(namespace && watch.awaits(namespace))) return watch;
    const why = watch.status.lastError?.message ?? "Try again shortly.";
    throw new Refusal("unavailable", `the first list of watch "${name}" is not complete. ${why}`, {
      retryAfterSeconds: 2,
    });
  }
}
