import type { KubeClient, KubeRequest } from "./client.ts";
import { createDecoder, type Decoder } from "./decoder.ts";
import { collectionPath, type Resolver } from "./discovery.ts";
import { hasReason, KubeError, notKubernetes, type Reason } from "./errors.ts";
import { LineSplitter, type OnValue } from "./framing.ts";
import { splitList } from "./list-splitter.ts";
import { nameSelector, nameTerms, type Selectors } from "./selection.ts";
import type { ListOutcome, Sink, Source } from "./source.ts";
import { apiVersionOf, type KubeObject, type Resource, splitKey } from "./types.ts";

export interface ApiSourceOptions extends Selectors {
  client: KubeClient;
  resolver: Resolver;
  /** Empty for all namespaces. */
  namespace: string;
  metadataOnly?: boolean | undefined;
  /** False for a source that lists only once, and would pay each time to learn that the server has none. */
  streamingLists?: boolean;
  parse?: (text: string) => unknown;
  random: () => number;
}

type Request = Partial<KubeRequest>;

const PAGE_SIZE = 500;
const NOT_OLDER = { resourceVersionMatch: "NotOlderThan" };
// Under 90 s, because some proxies cut a response that is silent for 100. With the grace, a dead connection shows
// within two minutes.
const LEAST_WATCH_SECONDS = 60;
const WATCH_SPREAD_SECONDS = 25;
const WATCH_GRACE_SECONDS = 15;
// A server that ignores `sendInitialEvents` sends the objects and then falls silent.
const STREAMING_LIST_SILENCE_MS = 4000;
// A resource that could not be watched may be after an upgrade.
const POLLS_PER_DISCOVERY = 20;
// These say nothing about streaming lists: a paged one would fail too.
const GENERAL: Reason[] = [
  "TooManyRequests",
  "Unauthorized",
  "NotFound",
  "TlsError",
  "StorageFull",
  "NoAgent",
  "ClusterChanged",
];

function metadataAs(suffix: "" | "List"): string {
  return `application/json;as=PartialObjectMetadata${suffix};g=meta.k8s.io;v=v1,application/json`;
}

