/** Decides which watch may answer a request. A partial answer would look complete, so a watch must hold all of it. */
import { parsePointer } from "../../../src/kube/json.ts";
import { type FieldTerm, parseFieldSelector, parseLabelSelector, type Selectors } from "../../../src/kube/selectors.ts";
import { apiVersionOf, type Resource } from "../../../src/kube/types.ts";
import { Refusal } from "../../base/refusal.ts";
import type { Moment } from "../../log/index.ts";
import { requireInside } from "../../settings/index.ts";
import type { Era, Namespaces, QueryContext, WatchInfo } from "../context.ts";
import { sharedWatches, whyIncomplete } from "../share.ts";
import { isCovered, openAt, settingsOf, type View, viewAt, viewNow } from "../view.ts";
import type { Form } from "./form.ts";
import { impliesField, impliesLabel } from "./implication.ts";

export interface Request extends Selectors {
  apiVersion: string;
  plural: string;
  /** Empty for all namespaces, and for a cluster-scoped kind. */
  namespace: string;
  name?: string | undefined;
  form: Form;
  at?: Moment | undefined;
}

type Settings = Era["settings"];

interface Watched {
  resource: Resource;
  /** Those in touch with the cluster come first. */
  watches: WatchInfo[];
}

function namespacesOf({ namespace }: Request): Namespaces {
  return namespace ? [namespace] : undefined;
}

