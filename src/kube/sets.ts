/** Which resources a set of watches takes in. The Worker and `watchpost connect` must agree on that. */
import type { KubeClient } from "./client.ts";
import { CORE, fetchGroups, fetchResources } from "./discovery.ts";
import { hasReason } from "./errors.ts";
import { qualifiedName, type Resource } from "./types.ts";

export interface Skipped {
  resource: string;
  reason: string;
  message: string;
}

export interface SetRule {
  /** `*` or `*.GROUP`. */
  resource: string;
  exclude?: string[] | undefined;
  include?: string[] | undefined;
  /** The set names or selects namespaces. */
  namespacedOnly: boolean;
}

/** What every set leaves out unless `include` names it, with the names that kubectl takes for each. */
const LEFT_OUT = new Map([
  ["secrets", /^secrets?(\.v1\.?)?$/i],
  ["events", /^(events?|ev)(\.v1\.?|(\.v1)?\.events\.k8s\.io)?$/i],
  ["leases.coordination.k8s.io", /^leases?((\.v1)?\.coordination\.k8s\.io)?$/i],
]);

/** An aggregated API that hangs is named after this long. */
const GROUP_SILENCE_MS = 10_000;

/** The resources that show another's objects, and that other. */
const ALIASES = new Map([
  ["events.events.k8s.io", "events"],
  ["daemonsets.extensions", "daemonsets.apps"],
  ["deployments.extensions", "deployments.apps"],
  ["replicasets.extensions", "replicasets.apps"],
  ["ingresses.extensions", "ingresses.networking.k8s.io"],
  ["networkpolicies.extensions", "networkpolicies.networking.k8s.io"],
  ["podsecuritypolicies.extensions", "podsecuritypolicies.policy"],
]);

/** Which of the resources that are left out by default a name stands for, if any. */
export function leftOutByDefault(name: string): string | undefined {
  return [...LEFT_OUT.keys()].find((resource) => LEFT_OUT.get(resource)?.test(name));
}

export function isSet(resource: string): boolean {
  return resource.startsWith("*");
}

/** The name of a member's set. An ordinary watch's name stands for itself. */
export function setOf(watch: string): string {
  const dot = watch.indexOf(".");
  return dot < 0 ? watch : watch.slice(0, dot);
}

export function isMember(watch: string): boolean {
  return watch.includes(".");
}

/** Whether a resource is left out by some fault, and not by rule. */
export function isFailure({ reason }: Skipped): boolean {
  return !["Excluded", "Duplicate", "NotWatchable", "ClusterScoped"].includes(reason);
}

/** Whether a failure is the same for every resource. */
export function concernsCluster(reason: string): boolean {
  return ["Unreachable", "TlsError", "Unauthorized", "NoAgent"].includes(reason);
}

export function isMemberOf(set: string, watch: string): boolean {
  return isMember(watch) && setOf(watch) === set;
}

/** Whether a list of names has a watch, or its set. */
export function isAmong(names: readonly string[], watch: string): boolean {
  return names.includes(watch) || names.includes(setOf(watch));
}

/** Asks discovery for a set's resources, each in its preferred version. A group that fails hides no other. */
export async function discoverSet(
  client: KubeClient,
  rule: SetRule,
  signal?: AbortSignal,
): Promise<{ members: Resource[]; skipped: Skipped[]; unmatched: string[] }> {
  const request = { action: `find the resources of "${rule.resource}"`, signal };
  const [core, groups] = await Promise.all([fetchResources(client, CORE, request), fetchGroups(client, request)]);
  const failing = new Map<string, string>();
  const lists = groups
    .filter(({ group }) => hasGroup(rule.resource, group))
    .map(async (api) => {
      if (api.stale) failing.set(api.group, 'its API does not answer. Check "kubectl get apiservices".');
      try {
        return api.resources ?? (await fetchResources(client, api, { ...request, silenceMs: GROUP_SILENCE_MS }));
      } catch (error) {
        if (!hasReason(error, "ServerError", "BadResponse", "NotFound", "Forbidden", "Timeout")) throw error;
        failing.set(api.group, error.message);
        return [];
      }
    });
  const served = [core, ...(await Promise.all(lists))].flat().filter(({ group }) => hasGroup(rule.resource, group));
  const versions = Map.groupBy(served, qualifiedName);
  const excluded = excludedBy(rule.exclude ?? [], core, served);
  const [members, skipped]: [Resource[], Skipped[]] = [[], []];
  for (const [name, [resource]] of versions) {
    const objection = resource && objectionTo(resource, rule, excluded, versions);
    if (objection) skipped.push({ resource: name, reason: objection[0], message: objection[1] });
    else if (resource) members.push(resource);
  }
  for (const [group, message] of failing) skipped.push({ resource: `*.${group}`, reason: "Unavailable", message });
  const unmatched = rule.exclude?.filter((name) => excludedBy([name], core, served).size === 0) ?? [];
  return { members, skipped, unmatched };
}

