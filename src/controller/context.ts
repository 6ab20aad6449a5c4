import { isDeleting, type KubeObject, keyOf, uidOf } from "../kube/types.ts";
import { type Access, type Objects, objectsOf } from "./objects.ts";
import { applyOwned, type Owned, type Owner, ownedBy } from "./owned.ts";
import { type Claim, withClaim } from "./strays.ts";
import type { Stream } from "./streams.ts";
import { type Mutation, mutated, ObjectGoneError, type Writer } from "./writer.ts";

/** What a reconciler can do. Every read shows the controller's own earlier writes. */
export interface Context<T> {
  /** Aborts when the controller stops, or loses its Lease. */
  signal: AbortSignal;
  /** The object as it is now, or `undefined` if it is gone. */
  get(): T | undefined;
  /**
   * Writes the difference that `mutate` makes, if any. On a conflict it reads again and repeats `mutate`.
   *
   * @example
   * await context.update((widget) => { widget.spec.size ??= 1; });
   */
  update(mutate: Mutation<T>): Promise<T>;
  /** Like `update`, for the status subresource. */
  updateStatus(mutate: Mutation<T>): Promise<T>;
  /**
   * Server-side apply of an object that this one owns. Give every field that you care about, and no other: one that you
   * stop giving is removed, and those of other writers stay. A repeat that would change nothing sends nothing.
   *
   * @example
   * await context.apply({ apiVersion: "v1", kind: "ConfigMap", metadata: { name: "settings" }, data: { size: "3" } });
   */
  apply<Child extends KubeObject>(object: Child): Promise<Child>;
  /**
   * Reads and writes the objects of any resource.
   *
   * @example
   * const secret = await context.objects<V1Secret>("secrets").get(widget.spec.secretName);
   */
  objects<Other extends KubeObject = KubeObject>(resource: string): Objects<Other>;
  /**
   * What the object owns of a resource named in `owns`.
   *
   * @example
   * for (const job of context.owned<V1Job>("jobs").list()) console.log(job.status?.succeeded);
   */
  owned<Child extends KubeObject = KubeObject>(resource: string): Owned<Child>;
}

/** The streams of the resources in `owns`, by their lower-case names. */
export type Children = Map<string, Stream>;

export function contextFor<T extends KubeObject>(
  object: T,
  writer: Writer<T>,
  children: Children,
  access: Access,
  claim: Claim | undefined,
): Context<T> {
  const { signal } = access;
  const write = async (mutate: Mutation<T>, subresource?: "status"): Promise<T> =>
    structuredClone(await writer.update(object, mutate, signal, subresource));
  const owner: Owner = {
    object,
    async mayAdopt() {
      const current = await writer.read(keyOf(object), object, signal);
      if (!current || uidOf(current) !== uidOf(object)) throw new ObjectGoneError(object);
      return !isDeleting(current);
    },
  };
  return {
    get signal() {
      access.checkLease();
      return signal;
    },
    apply: <Child extends KubeObject>(child: Child) => applyOwned(owner, child, access) as Promise<Child>,
    objects: <Other extends KubeObject>(resource: string) =>
      objectsOf(resource, object.metadata?.namespace, access) as unknown as Objects<Other>,
    get() {
      const current = writer.overlay.get(keyOf(object));
      return uidOf(current) === uidOf(object) ? structuredClone(current) : undefined;
    },
    // Every update sets the claim, so that one which replaces the annotations does not drop it.
    update: (mutate) => write(claim ? (current) => withClaim(mutated(current, mutate), current, claim) : mutate),
    updateStatus: (mutate) => write(mutate, "status"),
    owned<Child extends KubeObject>(resource: string) {
      const child = children.get(resource.toLowerCase());
      if (!child) throw new RangeError(`"${resource}" is not in the controller's owns option`);
      return ownedBy(owner, child as unknown as Stream<Child>, signal);
    },
  };
}
