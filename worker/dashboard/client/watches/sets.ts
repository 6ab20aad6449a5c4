import type { Watch } from "../../../../src/api/index.ts";
import { isAmong, setOf } from "../../../../src/kube/sets.ts";
import { groupOf, type KubeObject } from "../../../../src/kube/types.ts";

/** The watches and sets, without the sets' members. A token may be shown a member and not its set. */
export function topWatches(watches: Watch[]): Watch[] {
  const names = new Set(watches.map(({ name }) => name));
  return watches.filter(({ name }) => setOf(name) === name || !names.has(setOf(name)));
}

/** The watches that a name stands for: itself, or a set's members. */
export function watchesOf(watches: Watch[], name: string): Watch[] {
  return watches.filter((watch) => isAmong([name], watch.name) && !watch.status.members);
}

/** For a list to choose from. A set may have hundreds of members, so they come last. */
export function watchNames(watches: Watch[]): string[] {
  return [...new Set([...topWatches(watches), ...watches].map(({ name }) => name))];
}

/** The watch that holds an object of a watch or a set. */
export function watchOfObject(watches: Watch[], name: string, { apiVersion = "", kind }: KubeObject): string {
  const group = groupOf(apiVersion);
  const holds = ({ status: { resource } }: Watch): boolean => resource?.kind === kind && resource?.group === group;
  return watchesOf(watches, name).find(holds)?.name ?? name;
}
