import type { Watch } from "../../../../src/api/index.ts";
import { qualifiedName } from "../../../../src/kube/types.ts";
import { sum } from "../format.ts";

const kindOf = ({ status: { resource } }: Watch): string | undefined => resource && qualifiedName(resource);

function mayOverlap(a: Watch, b: Watch): boolean {
  return kindOf(a) === kindOf(b) && (a.namespaces?.some((name) => b.namespaces?.includes(name) ?? true) ?? true);
}

function holdsAllOf(a: Watch, b: Watch): boolean {
  if (kindOf(a) !== kindOf(b) || a.labelSelector || a.fieldSelector || a.namespaceSelector) return false;
  return !a.namespaces || !!b.namespaces?.every((name) => a.namespaces?.includes(name));
}

/** Counts no object twice. Of watches that may overlap it takes the fullest, so there may be more. */
export function objectsIn(watches: Watch[]): { objects: number; mayBeMore: boolean } {
  const filled = watches.filter(({ status }) => !status.members && status.objects > 0);
  const counted: Watch[] = [];
  for (const watch of filled.sort((a, b) => b.status.objects - a.status.objects)) {
    if (!counted.some((other) => mayOverlap(other, watch))) counted.push(watch);
  }
  const isCovered = (watch: Watch): boolean => counted.some((other) => other === watch || holdsAllOf(other, watch));
  return { objects: sum(counted.map(({ status }) => status.objects)), mayBeMore: !filled.every(isCovered) };
}
