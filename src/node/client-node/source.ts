import type { Lifetime } from "../../informer/options.ts";
import type { Checkpoint } from "../../informer/reflector/store.ts";
import { createApiSource } from "../../kube/api-source.ts";
import { createClient } from "../../kube/client.ts";
import { systemClock } from "../../kube/clock.ts";
import type { Connection } from "../../kube/connection.ts";
import { discover } from "../../kube/discovery.ts";
import { cannot } from "../../kube/errors.ts";
import { equal } from "../../kube/json.ts";
import { compileSelectors, type Selectors } from "../../kube/selectors.ts";
import type { ListOutcome, Sink, Source } from "../../kube/source.ts";
import { apiVersionOf, type KubeObject, keyOf, uidOf, versionOf } from "../../kube/types.ts";
import { compareVersions } from "../../kube/versions.ts";
import { callList, type ListFunction, type UserList } from "./list-function.ts";
import { parsePath } from "./path.ts";
import { isModel, toPlainJson } from "./plain-json.ts";

export interface ListWatchOptions extends Selectors, Omit<Lifetime, "signal"> {
  connection: Connection;
  path: string;
  list: ListFunction;
}

/** What the informer holds. Nothing, until the first list is complete. */
export type Known = () => { objects: KubeObject[]; checkpoint?: Checkpoint | undefined };

/**
 * Lists by the user's function, and watches the path. The two may select different objects, so the function only
 * decides which objects enter the cache, and the server decides which leave it.
 */
export function listWatchSource(options: ListWatchOptions, known: Known): Source {
  const { connection, path, list, clock = systemClock, random = Math.random } = options;
  const target = parsePath(path, options);
  const { namespace, name, labelSelector, fieldSelector } = target;
  const resource = { ...target.resource };
  const client = createClient(connection, clock);
  const resolver = { resolve: async () => resource, forget() {} };
  const api = createApiSource({ ...target, client, resolver, random });
  const hasLabels = compileSelectors({ labelSelector });
  /** The version of the first list, if that had more pages than were returned. */
  let cutShortAt: string | undefined;

  async function learnKind({ kind, items }: UserList, signal: AbortSignal): Promise<void> {
    const { plural, version, group } = resource;
    resource.kind ||= items[0]?.kind ?? kind ?? (await discover(client, `${plural}.${version}.${group}`, signal)).kind;
  }

  /** Whether a listed object is one that the watch would keep up to date. */
  const isWatched = (item: KubeObject): boolean =>
    (!namespace || item.metadata?.namespace === namespace) &&
    (!name || item.metadata?.name === name) &&
    hasLabels(item);

  /** Lists the objects with these keys from the server, as they were at a version. It deletes each key that it finds. */
  function recheck(keys: Set<string>, at: string, sink: Sink, signal: AbortSignal): Promise<ListOutcome | undefined> {
    const object: Sink["object"] = (type, item, bytes) => {
      if (keys.delete(keyOf(item))) sink.object(type, item, bytes);
    };
    return api.list(at, { ...sink, object }, signal);
  }

  async function userList(sink: Sink, signal: AbortSignal): Promise<ListOutcome> {
    const action = api.describe("list");
    const answer = await callList(list, action, clock, signal);
    const { items, resourceVersion, cutShort } = answer;
    const { objects, checkpoint } = known();
    if (!checkpoint || checkpoint.rewound) {
      cutShortAt = cutShort ? resourceVersion : undefined;
    } else if (compareVersions(resourceVersion, checkpoint.latest) < 0) {
      const why = "the list function gave an older version than the watch has seen. Have it list anew on each call.";
      throw cannot("BadResponse", action, why);
    }
    await learnKind(answer, signal);

    const identity = { apiVersion: apiVersionOf(resource), kind: resource.kind };
    const cached = new Map(objects.map((object) => [keyOf(object), object]));
    /** What the function does not settle: the keys that it lacks, and those of `doubtful`. */
    const unsettled = new Set(cached.keys());
    /** Its items that may lack a field which client-node's classes drop, or that the field selector may leave out. */
    const doubtful = new Map<string, KubeObject>();
    for (const item of items) {
      if (typeof item?.metadata?.name !== "string") {
        sink.invalid(cannot("InvalidObject", action, "the list function gave an item with no metadata.name."));
        continue;
      }
      if (!isWatched(item)) continue;
      const key = keyOf(item);
      const old = cached.get(key);
      if (!old && checkpoint) {
        // It has only moved up to the first page.
        if (!checkpoint.rewound && compareVersions(versionOf(item), cutShortAt) <= 0) continue;
        // Fields have defaults that only the server knows.
        if (fieldSelector && !(await api.has(key, signal))) continue;
      }
      const isSame = uidOf(old) === uidOf(item) && versionOf(old) === versionOf(item);
      const plain = (original?: KubeObject): KubeObject => ({
        ...(toPlainJson(item, original) as object),
        ...identity,
      });
      // A restored server gives out old versions again. What was listed before is no better known, and is compared as it is.
      const isKnown = isSame && (!checkpoint?.rewound || equal(plain(), old));
      if (!isKnown && (checkpoint || fieldSelector || isModel(item))) {
        doubtful.set(key, plain(isSame ? old : undefined));
        unsettled.add(key);
      } else {
        sink.object("ADDED", plain(old), 0);
        unsettled.delete(key);
      }
    }
    await sink.pause();
    if (unsettled.size === 0) return { resourceVersion };
    const rechecked = resourceVersion && (await recheck(unsettled, resourceVersion, sink, signal));
    if (rechecked && fieldSelector) return { resourceVersion };
    for (const [key, object] of doubtful) if (unsettled.has(key)) sink.object("ADDED", object, 0);
    return { resourceVersion, partial: !rechecked };
  }

  return {
    ...api,
    // The user's function cannot list at a version, which the periodic check of the cache needs.
    list: (at, sink, signal) =>
      at ? recheck(new Set(known().objects.map(keyOf)), at, sink, signal) : userList(sink, signal),
  };
}
