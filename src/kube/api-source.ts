import { type KubeClient, type KubeRequest, notKubernetes } from "./client.ts";
import { Decoder, type DecoderOptions } from "./decoder.ts";
import { collectionPath, type Resolver } from "./discovery.ts";
import { hasReason, KubeError } from "./errors.ts";
import { LineSplitter, type OnValue } from "./framing.ts";
import { ListSplitter } from "./list-splitter.ts";
import { type FieldTerm, formatFieldSelector, parseFieldSelector, type Selectors } from "./selectors.ts";
import type { ListOutcome, Sink, Source } from "./source.ts";
import { apiVersionOf, type KubeObject, type Resource, splitKey } from "./types.ts";

export interface ApiSourceOptions extends Selectors {
  client: KubeClient;
  resolver: Pick<Resolver, "resolve" | "forget">;
  /** Empty for all namespaces. */
  namespace: string;
  metadataOnly?: boolean | undefined;
  parse?: (text: string) => unknown;
  random: () => number;
}

interface Page {
  resourceVersion: string | undefined;
  next: string | undefined;
}

const PAGE_SIZE = 500;
// Under 90 s, because some proxies cut a response that is silent for 100. With the grace, a dead connection shows
// within two minutes.
const WATCH_SECONDS = { least: 60, spread: 25, grace: 15 };
// A server that ignores `sendInitialEvents` sends the objects and then falls silent.
const STREAMING_LIST_SILENCE_MS = 4000;
const END_OF_LIST = Symbol("end of the streaming list");

function metadataAs(kind: string): string {
  return `application/json;as=${kind};g=meta.k8s.io;v=v1,application/json`;
}

/** Lists and watches one collection over the Kubernetes API. */
export class ApiSource implements Source {
  readonly #options: ApiSourceOptions;
  #resource: Resource | undefined;
  #streamingLists = true;
  #watchRefused = false;
  #expiredLists = 0;

  constructor(options: ApiSourceOptions) {
    this.#options = options;
  }

  get description(): string {
    const { namespace } = this.#options;
    return `${this.#resource?.plural ?? "the resource"}${namespace ? ` in ${JSON.stringify(namespace)}` : ""}`;
  }

