/** Answers get and list from the cache. */
import { parseExact } from "../../../src/kube/json.ts";
import { formatFieldSelector } from "../../../src/kube/selectors.ts";
import { apiVersionOf, type KubeObject } from "../../../src/kube/types.ts";
import type { Cluster } from "../../cluster/cluster.ts";
import { type ObjectsAnswer, queryObjects } from "../../cluster/queries.ts";
import type { Watch } from "../../cluster/watch.ts";
import { Problem } from "../../problem.ts";
import { contactHeader, jsonText } from "../responses.ts";
import { chooseWatch, coversInFull, openFieldTerms, type Request, type Watched } from "./coverage.ts";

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

/** kubectl prints a `Warning`, so its user learns that the answer may be old. */
function freshness({ status: { phase, lastContactAt } }: Watch): Record<string, string> {
  const headers = contactHeader(lastContactAt);
  if (phase === "live") return headers;
  const warning = `this answer is from Watchpost's cache, which last heard from the cluster at ${lastContactAt ?? "an unknown time"}`;
  return { ...headers, warning: `299 - "${warning}"` };
}

export function getObject(watched: Watched, request: Request & { name: string }): Response {
  const watch = chooseWatch(watched, request);
  const body = watch.cache.objects.get(request);
  if (body !== undefined) return jsonText(present(body, request), freshness(watch));
  const detail = `${watched.resource.plural} ${JSON.stringify(request.name)} not found`;
  throw new Problem(404, detail, { headers: freshness(watch) });
}

export async function listObjects(cluster: Cluster, watched: Watched, request: ListRequest): Promise<Response> {
  const watch = chooseWatch(watched, request);
  const { name, settings } = watch.record;
  const query = {
    ...request,
    fieldSelector: formatFieldSelector(openFieldTerms(settings, request)),
    limit: request.limit || STREAMED_PAGE,
  };
  const read = async (token: string | undefined): Promise<ObjectsAnswer> => {
    const page = await queryObjects(cluster, name, { ...query, continue: token });
    if (cluster.signal.aborted || watch.record.settings !== settings || !coversInFull(watch, request)) {
      throw new Problem(410, `watch "${name}" changed during the list. Start again.`);
    }
    return { ...page, items: page.items.map((item) => present(item, request)) };
  };

  // The first page comes before the headers, so that most failures get a status code.
  const first = await read(request.continue);
  const { resourceVersion, continue: next } = first.metadata;
  const { apiVersion, kind } = request.metadataOnly
    ? PARTIAL
    : { apiVersion: apiVersionOf(watched.resource), kind: watched.resource.kind };
  const metadata = { resourceVersion, continue: request.limit ? next : undefined };
  const head = JSON.stringify({ kind: `${kind}List`, apiVersion, metadata });
  const opening = `${head.slice(0, -1)},"items":[${first.items.join()}`;
  if (request.limit || !next) return jsonText(`${opening}]}`, freshness(watch));
  // Without "identity", the runtime would gather the whole body to compress it.
  const headers = { ...freshness(watch), "content-type": "application/json", "content-encoding": "identity" };
  return new Response(streamRest(opening, next, read), { headers });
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
