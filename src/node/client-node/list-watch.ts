import type { ErrorCallback, Informer, KubernetesObject, ObjectCache, ObjectCallback } from "@kubernetes/client-node";
import { informerOver } from "../../informer/informer.ts";
import type { Lifetime } from "../../informer/options.ts";
import type { Informer as Inner } from "../../informer/types.ts";
import { KubeError } from "../../kube/errors.ts";
import type { Source } from "../../kube/source.ts";
import { CallbackError } from "./list-function.ts";
import { withAliases } from "./renamed-fields.ts";
import type { Known } from "./source.ts";

const TYPES = { add: "added", update: "updated", delete: "deleted", error: "error", connect: "connect" } as const;
type Verb = keyof typeof TYPES;
type ObjectVerb = "add" | "update" | "delete" | "change";

const METHODS = ["on", "off", "start", "stop", "get", "list", "latestResourceVersion"] as const;

/** An informer over one source, behind client-node's interface. */
export class Cache<T extends KubernetesObject> implements Informer<T>, ObjectCache<T> {
  readonly #informer: Inner<T>;
  readonly #added: { verb: Verb; callback: ErrorCallback; remove(): void }[] = [];

  constructor(sourceOf: (known: Known) => Source, lifetime: Lifetime = {}) {
    const source = withAliases(sourceOf(() => this.#known()));
    this.#informer = informerOver<T>({ ...lifetime, resource: "objects" }, () => source);
    // A method may be passed on as a listener, and a subclass may have replaced it.
    Object.assign(this, Object.fromEntries(METHODS.map((name) => [name, this[name].bind(this)])));
  }

  on(verb: ObjectVerb, callback: ObjectCallback<T>): void;
  on(verb: "error" | "connect", callback: ErrorCallback): void;
  on(name: string, callback: ErrorCallback): void {
    for (const verb of verbsOf(name)) this.#added.push({ verb, callback, remove: this.#subscribe(verb, callback) });
  }

  off(verb: ObjectVerb, callback: ObjectCallback<T>): void;
  off(verb: "error" | "connect", callback: ErrorCallback): void;
  off(name: string, callback: ErrorCallback): void {
    for (const verb of verbsOf(name)) {
      const index = this.#added.findIndex((entry) => entry.verb === verb && entry.callback === callback);
      if (index >= 0) this.#added.splice(index, 1)[0]?.remove();
    }
  }

  start(): Promise<void> {
    // Only a stop makes it reject, and callers of client-node's are not ready for a rejection.
    return this.#informer.start().catch(() => {});
  }

  stop(): Promise<void> {
    return this.#informer.stop();
  }

  get(name: string, namespace?: string): T | undefined {
    return this.#informer.status.synced ? this.#informer.get(name, namespace) : undefined;
  }

  list(namespace?: string): readonly T[] {
    return this.#informer.status.synced ? this.#informer.list(namespace) : [];
  }

  /** Empty before the first list. */
  latestResourceVersion(): string {
    return this.#known().checkpoint?.latest ?? "";
  }

  #known(): ReturnType<Known> {
    if (!this.#informer.status.synced) return { objects: [] };
    const { objects, checkpoints } = this.#informer.snapshot();
    return { objects, checkpoint: checkpoints[0]?.[1] };
  }

  #subscribe(verb: Verb, callback: ErrorCallback): () => void {
    if (verb === "connect") return this.#informer.on(verb, () => callback(undefined));
    if (verb === "error") return this.#informer.on(verb, (error) => callback(asClientNodeError(error)));
    return this.#informer.on(TYPES[verb], ({ object }) => callback(object));
  }
}

function verbsOf(name: string): Verb[] {
  if (name === "change") return ["add", "update", "delete"];
  if (Object.hasOwn(TYPES, name)) return [name as Verb];
  throw new Error(`Unknown verb: ${name}. The verbs are change, ${Object.keys(TYPES).join(", ")}.`);
}

/** Error handlers written for client-node expect the list function's own error, or a `statusCode`. */
export function asClientNodeError(error: Error): unknown {
  if (error instanceof CallbackError) return error.cause;
  return error instanceof KubeError && error.code ? Object.assign(error, { statusCode: error.code }) : error;
}
