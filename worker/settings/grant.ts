/** What a request's token allows. It is plain data, so that it can be passed to a Durable Object. */
import { isAmong } from "../../src/kube/sets.ts";
import { Refusal } from "../base/refusal.ts";
import type { TokenSettings } from "./token.ts";

/** The part of a cluster that may be seen. With neither list, it is the whole. */
export type Share = Pick<TokenSettings, "watches" | "namespaces">;

export interface Grant extends Share, Pick<TokenSettings, "clusters"> {
  /** Only `WATCHPOST_TOKEN` is `admin`. */
  access: TokenSettings["access"] | "admin";
}

export function isWhole({ watches, namespaces }: Share): boolean {
  return !watches && !namespaces;
}

/** Whether every object of these watches may be seen. */
export function hasAllOf({ watches, namespaces }: Share, names: string[]): boolean {
  return !namespaces && names.every((name) => !watches || isAmong(watches, name));
}

export function hasCluster({ clusters }: Grant, cluster: string): boolean {
  return clusters?.includes(cluster) ?? true;
}

/** A watch or a set. */
interface Followed {
  record: { name: string };
  overlaps(namespaces: string[]): boolean;
}

/** Whether any of a watch's objects may be seen. */
export function isShared({ watches, namespaces }: Share, watch: Followed): boolean {
  return (!watches || isAmong(watches, watch.record.name)) && (!namespaces || watch.overlaps(namespaces));
}

export function outside(what: string): Refusal {
  return new Refusal(
    "uncovered",
    `${what} is outside this token's scope. Name what is inside, or ask for a wider one.`,
  );
}

/** Refuses names that are outside a scope, whether or not anything has them. The empty namespace is in no list. */
export function requireInside(
  { clusters, watches, namespaces }: Omit<Grant, "access">,
  named: { cluster?: string | undefined; watches?: string[]; namespace?: string | undefined },
): void {
  const { cluster, namespace } = named;
  const watch = watches && named.watches?.find((name) => !isAmong(watches, name));
  if (clusters && cluster !== undefined && !clusters.includes(cluster)) throw outside(`the cluster "${cluster}"`);
  if (watch) throw outside(`the watch "${watch}"`);
  if (!namespaces || namespace === undefined || namespaces.includes(namespace)) return;
  throw outside(namespace ? `the namespace ${JSON.stringify(namespace)}` : "whatever is not in one namespace");
}

/** An error's text may quote any object or namespace, so whoever sees only some gets its reason alone. */
export function withheld<Error extends { reason: string; message: string }>(error: Error): Error {
  return { ...error, message: `the error is ${error.reason}. Only a token with a wider scope is shown its details.` };
}