  async connect(signal: AbortSignal): Promise<{ watchable: boolean }> {
    const resource = await this.#options.resolver.resolve(signal);
    if (this.#options.namespace && !resource.namespaced) {
      throw new KubeError("Invalid", `${resource.plural} are cluster-scoped. Leave the namespaces out.`);
    }
    this.#resource = resource;
    return { watchable: resource.watchable && !this.#watchRefused };
  }

  async currentVersion(signal: AbortSignal): Promise<string | undefined> {
    // Other selectors would make the server scan for a match. A Role may depend on this one.
    const byName = parseFieldSelector(this.#options.fieldSelector ?? "").filter((t) => t.field === "metadata.name");
    const query = { limit: 1, fieldSelector: formatFieldSelector(byName) };
    return (await this.#page({ query, accept: metadataAs("PartialObjectMetadataList"), signal }, () => {}))
      .resourceVersion;
  }

  async has(key: string, signal: AbortSignal): Promise<boolean> {
    const { namespace, name } = splitKey(key);
    const terms: FieldTerm[] = parseFieldSelector(this.#options.fieldSelector ?? "");
    terms.push({ field: "metadata.name", equals: true, value: name });
    const query = { labelSelector: this.#options.labelSelector, fieldSelector: formatFieldSelector(terms) };
    let found = false;
    await this.#page({ path: collectionPath(this.#resolved, namespace), query, signal }, () => {
      found = true;
    });
    return found;
  }

  async list(at: string | undefined, sink: Sink, signal: AbortSignal): Promise<ListOutcome> {
    const streaming = !at && this.#streamingLists && this.#resolved.watchable && !this.#watchRefused;
    try {
      return await (streaming ? this.#streamingList(sink, signal) : this.#pagedList(at, sink, signal));
    } catch (error) {
      if (at && hasReason(error, "Expired", "Invalid", "ServerError")) return { complete: false };
      if (hasReason(error, "Expired")) this.#expiredLists++;
      throw error;
    }
  }

  async watch(from: string | undefined, sink: Sink, signal: AbortSignal): Promise<void> {
    try {
      await this.#events({ query: { resourceVersion: from }, signal }, { action: `watch ${this.description}`, sink });
    } catch (error) {
      if (hasReason(error, "MethodNotAllowed")) this.#watchRefused = true;
      throw error;
    }
  }

  async #pagedList(at: string | undefined, sink: Sink, signal: AbortSignal): Promise<ListOutcome> {
    const { labelSelector, fieldSelector, metadataOnly } = this.#options;
    const decoder = this.#decoder({ action: `list ${this.description}`, sink });
    // When pages keep expiring before the last is read, one long response is the only way through.
    const common = { labelSelector, fieldSelector, limit: this.#expiredLists < 2 ? PAGE_SIZE : undefined };
    const accept = metadataOnly ? metadataAs("PartialObjectMetadataList") : "application/json";
    const read = (query: KubeRequest["query"]): Promise<Page> =>
      this.#page({ query: { ...common, ...query }, accept, signal }, (text) => decoder.item(text), sink);

    const first = await read(at ? { resourceVersion: at, resourceVersionMatch: "Exact" } : {});
    for (let { next } = first; next; ) {
      const page: Page = await read({ continue: next });
      if (page.next === next) throw notKubernetes(`list ${this.description}`);
      next = page.next;
    }
    this.#expiredLists = 0;
    return { complete: true, resourceVersion: first.resourceVersion, exhaustive: true };
  }

  async #streamingList(sink: Sink, signal: AbortSignal): Promise<ListOutcome> {
    let resourceVersion: string | undefined;
    let opened = false;
    const refuse = (): never => {
      throw notKubernetes(`list ${this.description}`);
    };
    const listSink: Sink = {
      opened() {
        opened = true;
        sink.opened();
      },
      // A change before the closing bookmark shows an ordinary watch, whose list never ends.
      object: (type, object, bytes) => (type === "ADDED" ? sink.object(type, object, bytes) : refuse()),
      bookmark() {},
      invalid: (error) => sink.invalid(error),
      pause: () => sink.pause(),
    };
    const onBookmark = ({ metadata }: KubeObject): void => {
      if (metadata?.annotations?.["k8s.io/initial-events-end"] !== "true") refuse();
      resourceVersion = metadata?.resourceVersion || undefined;
      throw END_OF_LIST;
    };
    const query = { sendInitialEvents: true, resourceVersionMatch: "NotOlderThan" };
    try {
      const decoding = { action: `list ${this.description}`, sink: listSink, onBookmark };
      await this.#events({ query, silenceMs: STREAMING_LIST_SILENCE_MS, signal }, decoding);
    } catch (error) {
      if (error === END_OF_LIST) return { complete: true, resourceVersion, exhaustive: true };
      // These say nothing about streaming lists: a paged one would fail too.
      if (hasReason(error, "TooManyRequests", "Unauthorized", "NotFound", "TlsError", "StorageFull")) throw error;
      if (signal.aborted || !(error instanceof KubeError) || (error.reason === "Unreachable" && !opened)) throw error;
    }
    this.#streamingLists = false;
    return { complete: false };
  }

  async #page(request: Partial<KubeRequest>, onItem: OnValue, sink?: Sink): Promise<Page> {
    const action = `list ${this.description}`;
    const splitter = new ListSplitter(onItem);
    try {
      await this.#stream({ action, ...request }, (bytes) => splitter.push(bytes), sink);
      const metadata = (splitter.end().metadata ?? {}) as Record<string, unknown>;
      const text = (value: unknown): string | undefined => (typeof value === "string" && value ? value : undefined);
      // A watch from "0" may start anywhere, so that is no version either.
      const version = metadata.resourceVersion === "0" ? undefined : text(metadata.resourceVersion);
      return { resourceVersion: version, next: text(metadata.continue) };
    } catch (error) {
      throw error instanceof SyntaxError ? notKubernetes(action) : error;
    }
  }

  async #events(request: Partial<KubeRequest>, decoding: Omit<DecoderOptions, "parse" | "identity">): Promise<void> {
    const { labelSelector, fieldSelector, metadataOnly, random } = this.#options;
    const timeoutSeconds = WATCH_SECONDS.least + Math.floor(random() * WATCH_SECONDS.spread);
    const decoder = this.#decoder(decoding);
    const lines = new LineSplitter((text) => decoder.line(text));
    const watchRequest = {
      action: decoding.action,
      accept: metadataOnly ? metadataAs("PartialObjectMetadata") : "application/json",
      silenceMs: (timeoutSeconds + WATCH_SECONDS.grace) * 1000,
      ...request,
      query: { watch: true, allowWatchBookmarks: true, timeoutSeconds, labelSelector, fieldSelector, ...request.query },
    };
    await this.#stream(watchRequest, (bytes) => lines.push(bytes), decoding.sink);
    decoder.lastLine(lines.rest());
  }

  async #stream(request: Omit<KubeRequest, "path">, push: (bytes: Uint8Array) => void, sink?: Sink): Promise<void> {
    const { client, resolver, namespace } = this.#options;
    const chunk = (bytes: Uint8Array): Promise<void> | undefined => {
      push(bytes);
      return sink?.pause();
    };
    try {
      const path = collectionPath(this.#resolved, namespace);
      await client.stream({ path, ...request }, { opened: () => sink?.opened(), chunk });
    } catch (error) {
      if (hasReason(error, "NotFound")) resolver.forget();
      throw error;
    }
  }

  #decoder(decoding: Omit<DecoderOptions, "parse" | "identity">): Decoder {
    const { kind } = this.#resolved;
    const identity = kind ? { apiVersion: apiVersionOf(this.#resolved), kind } : undefined;
    return new Decoder({ ...decoding, identity, parse: this.#options.parse ?? JSON.parse });
  }

  get #resolved(): Resource {
    if (!this.#resource) throw new Error("connect() must come first");
    return this.#resource;
  }
}
