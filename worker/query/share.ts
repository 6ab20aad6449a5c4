/** The watches as one share of the cluster sees them. */

import { isMember, setOf } from "../../src/kube/sets.ts";
import { Refusal } from "../base/refusal.ts";
import { isShared, outside, requireInside, withheld } from "../settings/index.ts";
import type { Followed, Namespaces, QueryContext, WatchInfo } from "./context.ts";

export function sharedWatches({ watches, share }: QueryContext): WatchInfo[] {
  return watches.all().filter((watch) => isShared(share, watch));
}

export function sharedEntries({ watches, share }: QueryContext): Followed[] {
  return watches.entries().filter((entry) => isShared(share, entry));
}

/** A set answers for its members. */
export function withoutMembers(entries: Followed[]): Followed[] {
  const names = new Set(entries.map(({ record }) => record.name));
  return entries.filter(({ record: { name } }) => !isMember(name) || !names.has(setOf(name)));
}

/** With no names, all that may be seen. */
export function entriesNamed(context: QueryContext, names: string[]): Followed[] {
  return names.length > 0 ? [...new Set(names)].map((name) => sharedEntry(context, name)) : sharedEntries(context);
}

/** A watch or set that was asked for by name. */
export function sharedEntry({ watches, share }: QueryContext, name: string): Followed {
  requireInside(share, { watches: [name] });
  const entry = watches.entry(name);
  if (!isShared(share, entry)) throw outside(`the watch "${name}"`);
  return entry;
}

/** The namespaces to answer for: the one that is named, or else all that may be seen. */
export function namespacesFor({ share }: QueryContext, namespace: string | undefined): Namespaces {
  requireInside(share, { namespace });
  return namespace ? [namespace] : share.namespaces;
}

export function whyIncomplete({ share }: QueryContext, entry: Followed, namespaces: Namespaces): string {
  const { lastError } = entry.freshnessIn(namespaces);
  return (lastError && share.namespaces ? withheld(lastError) : lastError)?.message ?? "Try again shortly.";
}

export function requireComplete(context: QueryContext, entry: Followed, namespaces: Namespaces): void {
  if (entry.isCompleteIn(namespaces)) return;
  const why = whyIncomplete(context, entry, namespaces);
  const message = `the first list of watch "${entry.record.name}" is not complete. ${why}`;
  throw new Refusal("unavailable", message, { retryAfterSeconds: 2 });
}
