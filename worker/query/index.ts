/** Reads the log for clients: objects now or at a moment, events, live streams and what `/kube/` can answer. */
import type { QueryContext } from "./context.ts";
import { EventReader } from "./events.ts";
import { Streams } from "./follow.ts";
import { KubeReader } from "./kube/read.ts";
import { ObjectReader } from "./objects.ts";

export type { Moment } from "../log/index.ts";
export type { Freshness } from "./context.ts";
export * as discovery from "./kube/discovery.ts";
export { type Form, statusOf as kubeStatusOf } from "./kube/form.ts";
export type { ObjectsAnswer, ObjectsRequest } from "./objects.ts";

export interface Queries {
  objects: ObjectReader;
  events: EventReader;
  streams: Streams;
  kube: KubeReader;
}

export function openQueries(context: QueryContext): Queries {
  const [objects, events] = [new ObjectReader(context), new EventReader(context)];
  const streams = new Streams(context, { most: 100, refusal: "live streams. Close one, or use a webhook." });
  return { objects, events, streams, kube: new KubeReader(context, objects) };
}
