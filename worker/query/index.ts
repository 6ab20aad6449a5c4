/** Reads the log for clients: current objects, events, live streams and what `/kube/` can answer. */
import type { QueryContext } from "./context.ts";
import { EventReader } from "./events.ts";
import { Streams } from "./follow.ts";
import { KubeReader } from "./kube/read.ts";
import { ObjectReader } from "./objects.ts";

export type { Freshness } from "./context.ts";
export * as discovery from "./kube/discovery.ts";
export type { ObjectsAnswer, ObjectsRequest } from "./objects.ts";

export interface Queries {
  objects: ObjectReader;
  events: EventReader;
  streams: Streams;
  kube: KubeReader;
}

export function openQueries(context: QueryContext): Queries {
  const [objects, events] = [new ObjectReader(context), new EventReader(context)];
  return { objects, events, streams: new Streams(context, events), kube: new KubeReader(context, objects) };
}
