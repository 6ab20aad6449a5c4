/** What `--resources` asks for: the watches and sets, and the rights that they need. */

import type { Watch } from "../../api/index.ts";
import type { KubeClient } from "../../kube/client.ts";
import { discover } from "../../kube/discovery.ts";
import { hasReason } from "../../kube/errors.ts";
import { discoverSet, isSet } from "../../kube/sets.ts";
import { qualifiedName } from "../../kube/types.ts";
import { PRESETS, type PresetName } from "../../preset/index.ts";
import { toDnsLabel } from "../../serve/local-cluster.ts";
import type { Readable } from "./manifests.ts";

export interface Wanted {
  resource: string;
  /** What to call it, and what if that name is taken. */
  names: [string, string];
  namespaced: boolean;
  include?: string[] | undefined;
  exclude?: string[] | undefined;
  /** Its CRD is not installed yet. */
  isAbsent?: boolean;
}

interface Resolved {
  wanted: Wanted[];
  rights: Readable[];
}

type Asked = {
  resources: string[];
  preset?: PresetName | undefined;
  namespaces?: string[];
  namespaceSelector?: string;
};

const NAMESPACES: Readable = { group: "", version: "v1", kind: "Namespace", plural: "namespaces", namespaced: false };

const isSecrets = ({ group, plural }: Readable): boolean => !group && plural === "secrets";
const allOf = (group: string): Readable => ({ group, version: "", kind: "", plural: "*", namespaced: true });

export async function resolveWanted(client: KubeClient, asked: Asked, present: Watch[] = []): Promise<Resolved> {
  const found = new Map<string, Readable>();
  for (const name of asked.resources.filter((each) => !isSet(each))) {
    const resource = await discover(client, name).catch((error: unknown) => absent(name, error));
    found.set(qualifiedName(resource), resource);
  }
  const rights = [...found.values(), ...(asked.namespaceSelector ? [NAMESPACES] : [])];
  const wanted = [...found].map(([resource, { plural, group, namespaced, kind }]): Wanted => {
    return { resource, namespaced, isAbsent: !kind, names: [plural, toDnsLabel(`${plural}-${group || "core"}`)] };
  });
  const ofPreset = asked.preset && PRESETS[asked.preset].watches.all;
  const sets = [
    ...asked.resources.filter(isSet).map((each) => each.toLowerCase()),
    ...(ofPreset ? [ofPreset.resource] : []),
  ];
  for (const resource of new Set(sets)) {
    const name = resource === "*" ? "all" : toDnsLabel(resource.slice(2));
    const fresh: Pick<Watch, "exclude" | "include"> = resource === ofPreset?.resource ? ofPreset : {};
    const { exclude, include } = present.find((watch) => watch.resource.toLowerCase() === resource) ?? fresh;
    const namespacedOnly = Boolean(asked.namespaces ?? asked.namespaceSelector);
    const isOpen = resource === "*" && rights.some(isSecrets);
    wanted.push({ resource, include, exclude, namespaced: true, names: [name, toDnsLabel(`${name}-set`)] });
    rights.push(...(isOpen ? [allOf("*")] : await rightsOfSet(client, { resource, exclude, include, namespacedOnly })));
  }
  return { wanted, rights };
}

/** With no discovery to ask, it takes the CRD's own name, whose group has a dot. */
function absent(name: string, error: unknown): Readable {
  const [, plural, group] =
    /^([a-z0-9-]+)\.(?:v\d+\w*\.)?([a-z0-9-]+(?:\.[a-z0-9-]+)+)$/.exec(name.toLowerCase()) ?? [];
  if (!hasReason(error, "ResourceNotFound")) throw error;
  if (!plural || !group) throw new Error(`${error.message} To grant a CRD before that, name it as PLURAL.GROUP.`);
  return { group, version: "", kind: "", plural, namespaced: true };
}

/**
 * RBAC cannot take anything out of a wildcard. So a group is granted whole, with the kinds that it gets later, only if
 * nothing in it is excluded. The core never is, since it has the Secrets.
 */
async function rightsOfSet(client: KubeClient, rule: Parameters<typeof discoverSet>[1]): Promise<Readable[]> {
  const { members, skipped } = await discoverSet(client, rule);
  const groupsWith = (wanted: string): string[] =>
    skipped.flatMap(({ resource, reason }) => (reason === wanted ? resource.replace(/^[^.]*\.?/, "") : []));
  const named = new Set(["", ...groupsWith("Excluded")]);
  const groups = [...members.map(({ group }) => group), ...groupsWith("Unavailable"), rule.resource.slice(2)];
  return [
    ...members.filter((member) => named.has(member.group) && !isSecrets(member)),
    ...[...new Set(groups)].filter((group) => !named.has(group)).map(allOf),
  ];
}

export function resourceOf({ resource, status }: Watch): string {
  return status.resource ? qualifiedName(status.resource) : resource.toLowerCase();
}

/** Whether these rights let a watch that is already there read all that it needs. */
export function isGranted(watch: Watch, { wanted, rights }: Resolved, namespaces: string[] | undefined): boolean {
  const { group, namespaced = true } = watch.status.resource ?? {};
  const isGiven = (right: Readable): boolean =>
    right.plural === "*" ? ["*", group].includes(right.group) : qualifiedName(right) === resourceOf(watch);
  const right = rights.find(isGiven);
  if (!right && !wanted.some(({ resource }) => resource === resourceOf(watch))) return false;
  if (watch.namespaceSelector) return !namespaces && rights.some((each) => qualifiedName(each) === "namespaces");
  if (!namespaces || right?.namespaced === false) return true;
  return namespaced && (watch.namespaces?.every((namespace) => namespaces.includes(namespace)) ?? false);
}
