/** What a client can tell from a cluster's watches. */
import { holdersOf } from "../kube/sets.ts";
import type { Watch } from "./types.ts";

/** Kubernetes Events are many, so a list of changes has them only where they are asked for. */
export const holdsEvents = ({ status: { resource } }: Watch): boolean =>
  resource?.kind === "Event" && ["", "events.k8s.io"].includes(resource.group);

/** The watches that a resource stands for, as kubectl names it. */
export function watchesHolding(watches: Watch[], resource: string): string[] {
  const holders = watches.map((watch) => ({ name: watch.name, resource: watch.status.resource, settings: watch }));
  return holdersOf(resource.toLowerCase(), holders);
}
