/** Which of a controller's objects a change to another object concerns. */
import type { InformerEvent } from "../informer/events.ts";
import { need } from "../kube/errors.ts";
import { joinKey, type KubeObject, keyOf, ownersOf, uidOf } from "../kube/types.ts";
import type { Watched } from "./types.ts";

export type KeysOf = (object: KubeObject) => string[] | Promise<string[]>;

export function ownerKeys(child: KubeObject, find: (key: string) => KubeObject | undefined): string[] {
  // An owner is in its child's namespace, or in none.
  return ownersOf(child).flatMap(({ name, uid }) =>
    [joinKey(child.metadata?.namespace, name), name].filter((key) => uidOf(find(key)) === uid),
  );
}

export async function mappedKeys(object: KubeObject, { resource, map }: Watched): Promise<string[]> {
  return [(await map(object)) ?? []].flat().map((target) => {
    if (typeof target === "string") return target;
    need(target?.metadata?.name, `the map of ${resource} must give keys such as "namespace/name", or objects`);
    return keyOf(target);
  });
}

/** An update concerns those that the old version did too, since it may have left them. A resync concerns none. */
export function versionsIn(event: InformerEvent<KubeObject>): KubeObject[] {
  if (event.type !== "updated") return [event.object];
  return event.cause === "resync" ? [] : [event.oldObject, event.object];
}
