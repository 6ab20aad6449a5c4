import { systemClock } from "../kube/clock.ts";
import type { Connection } from "../kube/connection.ts";
import { applyMergePatch } from "../kube/json.ts";
import { refuseUnknown } from "../kube/known-options.ts";
import { joinKey, type KubeObject, keyOf, qualifiedName, splitKey } from "../kube/types.ts";
import { checkFault, checkMatch, type Fault, matchesRequest, type RequestMatch } from "./faults.ts";
import { FrontEnd } from "./front-end.ts";
import { type Behavior, checkBehavior, DEFAULT_BEHAVIOR, type SimulatorOptions } from "./options.ts";
import { copy, Registry } from "./registry.ts";
import type { SimulatedRequest } from "./request.ts";
import { BUILT_IN_RESOURCES, type ResourceDefinition, withDefaults } from "./resources.ts";
import { StatusError } from "./status.ts";
import { type Snapshot, Store } from "./store.ts";
import type { SimulatedObject, Table } from "./table.ts";
import type { OpenWatch, Watch } from "./watch.ts";

/**
 * A Kubernetes API server in memory, behind a `fetch` function. Given a clock and a random source, it is deterministic.
 * Resources are named `plural` or `plural.group`, and objects `namespace/name`; the namespace defaults to `default`.
 *
 * @example
 * const server = new SimulatedApiServer({ clock: new FakeClock() });
 * server.create({ kind: "Pod", metadata: { name: "web-0" } });
 * server.fail("list", { type: "status", status: 429, retryAfter: 5 });
 * // Give server.connection to the code under test.
 */
export class SimulatedApiServer {
  /** It keeps the token that the server began with, so `setToken` locks it out. */
  readonly connection: Connection;
  readonly #store: Store;
  readonly #registry: Registry;
  readonly #front: FrontEnd;
  readonly #behavior: Behavior = { ...DEFAULT_BEHAVIOR };

