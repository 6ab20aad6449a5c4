import { type KubeObject, keyOf, uidOf } from "../kube/types.ts";
import { type Owned, ownedBy } from "./owned.ts";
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
  /**
   * What the object owns of a resource named in `owns`.
   *
   * @example
   * await context.owned<V1ConfigMap>("configmaps").apply("settings", (map) => { map.data = { size: "3" }; });
   */
  owned<Child extends KubeObject = KubeObject>(resource: string): Owned<Child>;
}

/** The writers of the resources in `owns`, by their lower-case names. */
export type Children = Map<string, Writer<KubeObject>>;

export function contextFor<T extends KubeObject>(
  object: T,
  writer: Writer<T>,
  children: Children,
  signal: AbortSignal,
): Context<T> {
  const write = async (mutate: Mutation<T>, subresource?: "status"): Promise<T> =>
    structuredClone(await writer.update(object, mutate, signal, subresource));
  return {
    signal,
    get() {
      const current = writer.overlay.get(keyOf(object));
      return uidOf(current) === uidOf(object) ? structuredClone(current) : undefined;
    },
    update: (mutate) => write(mutate),
    updateStatus: (mutate) => write(mutate, "status"),
    owned<Child extends KubeObject>(resource: string) {
      const child = children.get(resource.toLowerCase());
      if (!child) throw new RangeError(`"${resource}" is not in the controller's owns option`);
      return ownedBy(object, child as unknown as Writer<Child>, signal);
    },
  };
}
