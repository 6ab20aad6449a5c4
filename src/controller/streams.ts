import { connectInformer } from "../informer/create-informer.ts";
import { CHANGE_TYPES, type InformerEvent } from "../informer/events.ts";
import { type InformerOptions, scopeOf } from "../informer/options.ts";
import { retry } from "../informer/reflector/backoff.ts";
import type { Informer } from "../informer/types.ts";
import { createResolver, type Resolver } from "../kube/discovery.ts";
import { equal } from "../kube/json.ts";
import { compileSelectors } from "../kube/selectors.ts";
import { apiVersionOf, type KubeObject, ownersOf, type Resource, splitKey } from "../kube/types.ts";
import { createOverlay, createScratchOverlay, type Overlay } from "./overlay.ts";
import { createWriter, type Writer, type WriterOptions } from "./writer.ts";

/** No name of a user's index. */
export const OWNER_INDEX = "\0owner";
export const OWNER_INDEXES = { [OWNER_INDEX]: (child: KubeObject): string[] => ownersOf(child).map(({ uid }) => uid) };

type Settings<T> = Omit<InformerOptions<T>, "connection">;

/** One informer of a controller, and the writer whose answers are laid over it. */
export interface Stream<T extends KubeObject = KubeObject> {
  informer: Informer<T>;
  writer: Writer<T>;
  settings: Settings<T>;
  /** Which resource it follows, once it is shared. */
  id?: string;
  /** Unlike the writer's, it passes no answer on to other streams. */
  ownOverlay: Overlay<T>;
  /** `onSkipped` is as for an overlay. */
  listen(onEvent: (event: InformerEvent<T>) => unknown, onSkipped: (answer: T) => unknown): void;
}

/** How one object is reached. */
export interface Found {
  writer: Writer<KubeObject>;
  /** The object as it is now: from a cache if one can tell, and else from the server. */
  read(): Promise<KubeObject | undefined>;
}

/** A controller's streams. Those who select the same objects share one, by whatever names they know the resource. */
export interface Streams {
  readonly all: readonly Stream[];
  add<T extends KubeObject>(settings: Settings<T>): Stream<T>;
  /** The stream with these settings, which is made if there is none. */
  share(settings: Settings<KubeObject>, signal: AbortSignal): Promise<Stream>;
  /** The stream that has all of a resource's objects in a namespace, or in the cluster, if there is one. */
  covering(resource: Resource, namespace: string): Stream | undefined;
  find(resolver: Resolver, key: string, signal: AbortSignal): Promise<Found>;
  /** A writer for one call, whose reads go to the server. */
  uncached(resolver: Resolver, signal: AbortSignal): Promise<Writer<KubeObject>>;
  resolverOf(name: string): Resolver;
  /** It waits for a resource that is not installed yet. */
  resourceOf(name: string, signal: AbortSignal): Promise<Resource>;
}

export interface StreamsOptions extends WriterOptions, Pick<InformerOptions<never>, "connection" | "signal"> {
  onError(error: Error): void;
}

const isWhole = ({ settings }: Stream): boolean => !settings.metadataOnly && !settings.transform;

function selects({ settings }: Stream, object: KubeObject): boolean {
  const { namespaces, ...selectors } = scopeOf(settings);
  return (
    ["", object.metadata?.namespace ?? ""].some((n) => namespaces.includes(n)) && compileSelectors(selectors)(object)
  );
}

export function createStreams(options: StreamsOptions): Streams {
  const { connection, client, signal: outer, clock, random, onError } = options;
  const all: Stream[] = [];
  const resolvers = new Map<string, Resolver>();
  const idOf = (resource: Resource): string => `${apiVersionOf(resource)}/${resource.plural}`;

  function resolverOf(name: string): Resolver {
    const resolver = resolvers.get(name) ?? createResolver(client, name);
    resolvers.set(name, resolver);
    return resolver;
  }

  /** An answer also goes to each other stream that selects its object, so that every read shows it. */
  function spreading<T extends KubeObject>(overlay: Overlay<T>, id: () => string | undefined): Overlay<T> {
    const record: Overlay<T>["record"] = (object, deleted) => {
      overlay.record(object, deleted);
      for (const stream of all) {
        const isSibling = stream.ownOverlay !== overlay && stream.id === id() && isWhole(stream);
        if (isSibling && selects(stream, object)) stream.ownOverlay.record(object, deleted);
      }
    };
    return { ...overlay, record };
  }

  function add<T extends KubeObject>(settings: Settings<T>): Stream<T> {
    const resolver = resolverOf(settings.resource);
    const informer = connectInformer<T>({ ...settings, connection, signal: outer, clock, random }, resolver);
    const skipped: ((answer: T) => unknown)[] = [];
    const overlay = createOverlay(informer, (answer) => {
      for (const listener of skipped) (async () => listener(answer))().catch(onError);
    });
    informer.on("error", onError);
    const stream: Stream<T> = {
      informer,
      settings,
      ownOverlay: overlay,
      writer: createWriter(
        options,
        resolver,
        spreading(overlay, () => stream.id),
      ),
      listen(onEvent, onSkipped) {
        for (const type of CHANGE_TYPES) informer.on(type, onEvent);
        skipped.push(onSkipped);
      },
    };
    all.push(stream as unknown as Stream);
    return stream;
  }

  function resourceOf(name: string, signal: AbortSignal): Promise<Resource> {
    return retry(() => resolverOf(name).resolve(signal), { ...options, signal });
  }

  const streamsOf = (id: string): Stream[] => all.filter((stream) => stream.id === id);

  function covering(resource: Resource, namespace: string): Stream | undefined {
    return streamsOf(idOf(resource)).find((stream) => {
      const { namespaces, labelSelector, fieldSelector } = scopeOf(stream.settings);
      return isWhole(stream) && !labelSelector && !fieldSelector && ["", namespace].some((n) => namespaces.includes(n));
    });
  }

  async function uncached(resolver: Resolver, signal: AbortSignal): Promise<Writer<KubeObject>> {
    const id = idOf(await resolver.resolve(signal));
    return createWriter(
      options,
      resolver,
      spreading(createScratchOverlay(), () => id),
    );
  }

  return {
    all,
    uncached,
    add,
    covering,
    resolverOf,
    resourceOf,
    async share(given, signal) {
      const id = idOf(await resourceOf(given.resource, signal));
      for (const stream of all) if (stream.settings === given) stream.id = id;
      signal.throwIfAborted();
      const scope = (settings: Settings<KubeObject>): unknown[] => [
        { ...scopeOf(settings), resource: id },
        settings.transform,
      ];
      const stream = streamsOf(id).find(({ settings }) => equal(scope(settings), scope(given))) ?? add(given);
      stream.id = id;
      return stream;
    },
    async find(resolver, key, signal) {
      const resource = await resolver.resolve(signal);
      const stream =
        covering(resource, splitKey(key).namespace) ??
        streamsOf(idOf(resource)).find((each) => isWhole(each) && each.writer.overlay.get(key));
      if (stream) return { writer: stream.writer, read: async () => stream.writer.overlay.get(key) };
      const writer = await uncached(resolver, signal);
      return { writer, read: () => writer.read(key, undefined, signal) };
    },
  };
}