/** Lists and watches one collection over the Kubernetes API. */
export function createApiSource(options: ApiSourceOptions): Source {
  const { client, resolver, namespace, labelSelector, fieldSelector, metadataOnly, random, parse } = options;
  const selectors = { labelSelector, fieldSelector };
  let resource: Resource;
  let { streamingLists = true } = options;
  /** The streaming list failed in a way that may pass, so only the next list goes without. */
  let passing = false;
  let polls = 0;
  let timeoutSeconds = Infinity;
  let expiredLists = 0;

  const describe = (verb: string): string => `${verb} ${resource.plural}${namespace && ` in "${namespace}"`}`;

  function decoder(verb: string, sink: Sink): Decoder {
    const { kind } = resource;
    return createDecoder(describe(verb), sink, parse, kind ? { apiVersion: apiVersionOf(resource), kind } : undefined);
  }

  async function stream(verb: string, request: Request, push: (bytes: Uint8Array) => void, sink?: Sink): Promise<void> {
    const onChunk = (bytes: Uint8Array): Promise<void> | undefined => {
      push(bytes);
      return sink?.pause();
    };
    try {
      await client.stream(
        { action: describe(verb), path: collectionPath(resource, namespace), ...request },
        onChunk,
        sink?.opened,
      );
    } catch (error) {
      if (hasReason(error, "NotFound")) resolver.forget();
      throw error;
    }
  }

  async function page(request: Request, onItem: OnValue, sink?: Sink): Promise<[version?: string, next?: string]> {
    const splitter = splitList(onItem);
    try {
      await stream("list", request, splitter.push, sink);
      const { resourceVersion, continue: next } = (splitter.end().metadata ?? {}) as Record<string, string>;
      // A watch from "0" may start anywhere, so that is no version either.
      return [(resourceVersion !== "0" && resourceVersion) || undefined, next];
    } catch (error) {
      throw error instanceof SyntaxError ? notKubernetes(describe("list")) : error;
    }
  }

  /** The version of a list of one item. Other selectors would make the server scan. A Role may depend on the name. */
  async function probe(signal: AbortSignal, at?: Request["query"]): Promise<string | undefined> {
    const query = { limit: 1, fieldSelector: nameTerms(fieldSelector), ...at };
    return (await page({ query, accept: metadataAs("List"), signal }, () => {}))[0];
  }

  async function events(verb: string, request: Request, sink: Sink): Promise<void> {
    timeoutSeconds = LEAST_WATCH_SECONDS + Math.floor(random() * WATCH_SPREAD_SECONDS);
    const { line, lastLine } = decoder(verb, sink);
    const lines = new LineSplitter(line);
    const watchRequest = {
      accept: metadataOnly ? metadataAs("") : undefined,
      silenceMs: (timeoutSeconds + WATCH_GRACE_SECONDS) * 1000,
      ...request,
      query: { watch: true, allowWatchBookmarks: true, timeoutSeconds, ...selectors, ...request.query },
    };
    await stream(verb, watchRequest, (bytes) => lines.push(bytes), sink);
    lastLine(lines.rest());
  }

  async function pagedList(at: string | undefined, sink: Sink, signal: AbortSignal): Promise<ListOutcome> {
    const { item } = decoder("list", sink);
    // When pages keep expiring before the last is read, one long response is the only way through.
    const limit = expiredLists < 2 && PAGE_SIZE;
    const accept = metadataOnly ? metadataAs("List") : undefined;
    const read = (query: Request["query"]): ReturnType<typeof page> =>
      page({ query: { ...selectors, limit, ...query }, accept, signal }, item, sink);

    let [resourceVersion, next] = await read({ resourceVersion: at, resourceVersionMatch: at && "Exact" });
    while (next) {
      const token = next;
      [, next] = await read({ continue: token });
      if (next === token) throw notKubernetes(describe("list"));
    }
    expiredLists = 0;
    streamingLists ||= passing;
    return { resourceVersion };
  }

  async function streamingList(sink: Sink, signal: AbortSignal): Promise<ListOutcome | undefined> {
    let outcome: ListOutcome | undefined;
    let opened = false;
    passing = false;
    const stop = (): never => {
      throw notKubernetes(describe("list"));
    };
    // Anything but ADDED before the closing bookmark shows an ordinary watch, whose list never ends.
    const listSink: Sink = {
      ...sink,
      opened: () => {
        opened = true;
      },
      object: (type, object, bytes) => (type === "ADDED" ? sink.object(type, object, bytes) : stop()),
      bookmark(resourceVersion, { metadata }: KubeObject) {
        if (metadata?.annotations?.["k8s.io/initial-events-end"] === "true") outcome = { resourceVersion };
        stop();
      },
    };
    const query = { sendInitialEvents: true, ...NOT_OLDER };
    await events("list", { query, silenceMs: STREAMING_LIST_SILENCE_MS, signal }, listSink).catch((error: unknown) => {
      if (hasReason(error, ...GENERAL) || !(error instanceof KubeError) || (error.reason === "Unreachable" && !opened))
        throw error;
      passing = error.code ? ![400, 410, 422, 500].includes(error.code) : error.reason === "Unreachable";
    });
    streamingLists = !!outcome;
    return outcome;
  }

  return {
    describe,
    async connect(signal) {
      resource = await resolver.resolve(signal);
      if (namespace && !resource.namespaced) {
        throw new KubeError("Invalid", `${resource.plural} are cluster-scoped. Leave namespaces out.`);
      }
      if (!resource.watchable && ++polls % POLLS_PER_DISCOVERY === 0) resolver.forget();
      return resource.watchable;
    },
    currentVersion: probe,
    timeoutMs: () => timeoutSeconds * 1000,
    lacks: (resourceVersion, signal) =>
      probe(signal, { resourceVersion, ...NOT_OLDER }).then(
        () => false,
        (error: unknown) => {
          if (hasReason(error, "ServerError") && error.code === 504) return true;
          if (hasReason(error, "Invalid", "Expired")) return false;
          throw error;
        },
      ),
    async has(key, signal) {
      const { namespace, name } = splitKey(key);
      const terms = [fieldSelector, nameSelector(name)].filter(Boolean).join();
      let found = 0;
      await page(
        { path: collectionPath(resource, namespace), query: { labelSelector, fieldSelector: terms }, signal },
        () => found++,
      );
      return found > 0;
    },
    async list(at, sink, signal) {
      try {
        return await (!at && streamingLists && resource.watchable
          ? streamingList(sink, signal)
          : pagedList(at, sink, signal));
      } catch (error) {
        if (at && hasReason(error, "Expired", "Invalid", "ServerError")) return undefined;
        if (hasReason(error, "Expired")) expiredLists++;
        throw error;
      }
    },
    watch: (resourceVersion, sink, signal) => events("watch", { query: { resourceVersion }, signal }, sink),
  };
}
