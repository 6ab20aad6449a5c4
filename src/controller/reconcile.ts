import { isDeleting, type KubeObject } from "../kube/types.ts";
import type { Context } from "./context.ts";
import type { ControllerOptions, Reconciler } from "./types.ts";

type Finalizer<T> = ControllerOptions<T>["finalizer"];

export function hasFinalizer<T extends KubeObject>({ metadata }: T, finalizer: Finalizer<T>): boolean {
  return !!finalizer && !!metadata?.finalizers?.includes(finalizer.name);
}

/** One reconcile. With a finalizer, that is added first, and a deleted object is cleaned up instead. */
export async function reconcileOnce<T extends KubeObject>(
  found: T,
  context: Context<T>,
  { reconcile, finalizer }: Pick<ControllerOptions<T>, "reconcile" | "finalizer">,
): Promise<Awaited<ReturnType<Reconciler<T>>>> {
  if (!finalizer) return reconcile(structuredClone(found), context);
  const object = await context.update((current) => {
    const { metadata = {} } = current;
    if (hasFinalizer(current, finalizer) || isDeleting(current)) return;
    metadata.finalizers = [...(metadata.finalizers ?? []), finalizer.name];
  });
  if (!isDeleting(object)) return reconcile(object, context);
  if (!hasFinalizer(object, finalizer)) return;

  const result = await finalizer.cleanup(object, context);
  if (result?.requeueAfter !== undefined) return result;
  await context.update(({ metadata = {} }) => {
    metadata.finalizers = metadata.finalizers?.filter((name) => name !== finalizer.name);
  });
}
