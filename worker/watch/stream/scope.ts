import { z } from "zod";
import { parseExact } from "../../../src/kube/json.ts";
import { canBeLeft } from "../../../src/kube/selection.ts";
import { compileSelectors } from "../../../src/kube/selectors.ts";
import type { KubeObject } from "../../../src/kube/types.ts";
import type { WatchRecord } from "../watch-record.ts";

/** What one stream lists. An empty namespace means all. */
export const scope = z.object({ namespace: z.string(), labelSelector: z.string(), fieldSelector: z.string() });
export type Scope = z.output<typeof scope>;

export function scopesOf({ settings, retiredAt }: WatchRecord): Scope[] {
  const { namespaces, labelSelector = "", fieldSelector = "" } = settings;
  const distinct = retiredAt ? [] : [...new Set(Array.isArray(namespaces) ? namespaces.map(String) : [""])];
  return distinct.map((namespace) => ({ namespace, labelSelector, fieldSelector }));
}

export function within(scope: Scope, namespace: string): boolean {
  return scope.namespace === "" || scope.namespace === namespace;
}

function sameSelectors(a: Scope, b: Scope): boolean {
  return a.labelSelector === b.labelSelector && a.fieldSelector === b.fieldSelector;
}

function bodyMatcher(scope: Scope): (body: string) => boolean {
  const matches = compileSelectors(scope);
  return (body) => matches(parseExact(body) as KubeObject);
}

/** Tells the differences that a change of scope causes in a list from those that the cluster caused. */
export class ScopeChange {
  readonly #now: Scope;
  readonly #before: { scope: Scope; matches(body: string): boolean }[];
  readonly #matchesNow: (body: string) => boolean;
  readonly #exact: boolean;

  /** An `exact` list shows the cluster as the cache last saw it, so that only the scope can make a difference. */
  constructor(before: Scope[], now: Scope, exact: boolean) {
    this.#now = now;
    this.#before = before.map((scope) => ({ scope, matches: bodyMatcher(scope) }));
    this.#matchesNow = bodyMatcher(now);
    this.#exact = exact;
  }

  /** Whether an object that is new to the cache would have been missed under the old scope. */
  isGained(namespace: string, body: string): boolean {
    return !this.#covering(namespace).some(
      ({ scope, matches }) => sameSelectors(scope, this.#now) || (!this.#exact && matches(body)),
    );
  }

  /** Whether an object that the list lacks was only left out by the new selectors. */
  isExcluded(namespace: string, body: () => string): boolean {
    const changed = !this.#covering(namespace).some(({ scope }) => sameSelectors(scope, this.#now));
    if (changed) return this.#exact || !this.#matchesNow(body());
    // A list under other selectors may have been cut short and left this here. It must not be reported as gone.
    return this.#now.fieldSelector !== "" && !canBeLeft(this.#now) && !this.#matchesNow(body());
  }

  #covering(namespace: string): { scope: Scope; matches(body: string): boolean }[] {
    return this.#before.filter(({ scope }) => within(scope, namespace));
  }
}
