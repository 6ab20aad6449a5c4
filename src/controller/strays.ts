/**
 * A stray is an object that has left the controller's selectors with the finalizer still on it. Controllers with other
 * selectors may share that finalizer's name, so an annotation, the claim, says whose selectors last held the object.
 */
import type { Selection } from "../informer/options.ts";
import { canBeLeft, fieldTerms, nameTerms } from "../kube/selection.ts";
import { compileSelectors, type Matcher } from "../kube/selectors.ts";
import { isDeleting, type KubeObject, keyOf } from "../kube/types.ts";
import type { Streams } from "./streams.ts";
import type { Writer } from "./writer.ts";

export interface Claim {
  finalizer: string;
  annotation: string;
  selectors: string;
  selects: Matcher;
}

/** The objects that await cleanup, in the selectors or out of them. */
export interface Strays {
  keys(): string[];
  /** Reads one from the server. Its writer is not the controller's own, whose cache must hold only what is selected. */
  find(key: string, signal: AbortSignal): Promise<{ object: KubeObject; writer: Writer<KubeObject> } | undefined>;
}

/** There is none without a finalizer, or where no object can leave the selectors. */
export function claimOf({ labelSelector, fieldSelector }: Selection, finalizer: string | undefined): Claim | undefined {
  // A pod never leaves its node, and an agent on each node should not have to follow every pod.
  const changeable = fieldTerms(fieldSelector).filter((term) => !/^spec\.nodeName==?[^=]/.test(term));
  if (!finalizer || !canBeLeft({ labelSelector, fieldSelector: changeable.join() })) return undefined;
  const selectors = [labelSelector, fieldSelector].filter(Boolean).join();
  return {
    finalizer,
    annotation: `selector.${finalizer}`,
    selectors,
    selects: compileSelectors({ labelSelector, fieldSelector }),
  };
}

/** Gives `wanted` the claim that `current` should have. It is not taken back from a controller that has taken it over. */
export function withClaim<T extends KubeObject>(wanted: T, current: T, claim: Claim): T {
  const held = current.metadata?.annotations?.[claim.annotation];
  const isOurs = !isDeleting(current) && (held === undefined || claim.selects(current));
  const annotations = { ...wanted.metadata?.annotations, [claim.annotation]: isOurs ? claim.selectors : held };
  return { ...wanted, metadata: { ...wanted.metadata, annotations } };
}

/** Whether an object's deletion waits for the holder of this claim. */
function awaitsCleanup(object: KubeObject, { finalizer, annotation, selectors }: Claim): boolean {
  const { deletionTimestamp, finalizers, annotations } = object.metadata ?? {};
  return Boolean(deletionTimestamp && finalizers?.includes(finalizer) && annotations?.[annotation] === selectors);
}

/** Follows the resource without the selectors. Of an object that awaits no cleanup, it keeps only what names it. */
export function followStrays(
  streams: Streams,
  selection: Selection,
  claim: Claim,
  onStray: (key: string) => void,
): Strays {
  const { resource, namespaces, fieldSelector } = selection;
  const { informer } = streams.add<KubeObject>({
    resource,
    namespaces,
    // A Role may depend on the name.
    fieldSelector: nameTerms(fieldSelector),
    metadataOnly: true,
    transform: (object) => (awaitsCleanup(object, claim) ? object : {}),
  });
  for (const type of ["added", "updated"] as const) {
    informer.on(type, ({ key, object }) => isDeleting(object) && onStray(key));
  }
  return {
    keys: () => informer.list().filter(isDeleting).map(keyOf),
    async find(key, signal) {
      if (!isDeleting(informer.get(key) ?? {})) return undefined;
      const writer = await streams.uncached(streams.resolverOf(resource), signal);
      const object = await writer.read(key, undefined, signal);
      return object && awaitsCleanup(object, claim) ? { object, writer } : undefined;
    },
  };
}
