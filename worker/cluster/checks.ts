import type { Clock } from "../../src/kube/clock.ts";
import { collectionPath } from "../../src/kube/discovery.ts";
import { hasReason, KubeError, toKubeError } from "../../src/kube/errors.ts";
import { isMember } from "../../src/kube/sets.ts";
import type { Check, EmptyNamespace } from "../settings/index.ts";
import type { Followed, Watch, Watches } from "../watch/index.ts";
import type { Access } from "./access.ts";

const PROBE_SECONDS = 3;
const MOST_NAMESPACES = 50;
const ENOUGH = Symbol("the stream flows");

async function check(name: string, work: () => Promise<string>): Promise<Check> {
  try {
    return { name, ok: true, reason: null, message: await work() };
  } catch (error) {
    const { reason, message } = toKubeError(error);
    return { name, ok: false, reason, message };
  }
}

/** Tries the cluster here and now, for the faults that a watch's status is slow to show or cannot see. */
export async function runChecks(access: Access, watches: Watches, clock: Clock, signal: AbortSignal): Promise<Check[]> {
  const reach = await check("connection", async () => {
    const request = { action: "reach the cluster", path: "/version", silenceMs: 10_000, signal };
    const { gitVersion } = await access.client().json<{ gitVersion?: string }>(request);
    // Anyone may ask for the version. Discovery needs a user.
    await access.client().json({ ...request, action: "sign in to the cluster", path: "/api" });
    await access.verify();
    return `Kubernetes ${gitVersion ?? "of an unknown version"} answers.`;
  });
  if (!reach.ok) return [reach];
  const working = watches.all().filter(({ record, status }) => record.resource?.watchable && status.synced);
  const [fullest] = working.sort((a, b) => b.objects.count() - a.objects.count());
  const streaming = fullest ? [await check("streaming", () => probeStream(access, fullest, clock, signal))] : [];
  const failing = watches
    .entries()
    .filter(({ record, status }) => !isMember(record.name) && status.phase === "retrying");
  return [reach, ...streaming, ...failing.map(failedCheck)];
}

function failedCheck({ record, status: { lastError } }: Followed): Check {
  return {
    name: `watch ${record.name}`,
    ok: false,
    reason: lastError?.reason ?? null,
    message: lastError?.message ?? "",
  };
}

/** The server lets a namespace that does not exist be watched. So this asks about those that are named, and look empty. */
export async function checkNamespaces(
  access: Access,
  watches: Watch[],
  signal: AbortSignal,
): Promise<EmptyNamespace[]> {
  const synced = watches.filter(({ record }) => record.synced && record.settings.namespaces);
  const held = new Set(synced.flatMap(({ objects }) => objects.namespaces()));
  // One that may not be listed is not known to be empty.
  const listedBy = (watch: Watch): string[] =>
    watch.record.settings.namespaces?.filter(
      (name) => watch.isCompleteIn([name]) && !watch.freshnessIn([name]).lastError,
    ) ?? [];
  const empty = new Set(synced.flatMap(listedBy)).difference(held);
  const ask = async (name: string): Promise<EmptyNamespace> => {
    const request = {
      action: `get the namespace ${name}`,
      path: `/api/v1/namespaces/${name}`,
      silenceMs: 10_000,
      signal,
    };
    const exists = await access
      .client()
      .json(request)
      .then(
        () => true,
        (error: unknown) => (hasReason(error, "NotFound") ? false : null),
      );
    return { name, exists };
  };
  return Promise.all([...empty].slice(0, MOST_NAMESPACES).map(ask));
}

/** A watch from version 0 opens with the existing objects. Behind a buffering proxy they come only when it ends. */
async function probeStream(access: Access, watch: Watch, clock: Clock, signal: AbortSignal): Promise<string> {
  const { resource, settings } = watch.record;
  if (!resource) return "No watch has found its resource yet.";
  const { namespaces, labelSelector, fieldSelector } = settings;
  let startedAt = 0;
  let arrivedAt = Number.POSITIVE_INFINITY;
  const request = {
    action: `watch ${resource.plural}`,
    path: collectionPath(resource, namespaces?.[0]),
    query: { watch: true, resourceVersion: "0", timeoutSeconds: PROBE_SECONDS, labelSelector, fieldSelector },
    silenceMs: (PROBE_SECONDS + 5) * 1000,
    signal,
  };
  const opened = (): void => {
    arrivedAt = clock.now();
  };
  const chunk = (): never => {
    arrivedAt = clock.now();
    throw ENOUGH;
  };
  await access
    .client("", () => {
      startedAt = clock.now();
    })
    .stream(request, chunk, opened)
    .catch((error: unknown) => {
      if (error !== ENOUGH) throw error;
    });
  if (arrivedAt - startedAt < (PROBE_SECONDS - 0.5) * 1000) return "Watch responses arrive as they are sent.";
  const remedy = "Events will be up to 90 s late. Turn response buffering off in the proxy before the API server.";
  throw new KubeError("Buffered", `a watch's response arrived only when it ended. ${remedy}`);
}
