/** Decides which watch may answer a request. A partial answer would look complete, so a watch must hold all of it. */
import { parsePointer } from "../../../src/kube/json.ts";
import { type FieldTerm, parseFieldSelector, parseLabelSelector, type Selectors } from "../../../src/kube/selectors.ts";
import { apiVersionOf, type Resource } from "../../../src/kube/types.ts";
import { Refusal } from "../../base/refusal.ts";
import type { WatchSettings } from "../../settings/index.ts";
import type { WatchInfo } from "../context.ts";
import { impliesField, impliesLabel } from "./implication.ts";

export interface Request extends Selectors {
  apiVersion: string;
  plural: string;
  /** Empty for all namespaces, and for a cluster-scoped kind. */
  namespace: string;
  name?: string | undefined;
  metadataOnly: boolean;
}

export interface Watched {
  resource: Resource;
  /** Those in touch with the cluster come first. */
  watches: WatchInfo[];
}

/** The watches of one resource. Having none is not `missing`, which a client would read as "no such object". */
export function watchesOf(all: WatchInfo[], { apiVersion, plural, namespace, name }: Request): Watched {
  const watches = all.filter(
    ({ record: { resource } }) => resource?.plural === plural && apiVersionOf(resource) === apiVersion,
  );
  const resource = watches[0]?.record.resource;
  if (!resource)
    throw new Refusal("uncovered", `no watch follows ${JSON.stringify(plural)} in ${apiVersion}. Add one.`);
  if (resource.namespaced ? name && !namespace : namespace) {
    throw new Refusal(
      "invalid",
      `${plural} are ${namespace ? "cluster-scoped. Leave out" : "namespaced. Give"} the namespace.`,
    );
  }
  const rank = (watch: WatchInfo): number => Number(watch.status.phase === "retrying");
  return { resource, watches: watches.sort((a, b) => rank(a) - rank(b)) };
}

/** The request's field terms that the cache must check, because the server has not checked them for this watch. */
export function openFieldTerms(settings: WatchSettings, request: Request): FieldTerm[] {
  const checked = parseFieldSelector(settings.fieldSelector ?? "");
  return parseFieldSelector(request.fieldSelector ?? "").filter((term) => !impliesField(checked, term));
}

/** Why the objects of a watch lack something that the request reads. */
function missingContent(settings: WatchSettings, request: Request): string | undefined {
  if (settings.metadataOnly && !request.metadataOnly) return "keeps metadata only";
  const labels = parseLabelSelector(request.labelSelector ?? "").map(({ key }) => `metadata.labels.${key}`);
  const drops = settings.drop.map((pointer) => `${parsePointer(pointer).join(".")}.`);
  const isMissing = (path: string): boolean =>
    (settings.metadataOnly && !path.startsWith("metadata.")) ||
    drops.some((drop) => path.startsWith(drop) || drop.startsWith(path));
  const fields = openFieldTerms(settings, request).map(({ field }) => field);
  const missing = [...labels, ...fields].find((field) => isMissing(`${field}.`));
  return missing && `does not keep ${missing}`;
}

/** Why a watch may lack objects that the request matches. */
function missingObjects(settings: WatchSettings, request: Request): string | undefined {
  const { namespaces, labelSelector = "", fieldSelector = "" } = settings;
  if (namespaces && !namespaces.includes(request.namespace)) {
    return `has only the namespaces ${namespaces.slice(0, 10).join(", ")}${namespaces.length > 10 ? "..." : ""}`;
  }
  const labels = parseLabelSelector(request.labelSelector ?? "");
  if (!parseLabelSelector(labelSelector).every((term) => impliesLabel(labels, term))) {
    return `has only the objects with the labels ${labelSelector}`;
  }
  const fields = parseFieldSelector(request.fieldSelector ?? "");
  for (const key of ["namespace", "name"] as const) {
    if (request[key]) fields.push({ field: `metadata.${key}`, equals: true, value: request[key] });
  }
  if (parseFieldSelector(fieldSelector).every((term) => impliesField(fields, term))) return undefined;
  return `has only the objects with ${fieldSelector}`;
}

function shortfall({ record: { settings } }: WatchInfo, request: Request): string | undefined {
  return missingContent(settings, request) ?? missingObjects(settings, request);
}

export function coversInFull(watch: WatchInfo, request: Request): boolean {
  return watch.covers(request.namespace) && !shortfall(watch, request);
}

/** The watch that answers. One with selectors may give an object that it has, but cannot say that one does not exist. */
export function chooseWatch({ resource, watches }: Watched, request: Request): WatchInfo {
  const { namespace, name } = request;
  const holds = (watch: WatchInfo): boolean =>
    name !== undefined &&
    watch.covers(namespace) &&
    !missingContent(watch.record.settings, request) &&
    watch.objects.get({ namespace, name }) !== undefined;
  const chosen = watches.find((watch) => coversInFull(watch, request)) ?? watches.find(holds);
  if (chosen) return chosen;

  const listing = watches.find((watch) => !shortfall(watch, request));
  if (listing) {
    const why = listing.status.lastError?.message ?? "Try again shortly.";
    throw new Refusal("unavailable", `watch "${listing.record.name}" has no complete list yet. ${why}`);
  }
  const reasons = watches.slice(0, 5).map((watch) => `"${watch.record.name}" ${shortfall(watch, request)}`);
  const remedy = "Narrow the request, or add a wider watch.";
  throw new Refusal(
    "uncovered",
    `no watch of ${resource.plural} covers this request in full: ${reasons.join("; ")}. ${remedy}`,
  );
}