function objectionTo(
  resource: Resource,
  { namespacedOnly, include = [] }: SetRule,
  excluded: Set<string>,
  served: Map<string, unknown>,
): [reason: string, message: string] | undefined {
  const [name, original] = [qualifiedName(resource), originalOf(resource)];
  if (excluded.has(original)) return ["Excluded", "the set excludes it."];
  if (LEFT_OUT.has(original) && !include.some((each) => leftOutByDefault(each) === original)) {
    return ["Excluded", "a set leaves it out unless it is included by name."];
  }
  if (original !== name && served.has(original)) return ["Duplicate", `it has the same objects as ${original}.`];
  if (!resource.watchable) return ["NotWatchable", "it cannot be watched. A watch of its own would poll it."];
  if (namespacedOnly && !resource.namespaced) return ["ClusterScoped", "it is in no namespace, and the set has some."];
  if (!/^[a-z0-9][-a-z0-9.]{0,319}$/.test(name)) return ["Invalid", "its name is not a DNS name."];
  return undefined;
}

function originalOf(resource: Resource): string {
  return ALIASES.get(qualifiedName(resource)) ?? qualifiedName(resource);
}

function hasGroup(pattern: string, group: string): boolean {
  return pattern === "*" || pattern.toLowerCase() === `*.${group}`;
}

/** As in kubectl, a bare name means the core's resource, if that has one. Otherwise it means each of that name. */
function excludedBy(names: string[], core: Resource[], served: Resource[]): Set<string> {
  const found = names.flatMap((given) => {
    const name = given.toLowerCase();
    if (isSet(name)) return served.filter(({ group }) => hasGroup(name, group));
    const isNamed = (resource: Resource): boolean => spellingsOf(resource).includes(name);
    return core.find(isNamed) ?? served.filter(isNamed);
  });
  return new Set(found.map(originalOf));
}

/** The names that kubectl takes for a resource, in lower case. */
export function spellingsOf({ plural, singular, kind, shortNames, version, group }: Resource): string[] {
  const names = [plural, singular, kind.toLowerCase(), ...shortNames];
  return names.flatMap((name) => [name, `${name}.${group}`, `${name}.${version}.${group}`]);
}

/** What it takes to choose among the watches of one resource. */
export interface Holder {
  name: string;
  resource: Resource | undefined;
  settings: Partial<Record<(typeof NARROWING)[number], unknown>> & { metadataOnly: boolean; drop: string[] };
}

const NARROWING = ["namespaces", "namespaceSelector", "labelSelector", "fieldSelector"] as const;
const spellings = new WeakMap<Resource, Set<string>>();

/** The watches that a resource's name stands for: the fullest one that has all of its objects, or else each that has some. */
export function holdersOf(given: string, watches: Holder[]): string[] {
  const isNamed = (resource: Resource): boolean => {
    if (!spellings.has(resource)) spellings.set(resource, new Set(spellingsOf(resource)));
    return spellings.get(resource)?.has(given) === true;
  };
  const groupOf = ({ resource }: Holder): string => resource?.group ?? "";
  // As in kubectl, the core comes first, and the other built-in groups come before those of CRDs.
  const rankOf = (watch: Holder): number =>
    [/^$/, /^[^.]*$|\.k8s\.io$/, /./].findIndex((form) => form.test(groupOf(watch)));
  const lossOf = ({ settings }: Holder): number => (settings.metadataOnly ? 1000 : settings.drop.length);
  const all = watches
    .filter(({ resource }) => resource && isNamed(resource))
    .sort((a, b) => rankOf(a) - rankOf(b) || lossOf(a) - lossOf(b) || a.name.localeCompare(b.name));
  const same = all.filter((watch) => all[0] && groupOf(watch) === groupOf(all[0]));
  const withContent = same.filter(({ settings }) => settings.metadataOnly === same[0]?.settings.metadataOnly);
  const whole = withContent.find(({ settings }) => NARROWING.every((field) => !settings[field]));
  return (whole ? [whole] : withContent).map(({ name }) => name);
}
