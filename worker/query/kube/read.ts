import { parseExact } from "../../../src/kube/json.ts";
import { formatFieldSelector } from "../../../src/kube/selectors.ts";
import { apiVersionOf, type KubeObject, type Resource } from "../../../src/kube/types.ts";
import { Refusal } from "../../base/refusal.ts";
import type { Freshness, QueryContext } from "../context.ts";
import type { ObjectReader, ObjectsAnswer } from "../objects.ts";
import { chooseWatch, coversInFull, openFieldTerms, type Request, watchesOf } from "./coverage.ts";

export interface ListRequest extends Request {
  /** 0 for all. */
  limit: number;
  continue?: string | undefined;
}

const PARTIAL = { apiVersion: "meta.k8s.io/v1", kind: "PartialObjectMetadata" };
const STREAMED_PAGE = 500;
const encoder = new TextEncoder();

function present(body: string, { metadataOnly }: Request): string {
  return metadataOnly ? JSON.stringify({ ...PARTIAL, metadata: (parseExact(body) as KubeObject).metadata }) : body;
}

/** Answers get and list from the cache, as the API server would. */
export class KubeReader {
  readonly #context: QueryContext;
  readonly #objects: ObjectReader;

  constructor(context: QueryContext, objects: ObjectReader) {
    this.#context = context;
    this.#objects = objects;
  }

  get resources(): Resource[] {
    const resources = this.#context.watches.all().flatMap(({ record }) => record.resource ?? []);
    return [
      ...new Map(resources.map((resource) => [`${apiVersionOf(resource)}/${resource.plural}`, resource])).values(),
    ];
  }

  /** With no `body`, the object does not exist. */
  get(request: Request & { name: string }): { body: string | undefined; status: Freshness } {
    const { objects, status } = chooseWatch(watchesOf(this.#context.watches.all(), request), request);
    const body = objects.get(request);
    return { body: body && present(body, request), status };
  }

  async list(request: ListRequest): Promise<{ body: string | ReadableStream; status: Freshness }> {
    const watched = watchesOf(this.#context.watches.all(), request);
    const watch = chooseWatch(watched, request);
    const { name, settings } = watch.record;
    const fieldSelector = formatFieldSelector(openFieldTerms(settings, request));
    const query = { ...request, fieldSelector, limit: request.limit || STREAMED_PAGE };
    const read = async (token: string | undefined): Promise<ObjectsAnswer> => {
      const page = await this.#objects.page(name, { ...query, continue: token });
      if (this.#context.signal.aborted || watch.record.settings !== settings || !coversInFull(watch, request)) {
        throw new Refusal("expired", `watch "${name}" changed during the list. Start again.`);
      }
      return { ...page, items: page.items.map((item) => present(item, request)) };
    };

    // The first page comes before the headers, so that most failures get a status code.
    const { items, metadata, status } = await read(request.continue);
    const { resourceVersion, continue: next } = metadata;
    const { apiVersion, kind } = request.metadataOnly ? PARTIAL : { ...request, kind: watched.resource.kind };
    const head = {
      kind: `${kind}List`,
      apiVersion,
      metadata: { resourceVersion, continue: request.limit ? next : undefined },
    };
    const opening = `${JSON.stringify(head).slice(0, -1)},"items":[${items.join()}`;
    return { body: request.limit || !next ? `${opening}]}` : streamRest(opening, next, read), status };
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
