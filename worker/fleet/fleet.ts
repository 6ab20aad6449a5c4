/** Work that spans every cluster. One that fails or is slow is named, and holds up no other. */
import { z } from "@hono/zod-openapi";
import pLimit from "p-limit";
import { messageOf } from "../../src/kube/errors.ts";
import { decodeToken, encodeToken } from "../base/continue-token.ts";
import { report } from "../base/platform.ts";
import type { Sample } from "../cluster/index.ts";
import { PAGE_BYTES } from "../objects/index.ts";
import type { ObjectsAnswer, ObjectsRequest } from "../query/index.ts";
import { type Grant, hasCluster, requireInside } from "../settings/index.ts";
import { answerWithin } from "./answer-within.ts";
import { type ClusterStub, directoryOf, type Env, NO_RELAYS } from "./env.ts";
import { listTokens } from "./tokens.ts";

type Question<T> = (object: ClusterStub) => Promise<T>;
type Fallback<T> = (failure: string, cluster: string) => T;
type Silence = { refusal: string };

const AT_ONCE = 16;
const QUERY_MS = 20_000;
const CLUSTERS_PER_PAGE = 100;
const refuse = (refusal: string): Silence => ({ refusal });
const fleetToken = z.tuple([z.string(), z.string()]);

async function ask<T>(
  env: Env,
  cluster: string,
  question: Question<T>,
  fallback: Fallback<T>,
  ms?: number,
): Promise<T> {
  try {
    return await answerWithin(question(env.CLUSTERS.getByName(cluster)), ms);
  } catch (error) {
    return fallback(messageOf(error), cluster);
  }
}

async function clustersOf(env: Env, grant: Grant): Promise<string[]> {
  return (await directoryOf(env).names()).filter((name) => hasCluster(grant, name));
}

export async function askAll<T>(env: Env, grant: Grant, question: Question<T>, fallback: Fallback<T>): Promise<T[]> {
  return pLimit(AT_ONCE).map(await clustersOf(env, grant), (name) => ask(env, name, question, fallback));
}

/** What the cron trigger does. */
export async function watchdog(env: Env): Promise<void> {
  if (!env.RELAYS) report("error", NO_RELAYS);
  const fallback: Fallback<void> = (failure, cluster) =>
    report("error", `cannot check the heartbeat: ${failure}`, { cluster });
  await askAll(env, { access: "admin" }, (object) => object.checkAlarm(), fallback);
}

/** What `watchpost serve` has done before it exits. */
export async function drain(env: Env): Promise<void> {
  const fallback: Fallback<void> = (failure, cluster) =>
    report("warn", `cannot save before the exit: ${failure}`, { cluster });
  const names = await directoryOf(env).names();
  await Promise.all(names.map((name) => ask(env, name, (object) => object.drain(), fallback)));
}

export async function listClusters(env: Env, grant: Grant): Promise<object[]> {
  const silent: Fallback<string> = (message, name) => {
    const lastError = { reason: "NoAnswer", message, at: new Date().toISOString() };
    return JSON.stringify({ name, status: { phase: "unknown", lastError } });
  };
  return (await askAll(env, grant, (object) => object.view(grant), silent)).flatMap((view) =>
    view ? JSON.parse(view) : [],
  );
}

export async function collectSamples(env: Env, grant: Grant): Promise<Sample[]> {
  const down: Fallback<Sample[]> = (_, cluster) => [{ metric: "cluster_up", labels: { cluster }, value: 0 }];
  const ofClusters = await askAll<Sample[]>(env, grant, async (object) => (await object.samples(grant)) ?? [], down);
  const ofTokens = (grant.access === "admin" ? await listTokens(env) : []).flatMap(
    ({ name: token, expiresAt }): Sample[] =>
      expiresAt
        ? [{ metric: "api_token_expiry_timestamp_seconds", labels: { token }, value: Date.parse(expiresAt) / 1000 }]
        : [],
  );
  return [...ofClusters.flat(), ...ofTokens];
}

export interface FleetPage {
  /** JSON texts of `{cluster, object}`. */
  items: string[];
  metadata: { continue: string | undefined };
  unavailable: { cluster: string; detail: string }[];
  unwatched: { cluster: string }[];
  stale: { cluster: string; lastContactAt: string | null }[];
}

/** One page of a watch's objects, by cluster, namespace and name. */
export async function queryFleet(env: Env, grant: Grant, watch: string, request: ObjectsRequest): Promise<FleetPage> {
  requireInside(grant, { watches: [watch], namespace: request.namespace });
  const [first, within] = request.continue ? decodeToken(request.continue, fleetToken) : ["", ""];
  const names = (await clustersOf(env, grant)).filter((name) => name >= first);
  const page: FleetPage = { items: [], metadata: { continue: undefined }, unavailable: [], unwatched: [], stale: [] };
  const endAt = (cluster: string, token: string): FleetPage => ({
    ...page,
    metadata: { continue: encodeToken([cluster, token]) },
  });
  // A watch of other namespaces knows nothing of the one that is asked for.
  const share = request.namespace ? { ...grant, namespaces: [request.namespace] } : grant;
  // Clusters are read in order, but probed ahead of time, so that the waits for those that are stuck overlap. A pool
  // would run on to the end of the list, and wake clusters that this page never reaches.
  const probes: Promise<boolean | Silence>[] = [];
  let bytes = 0;
  for (const [index, cluster] of names.entries()) {
    const limit = request.limit - page.items.length;
    if (limit === 0 || bytes >= PAGE_BYTES || index === CLUSTERS_PER_PAGE) return endAt(cluster, "");
    const part = { ...request, limit, continue: cluster === first ? within : undefined };
    for (const name of names.slice(probes.length, index + AT_ONCE)) {
      probes.push(ask<boolean | Silence>(env, name, (object) => object.hasWatch(watch, share), refuse));
    }
    const probe = await probes[index];
    const read: Question<ObjectsAnswer | Silence | undefined> = (object) => object.objects(watch, part, grant);
    const value = probe === true ? await ask(env, cluster, read, refuse, QUERY_MS) : probe;
    if (!value) {
      page.unwatched.push({ cluster });
      continue;
    }
    if ("refusal" in value) {
      page.unavailable.push({ cluster, detail: value.refusal });
      continue;
    }
    if (value.status.phase !== "live") page.stale.push({ cluster, lastContactAt: value.status.lastContactAt });
    for (const object of value.items) {
      page.items.push(`{"cluster":"${cluster}","object":${object}}`);
      bytes += object.length;
    }
    if (value.metadata.continue) return endAt(cluster, value.metadata.continue);
  }
  return page;
}
