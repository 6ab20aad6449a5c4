import type { ErrorCallback, Informer, KubernetesObject, ObjectCache } from "@kubernetes/client-node";
import { informerOver } from "../../informer/informer.ts";
import type { Lifetime } from "../../informer/options.ts";
import type { Informer as Inner } from "../../informer/types.ts";
import { systemClock } from "../../kube/clock.ts";
import type { Connection } from "../../kube/connection.ts";
import { KubeError } from "../../kube/errors.ts";
import type { Selectors } from "../../kube/selection.ts";
import type { Source } from "../../kube/source.ts";
import { CallbackError, type ListFunction } from "./list-function.ts";
import { parsePath } from "./path.ts";
import { withAliases } from "./renamed-fields.ts";
import { createUserSource, type UserSourceOptions } from "./source.ts";

export interface ListWatchOptions extends Selectors, Omit<Lifetime, "signal"> {
  connection: Connection;
  path: string;
  list: ListFunction;
  /** The list function goes round the connection, so its refusals reach the credentials' owner through this. */
  expectAnswer?(): (status: number) => void;
}

export interface Cache<T extends KubernetesObject> extends Informer<T>, ObjectCache<T> {
  /** Empty before the first list. */
  latestResourceVersion(): string;
}

const TYPES = { add: "added", update: "updated", delete: "deleted", error: "error", connect: "connect" } as const;
type Verb = keyof typeof TYPES;

/** An informer that lists by a function and watches a path, behind client-node's interface. */
export function listWatch<T extends KubernetesObject>(options: ListWatchOptions): Cache<T> {
  const { connection, path, list, clock = systemClock, random = Math.random } = options;
  const target = parsePath(path, options);
  const reportedList: ListFunction = async () => {
    const onAnswer = options.expectAnswer?.();
    try {
      return await list();
    } catch (error) {
      if ((error as { code?: unknown } | undefined)?.code === 401) onAnswer?.(401);
      throw error;
    }
  };
  return cacheOver({ clock, random }, (known) =>
    createUserSource({ connection, target, list: reportedList, clock, random, known }),
  );
}

export function cacheOver<T extends KubernetesObject>(
  lifetime: Lifetime,
  sourceOf: (known: UserSourceOptions["known"]) => Source,
): Cache<T> {
  const known: UserSourceOptions["known"] = () => {
    if (!informer.status.synced) return { objects: [] };
    const { objects, checkpoints } = informer.snapshot();
    return { objects, checkpoint: checkpoints[0]?.[1] };
  };
  const informer: Inner<T> = informerOver<T>({ ...lifetime, resource: "objects" }, () => withAliases(sourceOf(known)));
  const added: { verb: Verb; callback: ErrorCallback; remove(): void }[] = [];

  function subscribe(verb: Verb, callback: ErrorCallback): () => void {
    if (verb === "connect") return informer.on(verb, () => callback(undefined));
    if (verb === "error") return informer.on(verb, (error) => callback(asClientNodeError(error)));
    return informer.on(TYPES[verb], ({ object }) => callback(object));
  }

  return {
    on(name: string, callback: ErrorCallback) {
      for (const verb of verbsOf(name)) added.push({ verb, callback, remove: subscribe(verb, callback) });
    },
    off(name: string, callback: ErrorCallback) {
      for (const verb of verbsOf(name)) {
        const index = added.findIndex((entry) => entry.verb === verb && entry.callback === callback);
        if (index >= 0) added.splice(index, 1)[0]?.remove();
      }
    },
    // Only a stop makes it reject, and callers of client-node's are not ready for a rejection.
    start: () => informer.start().catch(() => {}),
    stop: informer.stop,
    get: (name, namespace) => (informer.status.synced ? informer.get(name, namespace) : undefined),
    list: (namespace) => (informer.status.synced ? informer.list(namespace) : []),
    latestResourceVersion: () => known().checkpoint?.latest ?? "",
  };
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
