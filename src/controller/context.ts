import type { Informer } from "../informer/informer.ts";
import { joinKey, type KubeObject, keyOf, type OwnerReference } from "../kube/types.ts";
import type { Overlay } from "./overlay.ts";
import type { Mutation, Writer } from "./writer.ts";

/** What a reconciler can do. Every read shows the controller's own earlier writes. */
export interface Context<T> {
  /** Aborts when the controller stops. */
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
  /** The objects of a resource named in `owns`. */
  owned<Child extends KubeObject = KubeObject>(resource: string): Owned<Child>;
}

/** One owner's objects of one resource. A namespace is the owner's unless given. */
export interface Owned<Child> {
  get(name: string, namespace?: string): Child | undefined;
  list(): Child[];
  /** Creates or updates an object, and makes the owner its controller. It refuses one that has another controller. */
  apply(name: string, mutate: Mutation<Child>, namespace?: string): Promise<Child>;
  delete(name: string, namespace?: string): Promise<void>;
}

/** One resource, as the controller reads and writes it. */
export interface Managed<T extends KubeObject> {
  informer: Informer<T>;
  overlay: Overlay<T>;
  writer: Writer<T>;
}

export const OWNER_INDEX = "owner";

export function contextFor<T extends KubeObject>(
  object: T,
  { overlay, writer }: Managed<T>,
  children: Map<string, Managed<KubeObject>>,
  signal: AbortSignal,
): Context<T> {
  return {
    signal,
    get() {
      const current = overlay.get(keyOf(object));
      return current?.metadata?.uid === object.metadata?.uid ? structuredClone(current) : undefined;
    },
    update: async (mutate) => structuredClone(await writer.update(object, mutate, "object", signal)),
    updateStatus: async (mutate) => structuredClone(await writer.update(object, mutate, "status", signal)),
    owned<Child extends KubeObject>(resource: string) {
      const managed = children.get(resource.toLowerCase());
      if (!managed) throw new RangeError(`${JSON.stringify(resource)} is not in the controller's owns option`);
      return ownedBy(object, managed as unknown as Managed<Child>, signal);
    },
  };
}

function ownedBy<Child extends KubeObject>(
  owner: KubeObject,
  managed: Managed<Child>,
  signal: AbortSignal,
): Owned<Child> {
  const { informer, overlay, writer } = managed;
  const { name: ownerName = "", namespace: home, uid = "" } = owner.metadata ?? {};
  const reference: OwnerReference = {
    apiVersion: owner.apiVersion ?? "",
    kind: owner.kind ?? "",
    name: ownerName,
    uid,
    controller: true,
  };
  const isOwned = (child: Child): boolean => child.metadata?.ownerReferences?.some((ref) => ref.uid === uid) === true;
  const find = (name: string, namespace = home): Child | undefined =>
    [overlay.get(joinKey(namespace, name))].find((child) => child && isOwned(child));

  const adopt = (child: Child): void => {
    const references = child.metadata?.ownerReferences ?? [];
    // An earlier owner with this name has been deleted, and its children pass to this one.
    const others = references.filter((ref) => ref.uid !== uid && !(ref.kind === owner.kind && ref.name === ownerName));
    const rival = others.find((ref) => ref.controller);
    if (rival) throw new Error(`${keyOf(child)} is controlled by ${rival.kind} ${rival.name}`);
    if (!isOwned(child)) child.metadata = { ...child.metadata, ownerReferences: [...others, reference] };
  };

  return {
    get: (name, namespace) => structuredClone(find(name, namespace)),
    list: () => structuredClone(overlay.over(informer.byIndex(OWNER_INDEX, uid), isOwned)),
    async apply(name, mutate, namespace = home) {
      const adopting: Mutation<Child> = (child) => {
        adopt(child);
        const { ownerReferences } = child.metadata ?? {};
        const result = mutate(child);
        // A function that builds new metadata must not orphan the child by accident.
        const wanted = result?.metadata ? result : child;
        if (!isOwned(wanted)) wanted.metadata = { ...wanted.metadata, ownerReferences };
        return result;
      };
      return structuredClone(await writer.apply(namespace, name, adopting, signal));
    },
    async delete(name, namespace) {
      const child = find(name, namespace);
      if (child) await writer.delete(child, signal);
    },
  };
}
