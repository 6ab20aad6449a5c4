import { backoffMs } from "../informer/reflector/backoff.ts";
import type { KubeClient, KubeRequest } from "../kube/client.ts";
import { type Clock, sleep } from "../kube/clock.ts";
import { collectionPath, type Resolver } from "../kube/discovery.ts";
import { hasReason, KubeError, need } from "../kube/errors.ts";
import { isDeleting, joinKey, type KubeObject, keyOf, splitKey, uidOf, versionOf } from "../kube/types.ts";
import { mergePatch } from "./merge-patch.ts";
import type { Overlay } from "./overlay.ts";

/** Gets a copy of the current object, and changes it or returns the wanted one. It may run more than once. */
export type Mutation<T> = (object: T) => unknown;

/** The object that a write was meant for has been deleted, and perhaps made again. */
export class ObjectGoneError extends Error {
  override readonly name = "ObjectGoneError";
  declare readonly uid: string | undefined;

  constructor(object: KubeObject) {
    super(`${keyOf(object)} no longer exists`);
    this.uid = uidOf(object);
  }
}

/** One resource, as a controller reads and writes it. Every answer goes into the overlay. */
export interface Writer<T extends KubeObject> {
  resolver: Resolver;
  fieldManager: string;
  overlay: Overlay<T>;
  /** Writes the difference that `mutate` makes to the object with `target`'s UID, and absorbs conflicts. */
  update(target: T, mutate: Mutation<T>, signal: AbortSignal, subresource?: "status"): Promise<T>;
  /** Deletes the object with `target`'s UID, if it is still there. */
  remove(target: T, signal: AbortSignal): Promise<void>;
  /** Asks the server. `known` is what was last seen under that key. */
  read(key: string, known: T | undefined, signal: AbortSignal): Promise<T | undefined>;
  /** `identity` gives the namespace, and the name for an error. */
  create(identity: KubeObject, body: object, signal: AbortSignal): Promise<T>;
  /** Server-side apply, which takes over the fields that other managers have set. */
  apply(body: T, signal: AbortSignal): Promise<T>;
}

export interface WriterOptions {
  client: KubeClient;
  clock: Clock;
  random: () => number;
  fieldManager: string;
  /** Aborts the reconciles' signal if the Lease has run out. */
  checkLease(): void;
}

export const MOST_CONFLICTS = 100;
const APPLY = { method: "PATCH", contentType: "application/apply-patch+yaml", query: { force: true } };

export function mutated<T extends KubeObject>(object: T, mutate: Mutation<T>): T {
  const copy = structuredClone(object);
  const result = mutate(copy) as KubeObject | undefined;
  need(!(result instanceof Promise), "a write's function must not be async");
  // An arrow function that only assigns returns the assigned value, which may have metadata too, as a template does.
  let isPart = false;
  const changed = JSON.stringify(copy, (_key, value: unknown) => {
    isPart ||= value === result;
    return value;
  });
  const name = object.metadata?.name;
  const isWanted = !isPart && result?.metadata && (result.metadata.name ?? name) === name;
  return JSON.parse(isWanted ? JSON.stringify(result) : changed);
}

export function createWriter<T extends KubeObject>(
  { client, clock, random, fieldManager, checkLease }: WriterOptions,
  resolver: Resolver,
  overlay: Overlay<T>,
): Writer<T> {
  /** A key with no name means the collection. */
  async function send(verb: string, key: string, request: Partial<KubeRequest>, subresource?: string): Promise<T> {
    const { namespace, name } = splitKey(key);
    const collection = collectionPath(await resolver.resolve(request.signal), namespace);
    const path = [collection, encodeURIComponent(name), subresource].filter(Boolean).join("/");
    const query = { ...request.query, fieldManager: request.body && request.method !== "DELETE" && fieldManager };
    checkLease();
    return client.json<T>({ ...request, query, action: `${verb} ${key}`, path });
  }

  function record(answer: T): T {
    const { finalizers, deletionGracePeriodSeconds } = answer.metadata ?? {};
    // Removing the last finalizer deletes the object, though the answer does not say so.
    overlay.record(answer, isDeleting(answer) && !finalizers?.length && !deletionGracePeriodSeconds);
    return answer;
  }

  const read: Writer<T>["read"] = (key, known, signal) =>
    send("get", key, { signal }).then(record, (error: unknown): undefined => {
      if (!hasReason(error, "NotFound")) throw error;
      if (known) overlay.record(known, true);
    });

  const create: Writer<T>["create"] = ({ metadata }, body, signal) =>
    send(`create ${metadata?.name} in`, joinKey(metadata?.namespace, ""), { method: "POST", body, signal }).then(
      record,
    );

  const apply: Writer<T>["apply"] = (body, signal) =>
    send("apply", keyOf(body), { ...APPLY, body, signal }).then(record);

  const update: Writer<T>["update"] = async (target, mutate, signal, subresource) => {
    const key = keyOf(target);
    const same = (object: T | undefined): T => {
      if (object && uidOf(object) === uidOf(target)) return object;
      throw new ObjectGoneError(target);
    };
    // An object that has left the selector is out of the cache, and still exists.
    let current = same(overlay.get(key) ?? (await read(key, target, signal)));
    for (let conflicts = 1; ; conflicts++) {
      const body = patchFor(current, mutated(current, mutate), subresource);
      if (!body) return current;
      try {
        return record(await send("update", key, { method: "PATCH", body, signal }, subresource));
      } catch (error) {
        // A wrong UID is 422, and a missing object looks like a missing subresource.
        if (!hasReason(error, "Conflict", "NotFound", "Invalid")) throw error;
        if (conflicts > 1) await sleep(clock, backoffMs(conflicts, 2, 500, random), signal);
        current = same(await read(key, current, signal));
        if (error.reason === "NotFound" && subresource) {
          throw new KubeError("NotFound", `${key} has no status subresource. Add one to its CRD, or use update().`);
        }
        if (error.reason !== "Conflict" || conflicts === MOST_CONFLICTS) throw error;
      }
    }
  };

  async function remove(target: T, signal: AbortSignal): Promise<void> {
    if (isDeleting(target)) return;
    const body = { preconditions: { uid: uidOf(target) }, propagationPolicy: "Background" };
    const answer = await send("delete", keyOf(target), { method: "DELETE", body, signal }).catch((error: unknown) => {
      if (!hasReason(error, "NotFound", "Conflict")) throw error;
    });
    if (answer && isDeleting(answer)) record(answer);
    else overlay.record(target, true);
  }

  return { resolver, fieldManager, overlay, update, remove, read, create, apply };
}

type WithStatus = KubeObject & { status?: unknown };

/** The server keeps these whatever a write says, so leaving one out is no difference. */
const SERVER_FIELD = /^(name|namespace|uid|resourceVersion|generation|managedFields|creationTimestamp|deletion.*)$/;

function patchFor(current: WithStatus, wanted: WithStatus, subresource?: "status"): object | undefined {
  const { apiVersion, kind, status, metadata = {} } = current;
  const kept = Object.entries(metadata).filter(([field]) => SERVER_FIELD.test(field));
  const whole = { status, ...wanted, apiVersion, kind, metadata: { ...wanted.metadata, ...Object.fromEntries(kept) } };
  const patch = mergePatch(current, subresource ? { ...current, status: wanted.status } : whole);
  // The server ignores the UID on some paths. The version ties the write to this very object on all of them.
  const precondition = { uid: uidOf(current), resourceVersion: versionOf(current) };
  return patch && { ...patch, metadata: { ...(patch.metadata as object), ...precondition } };
}
