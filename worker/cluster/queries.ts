import { z } from "@hono/zod-openapi";
import type { Selectors } from "../../src/kube/selectors.ts";
import { joinKey } from "../../src/kube/types.ts";
import { decodeToken, encodeToken } from "../continue-token.ts";
import type { Name } from "../log/key.ts";
import { formatSequence } from "../log/row.ts";
import { Problem } from "../problem.ts";
import type { DeadLetterSummary, WatchStatus } from "../settings/status.ts";
import type { Cluster } from "./cluster.ts";
import type { Watch } from "./watch.ts";

export interface PageRequest {
  limit: number;
  continue?: string | undefined;
}

export interface ObjectsRequest extends Selectors, PageRequest {
  namespace?: string | undefined;
}

export interface ObjectsAnswer {
  /** JSON texts. */
  items: string[];
  metadata: { resourceVersion: string; continue: string | undefined; sequence: string };
  status: Pick<WatchStatus, "phase" | "lastContactAt">;
}

const objectsToken = z.tuple([z.string(), z.number(), z.string(), z.string(), z.string()]);
const deadLettersToken = z.tuple([z.string(), z.number()]);

/** A watch that can answer in full. */
function syncedWatch(cluster: Cluster, name: string, namespace: string | undefined): Watch {
  const watch = cluster.watches.get(name);
  if (watch.record.synced && !(namespace && watch.awaits(namespace))) return watch;
  const why = watch.status.lastError?.message ?? "Try again shortly.";
  throw new Problem(503, `the first list of watch "${name}" is not complete. ${why}`, {
    headers: { "retry-after": "2" },
  });
}

export async function queryObjects(cluster: Cluster, name: string, request: ObjectsRequest): Promise<ObjectsAnswer> {
  const watch = syncedWatch(cluster, name, request.namespace);
  const { log, platform } = cluster;
  const { phase, lastContactAt, resourceVersion: version } = watch.status;
  const identity = `${log.id}-${watch.record.id}`;
  const [from, seq, resourceVersion, ...last] = request.continue
    ? decodeToken(request.continue, objectsToken)
    : [identity, log.head, version];
  if (from !== identity)
    throw new Problem(410, "continue: the token is from another watch. Start again from page one.");
  const after = request.continue ? { namespace: last[0] ?? "", name: last[1] ?? "" } : undefined;
  const { items, next } = await watch.cache.objects.page({ ...request, after }, platform.breathe);
  // The watch may have been deleted in the meantime, and its rows with it.
  if (cluster.watches.get(name) !== watch) throw new Problem(410, "the watch was replaced. Start again from page one.");
  const token = next && encodeToken([identity, seq, resourceVersion, next.namespace, next.name]);
  return {
    items,
    metadata: { resourceVersion, continue: token, sequence: formatSequence(seq) },
    status: { phase, lastContactAt },
  };
}

export function queryObject(cluster: Cluster, name: string, key: Name): { body: string; lastContactAt: string | null } {
  const watch = syncedWatch(cluster, name, key.namespace);
  const body = watch.cache.objects.get(key);
  if (body !== undefined) return { body, lastContactAt: watch.status.lastContactAt };
  const hint =
    watch.record.resource?.namespaced && !key.namespace ? " Give its namespace, as objects/NAMESPACE/NAME." : "";
  throw new Problem(404, `watch "${name}" has no object ${JSON.stringify(joinKey(key.namespace, key.name))}.${hint}`);
}

export function queryDeadLetters(
  { webhooks, envelopes }: Cluster,
  name: string,
  request: PageRequest,
): { items: DeadLetterSummary[]; metadata: { continue: string | undefined } } {
  const [lane, seq] = request.continue ? decodeToken(request.continue, deadLettersToken) : ["", 0];
  const letters = webhooks.get(name).outbox.books.dead.after({ lane, seq }, request.limit + 1);
  const items = letters.slice(0, request.limit).flatMap((letter) => {
    const event = envelopes.ofItem(letter, "header");
    if (!event) return [];
    const fate = { attempts: letter.attempts, overtaken: letter.overtaken === 1, lastError: JSON.parse(letter.error) };
    return { ...event.attributes, sequence: formatSequence(letter.seq), watch: event.watch, ...fate };
  });
  const last = letters.length > request.limit ? letters.at(-2) : undefined;
  return { items, metadata: { continue: last && encodeToken([last.lane, last.seq]) } };
}