/** The watches of one resource. Having none is not `missing`, which a client would read as "no such object". */
function watchesOf(context: QueryContext, request: Request): Watched {
  const { apiVersion, plural, namespace, name } = request;
  requireInside(context.share, { namespace });
  const watches = sharedWatches(context).filter(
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
  const rank = (watch: WatchInfo): number => Number(watch.freshnessIn(namespacesOf(request)).phase === "retrying");
  return { resource, watches: watches.sort((a, b) => rank(a) - rank(b)) };
}

/** The request's field terms that the cache must check, because the server has not checked them for this watch. */
export function openFieldTerms(settings: Settings, request: Request): FieldTerm[] {
  const checked = parseFieldSelector(settings.fieldSelector ?? "");
  return parseFieldSelector(request.fieldSelector ?? "").filter((term) => !impliesField(checked, term));
}

function dropsOf({ drop }: Settings): string[][] {
  return drop.map(parsePointer);
}

/** Whether a pointer and a field's path may lead into each other. A field can pass through a list in several ways. */
function mayMeet(pointer: string[], field: string): boolean {
  const drop = pointer.flatMap((step) => step.split("."));
  const withoutItems = (path: string[]): string[] => path.filter((step) => !/^(\*|-?\d+)$/.test(step));
  const overlap = (a: string[], b: string[]): boolean =>
    a.slice(0, b.length).every((step, index) => step === b[index] || step === "*" || b[index] === "*");
  // A name in brackets is a key, or an item of a list.
  const readings = [field.replace(/[[\]]/g, ""), field.replace(/\[.*?\]/g, "*")].map((path) => path.split("."));
  return readings.some((path) => overlap(drop, path) || overlap(withoutItems(drop), withoutItems(path)));
}

/** Whether a watch lacks something that another keeps. `managedFields` alone is not worth a stale answer. */
function isThinner(a: Settings, b: Settings): boolean {
  const isDroppedByBoth = (path: string[]): boolean =>
    dropsOf(b).some(
      (drop) => drop.length <= path.length && drop.every((step, index) => [path[index], "*"].includes(step)),
    );
  return dropsOf(a).some((path) => path[1] !== "managedFields" && !isDroppedByBoth(path));
}

/** Why the objects of a watch lack something that the request reads. */
function missingContent(settings: Settings, request: Request): string | undefined {
  if (settings.metadataOnly && request.form.as !== "metadata") return "keeps metadata only";
  const labels = parseLabelSelector(request.labelSelector ?? "").map(({ key }) => `metadata.labels.${key}`);
  const isMissing = (field: string): boolean =>
    (settings.metadataOnly && !field.startsWith("metadata.")) || dropsOf(settings).some((drop) => mayMeet(drop, field));
  const fields = openFieldTerms(settings, request).map(({ field }) => field);
  const missing = [...labels, ...fields].find(isMissing);
  return missing && `does not keep ${missing}`;
}

/** Why a watch may lack objects that the request matches. */
function missingObjects(settings: Settings, request: Request): string | undefined {
  const { namespaces, namespaceSelector, labelSelector = "", fieldSelector = "" } = settings;
  if (namespaceSelector && !(request.namespace && (namespaces?.includes(request.namespace) ?? true))) {
    return `has only the namespaces with the labels ${namespaceSelector}`;
  }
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

function shortfall(settings: Settings, request: Request): string | undefined {
  return missingContent(settings, request) ?? missingObjects(settings, request);
}

export function coversInFull({ covers, settings }: View, request: Request): boolean {
  return covers(request.namespace) && !shortfall(settings, request);
}

/** A watch with selectors may give an object that it has, but cannot say that one does not exist. */
function choose(views: View[], request: Request): View | undefined {
  const { namespace, name } = request;
  const holds = ({ covers, settings, get }: View): boolean =>
    name !== undefined &&
    covers(namespace) &&
    !missingContent(settings, request) &&
    get({ namespace, name }) !== undefined;
  // A client that went from one watch to a thinner one would miss changes, so being in touch counts only among equals.
  const fuller = ({ settings }: View): number => views.filter((other) => isThinner(settings, other.settings)).length;
  const ranked = views.toSorted((a, b) => fuller(a) - fuller(b));
  return ranked.find((view) => coversInFull(view, request)) ?? ranked.find(holds);
}

/** The view that answers. */
export function chooseView(context: QueryContext, request: Request): { view: View; resource: Resource } {
  const watched = watchesOf(context, request);
  const { resource, watches } = watched;
  const present = watches.map((watch) => viewNow(watch, namespacesOf(request)));
  const view = request.at
    ? openAt(request.at, (at) => chooseAt(context, watched, request, at))
    : choose(present, request);
  if (view) return { view, resource };

  const listing = present.find(({ settings }) => !shortfall(settings, request))?.watch;
  if (listing) {
    const why = whyIncomplete(context, listing, namespacesOf(request));
    throw new Refusal("unavailable", `watch "${listing.record.name}" has no complete list yet. ${why}`);
  }
  const reasons = present.slice(0, 5).map(({ watch, settings }) => {
    const namespaces = settings.namespaces?.filter((each) => context.share.namespaces?.includes(each) ?? true);
    return `"${watch.record.name}" ${shortfall({ ...settings, namespaces }, request)}`;
  });
  const remedy = "Narrow the request, or add a wider watch.";
  throw new Refusal(
    "uncovered",
    `no watch of ${resource.plural} covers this request in full: ${reasons.join("; ")}. ${remedy}`,
  );
}

/** Each watch counts as it was set then. If one could answer only for another moment, the refusal names that. */
function chooseAt(
  context: QueryContext,
  { resource, watches }: Watched,
  request: Request,
  at: Moment,
): View | undefined {
  const isKnown = ({ version }: Era): boolean => version === resource.version;
  const { namespace } = request;
  const fits = (watch: WatchInfo) => (era: Era) =>
    isKnown(era) && isCovered(era, namespace) && !shortfall(settingsOf(era, watch), request);
  const views = watches.flatMap((watch) => {
    try {
      return viewAt(context, watch, at, { isFit: isKnown, namespace });
    } catch (error) {
      if (error instanceof Refusal && error.kind === "expired") return [];
      throw error;
    }
  });
  const other = watches.find((watch) => watch.coverage.eras.some(fits(watch)));
  return choose(views, request) ?? (other && viewAt(context, other, at, { isFit: fits(other), namespace }));
}
