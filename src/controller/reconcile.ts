import { refuseUnknown } from "../kube/known-options.ts";
import { isDeleting, type KubeObject } from "../kube/types.ts";
import type { Context } from "./context.ts";
import type { ControllerOptions, Reconciler } from "./types.ts";

type Finalizer<T> = ControllerOptions<T>["finalizer"];

export function hasFinalizer<T extends KubeObject>({ metadata }: T, finalizer: Finalizer<T>): boolean {
  return !!finalizer && !!metadata?.finalizers?.includes(finalizer.name);
}

/** A reconciler may return anything, such as the answer to its last write. Only a key that begins as ours is a slip. */
function delayOf(result: Awaited<ReturnType<Reconciler<unknown>>>): number | undefined {
  const asked = Object.entries(result ?? {}).filter(([name]) => /^requeue/i.test(name));
  refuseUnknown("a reconciler's result", Object.fromEntries(asked), ["requeueAfter"]);
  return result?.requeueAfter;
}

/** One reconcile, and its `requeueAfter`. A finalizer is added first, and a deleted object is cleaned up instead. */
export async function reconcileOnce<T extends KubeObject>(
  found: T,
  context: Context<T>,
  { reconcile, finalizer }: Pick<ControllerOptions<T>, "reconcile" | "finalizer">,
): Promise<number | undefined> {
  if (!finalizer) return delayOf(await reconcile(structuredClone(found), context));
  const object = await context.update((current) => {
    const { metadata = {} } = current;
    if (hasFinalizer(current, finalizer) || isDeleting(current)) return;
    metadata.finalizers = [...(metadata.finalizers ?? []), finalizer.name];
  });
  if (!isDeleting(object)) return delayOf(await reconcile(object, context));
  if (!hasFinalizer(object, finalizer)) return;

  const delay = delayOf(await finalizer.cleanup(object, context));
  if (delay !== undefined) return delay;
  await context.update(({ metadata = {} }) => {
    metadata.finalizers = metadata.finalizers?.filter((name) => name !== finalizer.name);
  });
}
