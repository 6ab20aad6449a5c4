/** A question about one watch's objects in every cluster. */
import { z } from "@hono/zod-openapi";
import { decodeToken, encodeToken } from "../base/continue-token.ts";
import { Refusal } from "../base/refusal.ts";
import { PAGE_BYTES } from "../objects/index.ts";
import { Counter, type ObjectsAnswer, type ObjectsRequest } from "../query/index.ts";
import { type Counts, type Failures, type Gap, type Grant, requireInside } from "../settings/index.ts";
import type { Env } from "./env.ts";
import { AT_ONCE, ask, clustersOf, type Question } from "./fleet.ts";

type Silence = { refusal: string };

export interface FleetPage {
  /** JSON texts of `{cluster, object}`. */
  items: string[];
  counts?: Counts | undefined;
  metadata: { continue?: string; time?: string } & Failures;
  gaps?: (Gap & { cluster: string })[];
  unavailable: { cluster: string; detail: string }[];
  unwatched: { cluster: string }[];
  stale: { cluster: string; lastContactAt: string | null }[];
}

const QUERY_MS = 20_000;
const CLUSTERS_PER_PAGE = 100;
const refuse = (refusal: string): Silence => ({ refusal });
/** The next cluster, its own token, and the time if that is past. */
const fleetToken = z.tuple([z.string(), z.string(), z.number().optional()]);

/** One page of a watch's objects, by cluster, namespace and name. A count is of all clusters. */
export async function queryFleet(env: Env, grant: Grant, watch: string, request: ObjectsRequest): Promise<FleetPage> {
  const { namespace, countBy } = request;
  requireInside(grant, { watches: [watch], namespace });
  if (countBy && request.continue) throw Refusal.ofField("continue", "cannot be given with countBy");
  const [first, within, time] = request.continue
    ? decodeToken(request.continue, fleetToken)
    : ["", "", timeOf(request)];
  if (request.at && time === undefined) throw Refusal.ofField("continue", "is from a list of the present");
  const at = time === undefined ? undefined : { time };
  const names = (await clustersOf(env, grant)).filter((name) => name >= first);
  const page: FleetPage = { items: [], metadata: {}, gaps: at && [], unavailable: [], unwatched: [], stale: [] };
  if (at) page.metadata.time = new Date(at.time).toISOString();
  const endAt = (cluster: string, token: string): FleetPage => {
    page.metadata.continue = encodeToken(at ? [cluster, token, at.time] : [cluster, token]);
    return page;
  };
  // A watch of other namespaces knows nothing of the one that is asked for. Of the past, its gaps say so.
  const share = namespace && !at ? { ...grant, namespaces: [namespace] } : grant;
  // Clusters are read in order, but probed ahead of time, so that the waits for those that are stuck overlap. A pool
  // would run on to the end of the list, and wake clusters that this page never reaches.
  const probes: Promise<boolean | Silence>[] = [];
  const counter = new Counter();
  let bytes = 0;
  for (const [index, cluster] of names.entries()) {
    const limit = request.limit - page.items.length;
    if (!countBy && (limit === 0 || bytes >= PAGE_BYTES || index === CLUSTERS_PER_PAGE)) return endAt(cluster, "");
    const part = { ...request, at, limit, continue: cluster === first ? within : undefined };
    for (const name of names.slice(probes.length, index + AT_ONCE)) {
      probes.push(ask<boolean | Silence>(env, name, (object) => object.hasWatch(watch, share), refuse));
    }
    const probe = await probes[index];
    const read: Question<ObjectsAnswer | Silence | undefined> = (object) => object.objects(watch, part, grant);
    const value = probe === true ? await ask(env, cluster, read, refuse, QUERY_MS) : probe;
    if (!value) page.unwatched.push({ cluster });
    else if ("refusal" in value) page.unavailable.push({ cluster, detail: value.refusal });
    else {
      bytes += takeIn(page, cluster, value);
      for (const each of value.counts ?? []) counter.add(each.value, each.count);
      if (value.metadata.continue) return endAt(cluster, value.metadata.continue);
    }
  }
  return { ...page, counts: countBy ? counter.largestFirst() : undefined };
}

/** Adds one cluster's answer to the page, and gives the size of its objects. */
function takeIn(page: FleetPage, cluster: string, { items, metadata, status }: ObjectsAnswer): number {
  if (page.gaps) page.gaps.push(...(status.gaps ?? []).map((gap) => ({ cluster, ...gap })));
  else if (status.phase !== "live") page.stale.push({ cluster, lastContactAt: status.lastContactAt });
  if (metadata.failed !== undefined) page.metadata.failed = (page.metadata.failed ?? 0) + metadata.failed;
  page.metadata.failure ??= metadata.failure && `in cluster ${cluster}, ${metadata.failure}`;
  for (const object of items) page.items.push(`{"cluster":"${cluster}","object":${object}}`);
  return items.reduce((sum, { length }) => sum + length, 0);
}

/** Every cluster would refuse these, and the answer would be an empty list. */
function timeOf({ at }: ObjectsRequest): number | undefined {
  if (at && at.time === undefined)
    throw Refusal.ofField("at", "is a sequence, which belongs to one cluster. Give a time");
  if (at && at.time > Date.now() + 1) {
    throw Refusal.ofField("at", `is in the future. By Watchpost's clock it is ${new Date().toISOString()}`);
  }
  return at?.time;
}
