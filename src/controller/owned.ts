import { hasReason, need } from "../kube/errors.ts";
import {
  groupOf,
  isDeleting,
  joinKey,
  type KubeObject,
  keyOf,
  type OwnerReference,
  ownersOf,
  uidOf,
} from "../kube/types.ts";
import { type Access, identityOf, locate, named } from "./objects.ts";
import { applyTo, resourceOf } from "./server-side-apply.ts";
import { OWNER_INDEX, type Stream } from "./streams.ts";
import { MOST_CONFLICTS, type Mutation, mutated, ObjectGoneError } from "./writer.ts";

/** One owner's objects of one resource. A namespace is the owner's unless given. Reads show earlier writes. */
export interface Owned<Child> {
  get(name: string, namespace?: string): Child | undefined;
  list(): Child[];
  /** Creates or updates an object, and makes the owner its controller. It refuses one that has another controller. */
  apply(name: string, mutate: Mutation<Child>, namespace?: string): Promise<Child>;
  delete(name: string, namespace?: string): Promise<void>;
}

export interface Owner {
  object: KubeObject;
  /**
   * Asks the server whether it is being deleted. A deletion that keeps the children takes their references off, and the
   * cache may hear of that first. To put one back would have the child deleted after all.
   */
  mayAdopt(): Promise<boolean>;
}

export function ownedBy<Child extends KubeObject>(
  { object: owner, mayAdopt }: Owner,
  { informer, writer }: Stream<Child>,
  signal: AbortSignal,
): Owned<Child> {
  const { overlay, resolver } = writer;
  const { namespace: home, uid = "" } = owner.metadata ?? {};
  const find = (key: string): Child[] => {
    const child = overlay.get(key);
    return child && isOwnedBy(child, owner) ? [child] : [];
  };

  async function apply(namespace: string | undefined, name: string, change: Mutation<Child>): Promise<Child> {
    const identity = identityOf(await resolver.resolve(signal), name, namespace);
    const key = keyOf(identity);
    let current = overlay.get(key);
    for (let conflicts = 1; ; conflicts++) {
      const adopts = !current || (!isOwnedBy(current, owner) && (await mayAdopt()));
      const mutate = (child: Child): Child => withOwners(mutated(child, change), child, owner, adopts);
      try {
        if (current) return await writer.update(current, mutate, signal);
        const wanted = mutate(identity as Child);
        const body = { ...wanted, ...identity, metadata: { ...wanted.metadata, ...identity.metadata } };
        return await writer.create(identity, body, signal);
      } catch (error) {
        if (!(error instanceof ObjectGoneError || hasReason(error, "Conflict")) || conflicts === MOST_CONFLICTS)
          throw error;
        current = await writer.read(key, current, signal);
      }
    }
  }

  return {
    get: (name, namespace = home) => structuredClone(find(joinKey(namespace, name))[0]),
    list: () =>
      structuredClone(
        [...new Set([...informer.byIndex(OWNER_INDEX, uid).map(keyOf), ...overlay.keys()])].flatMap(find),
      ),
    async apply(name, mutate, namespace = home) {
      requireOwnable(owner, (await resolver.resolve(signal)).namespaced ? namespace : undefined);
      return structuredClone(await apply(namespace, name, mutate));
    },
    async delete(name, namespace = home) {
      for (const child of find(joinKey(namespace, name))) await writer.remove(child, signal);
    },
  };
}

/** Server-side apply of an object that `owner` controls. */
export async function applyOwned(
  { object: owner, mayAdopt }: Owner,
  object: KubeObject,
  access: Access,
): Promise<KubeObject> {
  const { name, namespace = owner.metadata?.namespace } = object?.metadata ?? {};
  const { writer, read, identity } = await locate(access, resourceOf(object), name, namespace);
  requireOwnable(owner, identity.metadata?.namespace);
  const current = await read();
  if (current) otherOwners(current, owner);
  const wanted = named(object, identity);
  const isOrphaning = isDeleting(owner) && owner.metadata?.finalizers?.includes("orphan");
  const isChild = !isOrphaning && (!current || isOwnedBy(current, owner) || (await mayAdopt()));
  // The server keeps the references of other managers.
  const ownerReferences = [...otherOwners(wanted, owner), ...(isChild ? [referenceTo(owner, current)] : [])];
  wanted.metadata = { ...wanted.metadata, ownerReferences };
  return structuredClone(await applyTo(writer, current, wanted, access.applied, access.signal));
}

/** The garbage collector deletes an object whose owner it cannot find in that object's namespace. */
function requireOwnable(owner: KubeObject, namespace: string | undefined): void {
  const home = owner.metadata?.namespace;
  need(!home || namespace === home, `${keyOf(owner)} can own objects only in its namespace`);
}

function isOwnedBy(child: KubeObject, owner: KubeObject): boolean {
  return ownersOf(child).some(({ uid }) => uid === uidOf(owner));
}

/**
 * A foreground deletion waits for the children that block it. Once one has begun, no more are made to, or a reconciler
 * that makes its children again would hold it up for ever.
 */
function referenceTo(owner: KubeObject, child: KubeObject = {}): OwnerReference {
  const { apiVersion = "", kind = "", metadata: { name = "", uid = "" } = {} } = owner;
  const blockOwnerDeletion =
    !isDeleting(owner) || ownersOf(child).some((ref) => ref.uid === uid && ref.blockOwnerDeletion);
  return { apiVersion, kind, name, uid, controller: true, blockOwnerDeletion };
}

/** Throws if one of them is the child's controller. */
function otherOwners(child: KubeObject, owner: KubeObject): OwnerReference[] {
  // An earlier owner with this name has been deleted, and its children pass to this one.
  const isNamesake = ({ apiVersion, kind, name }: OwnerReference): boolean =>
    groupOf(apiVersion) === groupOf(owner.apiVersion) && kind === owner.kind && name === owner.metadata?.name;
  const others = ownersOf(child).filter((ref) => !isNamesake(ref));
  const rival = others.find((ref) => ref.controller);
  if (rival) throw new Error(`${keyOf(child)} is controlled by ${rival.kind} ${rival.name} of ${rival.apiVersion}`);
  return others;
}

/** The references are taken from `current`, so that a function which builds new metadata drops none by accident. */
function withOwners<Child extends KubeObject>(
  wanted: Child,
  current: Child,
  owner: KubeObject,
  adopts: boolean,
): Child {
  const others = otherOwners(current, owner);
  const own = referenceTo(owner, current);
  const kept = current.metadata?.ownerReferences?.map((ref) => (ref.uid === own.uid ? own : ref));
  const ownerReferences = adopts && !isOwnedBy(current, owner) ? [...others, own] : kept;
  return { ...wanted, metadata: { ...wanted.metadata, ownerReferences } };
}
