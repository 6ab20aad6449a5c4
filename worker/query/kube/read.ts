import { equal } from "../../../src/kube/json.ts";
import { formatFieldSelector } from "../../../src/kube/selectors.ts";
import { apiVersionOf, type Resource } from "../../../src/kube/types.ts";
import { Refusal } from "../../base/refusal.ts";
import { isRetired } from "../../base/watch-state.ts";
import type { Freshness, QueryContext } from "../context.ts";
import type { Streams } from "../follow.ts";
import { type ObjectsAnswer, pageOf, type Start } from "../page.ts";
import { sharedWatches } from "../share.ts";
import { chooseView, coversInFull, openFieldTerms, type Request } from "./choice.ts";
import { presenterOf } from "./form.ts";
import { Versions } from "./versions.ts";
import { type Source, WatchFeed, type WatchOptions } from "./watch.ts";

export interface ListRequest extends Request {
  /** 0 for all. */
  limit: number;
  continue?: string | undefined;
  resourceVersion?: string | undefined;
  resourceVersionMatch?: "Exact" | "NotOlderThan" | undefined;
}

const STREAMED_PAGE = 500;
const encoder = new TextEncoder();

/** Answers get, list and watch from the cache, as the API server would. */
export class KubeReader {
  readonly #context: QueryContext;
  readonly #watchers: Streams;

  constructor(context: QueryContext, watchers: Streams) {
    this.#context = context;
    this.#watchers = watchers;
  }

  get resources(): Resource[] {
    const resources = sharedWatches(this.#context).flatMap(({ record }) => record.resource ?? []);
    return [
      ...new Map(resources.map((resource) => [`${apiVersionOf(resource)}/${resource.plural}`, resource])).values(),
    ];
  }

  /** Whether a watch follows a resource in a namespace. Its selectors may still leave a request uncovered. */
  follows({ group, resource: plural, namespace }: Record<"group" | "resource" | "namespace", string>): boolean {
    if (this.#context.share.namespaces?.includes(namespace) === false) return false;
    return sharedWatches(this.#context)
      .filter(({ record: { resource } }) => resource?.group === group && resource.plural === plural)
      .some(({ namespaces }) => namespaces?.includes(namespace) ?? true);
  }

  /** With no `body`, the object does not exist. */
  get(request: Request & { name: string; resourceVersion?: string | undefined }): {
    body: string | undefined;
    status: Freshness;
  } {
    const { view, present, versions } = this.#sourceOf(request);
    if (request.resourceVersion && !view.at) versions.requireReached(request.resourceVersion);
    const body = view.get(request);
    return { body: body && present.one(body), status: view.freshness };
  }

  async list(request: ListRequest): Promise<{ body: string | ReadableStream; status: Freshness }> {
    const source = this.#sourceOf(request);
    const { view, present, selectors, check } = source;
    const start = await this.#startOf(source, request);
    const query = { ...selectors, limit: request.limit || STREAMED_PAGE };
    const read = async (token: string | undefined): Promise<ObjectsAnswer> => {
      const page = await pageOf(this.#context, view, { ...query, continue: token }, start);
      check();
      return { ...page, items: page.items.map(present.item) };
    };

    // The first page comes before the headers, so that most failures get a status code.
    const { items, metadata, status } = await read(request.continue);
    const { resourceVersion, continue: next } = metadata;
    const opening = present.opening({ resourceVersion, continue: request.limit ? next : undefined }) + items.join();
    return { body: request.limit || !next ? `${opening}]}` : streamRest(opening, next, read), status };
  }

  /** Resolves once the stream has begun. */
  async watch(request: Request & WatchOptions, sink: WritableStream<Uint8Array>): Promise<Freshness> {
    const source = this.#sourceOf(request);
    if (request.sendInitialEvents && request.resourceVersion) source.versions.requireReached(request.resourceVersion);
    const key = [source.view.watch.record.id, source.selectors, request.form, request.sendInitialEvents];
    await this.#watchers.follow(new WatchFeed(this.#context, source, request, key), sink);
    return source.view.freshness;
  }

  #sourceOf(request: Request): Source {
    const { platform, signal } = this.#context;
    const { view, resource } = chooseView(this.#context, request);
    const { watch } = view;
    const { name, settings } = watch.record;
    const { namespace, labelSelector } = request;
    return {
      view,
      versions: new Versions(this.#context, watch, namespace),
      present: presenterOf(request.form, resource, view, () => platform.clock.now()),
      selectors: {
        namespace,
        namespaces: namespace ? [namespace] : undefined,
        labelSelector,
        fieldSelector: formatFieldSelector(openFieldTerms(view.settings, request)),
      },
      check() {
        const isSame = !isRetired(watch.state) && equal(watch.record.settings, settings);
        if (!signal.aborted && isSame && coversInFull(view, request)) return;
        throw new Refusal("expired", `watch "${name}" has changed. Start again.`);
      },
    };
  }

  /** All pages of a list show one position, so that a watch can go on from its version. */
  async #startOf({ view, versions }: Source, request: ListRequest): Promise<Start> {
    const { resourceVersion = "0", limit, resourceVersionMatch = limit ? "Exact" : "NotOlderThan" } = request;
    if (view.at) return { seq: view.at.seq, resourceVersion: "", pinned: true };
    if (resourceVersion !== "0") versions.requireReached(resourceVersion);
    if (resourceVersion !== "0" && resourceVersionMatch === "Exact") {
      return { seq: await versions.positionOf(resourceVersion), resourceVersion, pinned: true };
    }
    const { head } = this.#context.log;
    return { seq: head, resourceVersion: versions.at(head), pinned: true };
  }
}

/** Reads a page whenever the client has taken the last. A failure breaks the stream, with the JSON left open. */
function streamRest(opening: string, from: string, read: (token: string) => Promise<ObjectsAnswer>): ReadableStream {
  let next = from;
  return new ReadableStream({
    start: (controller) => controller.enqueue(encoder.encode(opening)),
    async pull(controller) {
      const { items, metadata } = await read(next);
      const text = items.map((item) => `,${item}`).join("");
      controller.enqueue(encoder.encode(metadata.continue ? text : `${text}]}`));
      if (metadata.continue) next = metadata.continue;
      else controller.close();
    },
  });
}
