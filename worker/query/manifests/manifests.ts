/** The way back: objects as they were at a moment, in a form and an order that `kubectl apply` takes. */
import { canBeDecided } from "../../../src/display/decided.ts";
import { isFailure } from "../../../src/kube/sets.ts";
import { splitKey } from "../../../src/kube/types.ts";
import { Refusal } from "../../base/refusal.ts";
import { type Moment, type Name, type Row, startOf } from "../../log/index.ts";
import type { Manifests } from "../../settings/index.ts";
import type { QueryContext, WatchInfo } from "../context.ts";
import { gapsOf, watchesOf } from "../gaps.ts";
import { namespacesFor, sharedWatches } from "../share.ts";
import {
  entriesEver,
  momentOf,
  nowOf,
  pageOver,
  resourceOf,
  type Survey,
  type SurveyRequest,
  surveyAt,
} from "../survey.ts";
import { deletionOf, firstCasualty } from "./deletion.ts";
import { holdsNamespaces, ItemReader } from "./item-reader.ts";

export interface ManifestsRequest extends SurveyRequest {
  subject?: string | undefined;
  at?: Moment | undefined;
  before?: number | undefined;
  beforeDeletion?: boolean | undefined;
}

export async function manifestsOf(context: QueryContext, given: ManifestsRequest): Promise<Manifests> {
  const subject = subjectOf(given);
  const request = { ...given, namespace: subject ? subject.namespace || undefined : given.namespace };
  namespacesFor(context, subject?.namespace ?? request.namespace);
  const now = nowOf(context, request);
  const deletion = request.beforeDeletion ? await findDeletion(context, request, subject) : undefined;
  const before = deletion?.seq ?? request.before;
  const moment = before ? { seq: startOf(context.log, { seq: before }) } : (request.at ?? { time: now });
  const survey = surveyAt(context, request, moment);
  const isWhole = request.watches.length === 0;
  const views = survey.views.filter(({ watch }) => request.watches.includes(watch.record.name) || isWritten(watch));
  const reader = new ItemReader(context, survey, request.watches);
  const sources = views.map((view) => (subject ? reader.one(view, subject) : reader.all(view)));
  if (isWhole && request.namespace) sources.push(...reader.namespace(request.namespace, moment));
  const page = await pageOver(context, sources, request, now);
  const { time } = survey.point;
  const gaps = deletion
    ? gapsOf(context, survey.entries, { from: time, to: deletion.time, namespace: request.namespace })
    : survey.gaps;
  if (subject && page.items.length === 0 && !request.continue) {
    const needsNamespace = !subject.namespace && views.some(({ watch }) => watch.record.resource?.namespaced);
    const remedy = needsNamespace ? "Give its namespace too." : "Its history shows when it came and went.";
    throw new Refusal("missing", `no ${JSON.stringify(given.subject)} is recorded at that moment. ${remedy}`, { gaps });
  }
  const resources = [...new Set(views.map(({ watch }) => resourceOf(watch)))].sort();
  return {
    ...page,
    at: momentOf(survey.point),
    resources,
    unrecorded: reader.unrecorded,
    made: reader.made,
    incomplete: [...survey.incomplete, ...skippedOf(survey, resources), ...behindOf(survey)],
    gaps,
  };
}

function subjectOf({ subject, namespace, watches }: ManifestsRequest): Name | undefined {
  if (watches.length === 0 && (subject || !namespace)) {
    throw Refusal.ofField("resource", `is required, ${subject ? "with subject" : "unless namespace is given"}`);
  }
  if (subject === undefined) return undefined;
  const key = splitKey(subject);
  if (key.namespace && (namespace ?? key.namespace) !== key.namespace) {
    throw Refusal.ofField("subject", "is in another namespace than namespace names");
  }
  return { namespace: key.namespace || (namespace ?? ""), name: key.name };
}

/** That of the object, or else of the namespace. A token may ask when its own namespace was deleted. */
async function findDeletion(
  context: QueryContext,
  { watches, namespace }: SurveyRequest,
  subject: Name | undefined,
): Promise<Row> {
  const named = entriesEver(context, watches).flatMap((entry) => watchesOf(context, entry));
  if (subject) return deletionOf(context, named, subject);
  if (!namespace) throw Refusal.ofField("beforeDeletion", "needs an object or a namespace");
  const holders = (context.share.namespaces ? context.watches.all() : sharedWatches(context)).filter(holdsNamespaces);
  if (holders.length > 0)
    return firstCasualty(context, deletionOf(context, holders, { namespace: "", name: namespace }));
  throw Refusal.ofField(
    "beforeDeletion",
    "needs a watch of namespaces, which tells when one went. Give a moment instead",
  );
}

/** Endpoints are a report, unless their Service has no selector. */
function isWritten({ record: { resource } }: WatchInfo): boolean {
  const { kind = "", group = "" } = resource ?? {};
  return group !== "metrics.k8s.io" && (kind.startsWith("Endpoint") || canBeDecided(kind, group));
}

/** The kinds that a set does not record, and that might have been written by someone. */
function skippedOf({ entries, namespaces }: Survey, resources: string[]): Manifests["incomplete"] {
  return entries.flatMap((entry) => {
    const { name } = entry.record;
    const kinds = (entry.statusIn(namespaces).skipped ?? [])
      .filter((each) => each.reason === "Excluded" || isFailure(each))
      .map(({ resource }) => resource)
      .filter((resource) => !resources.includes(resource) && !/^(events|leases)\b/.test(resource));
    return kinds.length > 0 ? { watch: name, detail: `The watch "${name}" does not record ${kinds.join(", ")}.` } : [];
  });
}

/** Whether an object is live, and what has been added to it, comes from the cache as it is now. */
function behindOf({ entries, namespaces }: Survey): Manifests["incomplete"] {
  return entries
    .filter((entry) => entry.freshnessIn(namespaces).phase !== "live")
    .map(({ record: { name } }) => ({
      watch: name,
      detail: `The watch ${name} is not live, so the cluster may have changes that it has not seen.`,
    }));
}
