/** Reads the log for clients: objects now or at a moment, events, live streams and what `/kube/` can answer. */

import type { Diff, Manifests, Share } from "../settings/index.ts";
import type { QueryContext } from "./context.ts";
import { type DiffRequest, diffOf } from "./diff.ts";
import { EventReader } from "./events.ts";
import { Streams } from "./follow.ts";
import { KubeReader } from "./kube/read.ts";
import { type ManifestsRequest, manifestsOf } from "./manifests/manifests.ts";
import { ObjectReader } from "./objects.ts";
import { RelationReader } from "./relations.ts";

export type { Moment } from "../log/index.ts";
export type { Freshness } from "./context.ts";
export { Counter } from "./counter.ts";
export * as discovery from "./kube/discovery.ts";
export { type Form, statusOf as kubeStatusOf } from "./kube/form.ts";
export type { ObjectsAnswer, ObjectsRequest } from "./page.ts";

export interface Queries {
  objects: ObjectReader;
  events: EventReader;
  relations: RelationReader;
  diff(request: DiffRequest): Promise<Diff>;
  manifests(request: ManifestsRequest): Promise<Manifests>;
  streams: Streams;
  kube: KubeReader;
}

/** Returns the function that gives the queries for one share of the cluster. They can show nothing outside it. */
export function openQueries(whole: Omit<QueryContext, "share">): (share: Share) => Queries {
  const streams = new Streams(whole, { most: 100, refusal: "live streams. Close one, or use a webhook." });
  const watchers = new Streams(whole, { most: 500, refusal: "watchers. Close one, or ask the cluster itself." });
  return ({ watches, namespaces }) => {
    const context = { ...whole, share: { watches, namespaces } };
    const objects = new ObjectReader(context);
    return {
      objects,
      events: new EventReader(context),
      relations: new RelationReader(context),
      diff: (request) => diffOf(context, request),
      manifests: (request) => manifestsOf(context, request),
      streams,
      kube: new KubeReader(context, watchers),
    };
  };
}