  constructor(options: SimulatorOptions = {}) {
    const { clock = systemClock, random = Math.random, token, resourceVersion = "100", ...behavior } = options;
    const store = new Store(BigInt(resourceVersion), (table, revision) => {
      for (const watch of this.#front.watches) if (watch.table === table) watch.notify(revision);
    });
    this.#store = store;
    this.#registry = new Registry(store, clock, random);
    this.#front = new FrontEnd({ store, registry: this.#registry, clock, random, behavior: this.#behavior });
    this.connection = { server: "https://kubernetes.invalid", token, fetch: this.fetch };
    this.setToken(token);
    this.configure(behavior);
    for (const resource of BUILT_IN_RESOURCES) store.add(resource);
    for (const name of ["default", "kube-system"]) {
      this.#registry.create(store.named("namespaces"), { metadata: { name } }, "all");
    }
  }

  /** Answers for any host, and opens no socket. */
  readonly fetch = (url: string | URL, init: RequestInit = {}): Promise<Response> => this.#front.fetch(`${url}`, init);

  /** `fetch` for a `Request`, to put the server behind an HTTP listener or a service binding. */
  readonly handle = (request: Request): Promise<Response> => {
    const { url, method, headers, body, signal } = request;
    return this.fetch(url, { method, headers, body, signal });
  };

  /** The version of the latest write to any resource. */
  get resourceVersion(): string {
    return `${this.#store.version}`;
  }

  /** Every request so far, oldest first. Set `length = 0` to forget them. */
  get requests(): SimulatedRequest[] {
    return this.#front.requests;
  }

  get openWatches(): OpenWatch[] {
    return this.#watches();
  }

  configure(behavior: Partial<Behavior>): void {
    checkBehavior(behavior);
    for (const [name, value] of Object.entries(behavior)) {
      Object.assign(this.#behavior, { [name]: value ?? DEFAULT_BEHAVIOR[name as keyof Behavior] });
    }
  }

  /** Sets the token that new requests must carry. As on a real server, open watches go on. */
  setToken(token: string | undefined): void {
    this.#front.token = token;
  }

  /** Adds a resource, as a CustomResourceDefinition does. */
  install(definition: ResourceDefinition): void {
    refuseUnknown("install", definition, Object.keys(withDefaults({ kind: "" })));
    const resource = withDefaults(definition);
    const name = qualifiedName(resource);
    if (this.#store.tables.some((table) => qualifiedName(table.resource) === name)) {
      throw new StatusError(409, `${name} is already installed: uninstall it first`, { reason: "AlreadyExists" });
    }
    this.#store.version++;
    this.#store.add(resource);
  }

  /** Deletes a resource's objects, ends its watches and stops serving it. */
  uninstall(resource: string): void {
    const store = this.#store;
    const table = store.named(resource);
    for (const { object } of table.scan(store.version)) store.commit(table, object, true);
    for (const watch of this.#watches()) if (watch.table === table) watch.end();
    store.tables = store.tables.filter((other) => other !== table);
  }

  /** Stores a new object, status included. `kind` picks the resource; `apiVersion` may be left out. */
  create<T extends KubeObject>(object: T): T & SimulatedObject {
    return copy(this.#registry.create(this.#store.holding(object), object, "all")) as T & SimulatedObject;
  }

  /** Replaces an object, status included, whatever `resourceVersion` it carries. */
  update<T extends KubeObject>(object: T): T & SimulatedObject {
    return copy(this.#registry.update(this.#store.holding(object), object, "all")) as T & SimulatedObject;
  }

  /** Creates the object, or replaces it if it exists. */
  apply<T extends KubeObject>(object: T): T & SimulatedObject {
    const { table, key } = this.#locate(object);
    return table.get(key) ? this.update(object) : this.create(object);
  }

  /** Applies a JSON merge patch, to status too. */
  patch(resource: string, key: string, patch: object): SimulatedObject {
    const found = this.#locate(resource, key);
    return this.update(applyMergePatch(this.#registry.read(found.table, found.key), patch) as SimulatedObject);
  }

  /** Deletes an object. One that has finalizers gets a `deletionTimestamp`, and goes with the last of them. */
  delete(object: KubeObject): SimulatedObject;
  delete(resource: string, key: string): SimulatedObject;
  delete(target: KubeObject | string, key?: string): SimulatedObject {
    const found = this.#locate(target, key);
    return copy(this.#registry.delete(found.table, found.key));
  }

  /** Deletes objects at one shared version, finalizers or not, as etcd does when their lease runs out. */
  deleteTogether(objects: readonly KubeObject[]): void {
    const doomed = new Map<SimulatedObject, Table>();
    for (const { table, key } of objects.map((object) => this.#locate(object))) {
      doomed.set(this.#registry.read(table, key), table);
    }
    const version = this.#store.version + 1n;
    for (const [object, table] of doomed) this.#store.commit(table, object, true, version);
  }

  get(resource: string, key: string): SimulatedObject | undefined {
    const found = this.#locate(resource, key);
    const object = found.table.get(found.key);
    return object && copy(object);
  }

  list(resource: string, namespace?: string): SimulatedObject[] {
    const revisions = this.#store.named(resource).scan(this.#store.version, { namespace });
    return revisions.map(({ object }) => copy(object));
  }

  /** Forgets history. Every continue token, and any version before the current one, gets 410 from now on. */
  compact(): void {
    this.#store.compact();
  }

  snapshot(): Snapshot {
    return this.#store.snapshot();
  }

  /** Restores etcd from a backup: connections break, and objects and the version go back. */
  restore(snapshot: Snapshot): void {
    this.#front.resetConnections();
    this.#store.restore(snapshot);
  }

  /** Scripts a fault for the next matching request, or the next `times`. Returns a function that withdraws it. */
  fail(match: RequestMatch, fault: Fault, options: { times?: number } = {}): () => void {
    checkMatch(match);
    checkFault(fault);
    refuseUnknown("fail", options, ["times"]);
    const rule = { match, fault, left: options.times ?? 1 };
    if (rule.left > 0) this.#front.faults.add(rule);
    return () => void this.#front.faults.delete(rule);
  }

  clearFaults(): void {
    this.#front.faults.clear();
  }

  /** Breaks every connection and refuses new ones. Direct calls still work. */
  down(): void {
    this.#front.listening = false;
    this.#front.resetConnections();
  }

  up(): void {
    this.#front.listening = true;
  }

  /** Sends a bookmark on the open watches that allow them. */
  bookmark(match?: RequestMatch): void {
    for (const watch of this.#watches(match)) watch.bookmark();
  }

  /** Sends a line of any text on open watches. */
  inject(rawLine: string, match?: RequestMatch): void {
    for (const watch of this.#watches(match)) watch.inject(rawLine);
  }

  /** Resets open watches. Events that the client has not read are lost. */
  dropWatches(match?: RequestMatch): void {
    for (const watch of this.#watches(match)) watch.wire.destroy();
  }

  /** Ends open watches cleanly, as their timeout would. */
  endWatches(match?: RequestMatch): void {
    for (const watch of this.#watches(match)) watch.end();
  }

  /** Leaves open watches connected, but with no more events, bookmarks or timeout. */
  silenceWatches(match?: RequestMatch): void {
    for (const watch of this.#watches(match)) watch.silence();
  }

  /** Holds back what open watches send, until the returned function is called. */
  pauseWatches(match?: RequestMatch): () => void {
    const watches = this.#watches(match);
    for (const watch of watches) watch.wire.setPaused(true);
    return () => {
      for (const watch of watches) watch.wire.setPaused(false);
    };
  }

  #watches(match: RequestMatch = {}): Watch[] {
    checkMatch(match);
    return [...this.#front.watches].filter(({ request }) => matchesRequest(match, request));
  }

  #locate(target: KubeObject | string, key = ""): { table: Table; key: string } {
    const table = typeof target === "string" ? this.#store.named(target) : this.#store.holding(target);
    const { namespace, name } = splitKey(typeof target === "string" ? key : keyOf(target));
    return { table, key: joinKey(table.resource.namespaced ? namespace || "default" : "", name) };
  }
}
