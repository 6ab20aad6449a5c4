import { parseExact } from "../../src/kube/json.ts";
import { joinKey } from "../../src/kube/types.ts";
import { decodeToken } from "../base/continue-token.ts";
import { Refusal } from "../base/refusal.ts";
import type { Moment, Name } from "../log/index.ts";
import { OF_OBJECTS } from "../settings/index.ts";
import type { Freshness, Namespaces, QueryContext } from "./context.ts";
import { type ObjectsAnswer, type ObjectsRequest, objectsToken, pageOf, type Scoped } from "./page.ts";
import { pageOfSet } from "./set-page.ts";
import { namespacesFor, requireComplete, sharedEntry } from "./share.ts";
import { Sieve } from "./sieve.ts";
import { holdsAll, openAt, type View, viewAt, viewNow } from "./view.ts";

/** Answers for the objects of a watch or a set, now or at a moment. */
export class ObjectReader {
  readonly #context: QueryContext;

  constructor(context: QueryContext) {
    this.#context = context;
  }

  async page(name: string, { at, ...given }: ObjectsRequest): Promise<ObjectsAnswer> {
    if (given.countBy && given.continue) throw Refusal.ofField("continue", "cannot be given with countBy");
    const entry = sharedEntry(this.#context, name);
    const sieve = Sieve.of(given, OF_OBJECTS);
    const request = {
      ...given,
      namespaces: namespacesFor(this.#context, given.namespace),
      sieve: sieve && forBodies(sieve),
    };
    const page = await (this.#context.watches.findSet(name)
      ? pageOfSet(this.#context, entry, request, at)
      : this.#pageOfWatch(name, request, at));
    const { counts, ...failures } = sieve?.endPage() ?? {};
    return { ...page, counts, metadata: { ...page.metadata, ...failures } };
  }

  #pageOfWatch(name: string, request: Scoped, at: Moment | undefined): Promise<ObjectsAnswer> {
    const context = this.#context;
    // The token knows the moment, so a later page needs no `at`, and cannot be moved by one.
    const [, seq = 0, , , , , time] = request.continue ? decodeToken(request.continue, objectsToken) : [];
    if (request.continue && at && time === undefined)
      throw Refusal.ofField("continue", "is from a list of the present");
    const view = this.#view(name, request, time === undefined ? at : { seq }, time);
    const resourceVersion = view.at ? "" : view.watch.versionIn(request.namespaces);
    const start = { seq: view.at?.seq ?? context.log.head, resourceVersion, pinned: view.at !== undefined };
    return pageOf(context, view, request, start);
  }

  get(name: string, key: Name, at?: Moment): { body: string; status: Freshness } {
    sharedEntry(this.#context, name);
    const { namespace } = key;
    const view = this.#view(name, { namespace, namespaces: namespacesFor(this.#context, namespace) }, at);
    const body = view.get(key);
    if (body !== undefined) return { body, status: view.freshness };
    const needsNamespace = view.watch.record.resource?.namespaced && !key.namespace;
    const hint = needsNamespace ? " Give its namespace, as objects/NAMESPACE/NAME." : "";
    const subject = JSON.stringify(joinKey(key.namespace, key.name));
    const { gaps } = view.freshness;
    const doubt = gaps?.length ? " It did not see the cluster at that time, so the object may have existed." : "";
    const lack = at ? `had no object ${subject} then` : `has no object ${subject}`;
    throw new Refusal("missing", `watch "${name}" ${lack}.${doubt}${hint}`, { gaps });
  }

  /** A view that can answer in full. */
  #view(
    name: string,
    { namespace, namespaces }: { namespace?: string | undefined; namespaces: Namespaces },
    at: Moment | undefined,
    knownTime?: number,
  ): View {
    const watch = this.#context.watches.get(name);
    requireComplete(this.#context, watch, namespaces);
    if (!at) return viewNow(watch, namespaces);
    const needs = { isFit: holdsAll(watch, namespace, namespaces), namespace, knownTime };
    return openAt(at, (moment) => viewAt(this.#context, watch, moment, needs));
  }
}

function forBodies(sieve: Sieve): Scoped["sieve"] {
  return {
    passes: (name, body) => sieve.passes(name, { object: sieve.show(parseExact(body), body.length) }),
    endsTurn: () => sieve.endsTurn(),
    isSpent: () => sieve.isSpent,
  };
}
