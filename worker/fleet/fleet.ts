/** Work that spans every cluster. One that fails or is slow is named, and holds up no other. */
import pLimit from "p-limit";
import { messageOf } from "../../src/kube/errors.ts";
import { report } from "../base/platform.ts";
import type { Sample } from "../cluster/index.ts";
import { type Grant, hasCluster } from "../settings/index.ts";
import { answerWithin } from "./answer-within.ts";
import { type ClusterStub, directoryOf, type Env, NO_RELAYS } from "./env.ts";
import { listTokens } from "./tokens.ts";

export type Question<T> = (object: ClusterStub) => Promise<T>;
type Fallback<T> = (failure: string, cluster: string) => T;

export const AT_ONCE = 16;

export async function ask<T>(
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

export async function clustersOf(env: Env, grant: Grant): Promise<string[]> {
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
