import { sleep } from "../../src/kube/clock.ts";
import { Deadline } from "../../src/kube/deadline.ts";
import type { Cluster } from "../cluster/cluster.ts";
import type { EventQuery } from "../cluster/history.ts";
import { formatSequence } from "../log/row.ts";
import { Problem } from "../problem.ts";

/** A client that has gone shows only at the next write, and proxies cut a response that is silent. */
const HEARTBEAT_MS = 15_000;
const STALLED_MS = 60_000;
const MOST_STREAMS = 100;
const EVENTS_PER_WRITE = 100;

const streams = new WeakMap<Cluster, number>();
const encoder = new TextEncoder();

type Selection = Omit<EventQuery, "limit">;

/** Server-sent events. Each stream is a position in the log, so a slow reader holds no backlog in memory. */
export function followEvents(cluster: Cluster, after: number, selection: Selection): Response {
  const count = (change: number): void => void streams.set(cluster, (streams.get(cluster) ?? 0) + change);
  if ((streams.get(cluster) ?? 0) >= MOST_STREAMS) {
    const detail = `a cluster has at most ${MOST_STREAMS} live streams. Close one, or use a webhook.`;
    throw new Problem(503, detail, { headers: { "retry-after": "15" } });
  }
  const { readable, writable } = new IdentityTransformStream();
  const writer = writable.getWriter();
  const write = async (text: string): Promise<void> => {
    const deadline = new Deadline(cluster.platform.clock, STALLED_MS, cluster.signal);
    await deadline.race(writer.write(encoder.encode(text))).finally(() => deadline.close());
  };
  count(1);
  pump(cluster, after, selection, write)
    .then(
      () => writer.close(),
      (error: unknown) => writer.abort(error),
    )
    .catch(() => {})
    .finally(() => count(-1));
  return new Response(readable, { headers: { "content-type": "text/event-stream", "cache-control": "no-store" } });
}

/** The id lets a client that has had no event resume from here. */
function heartbeat(position: number): string {
  return `: waiting\nid: ${formatSequence(position)}\n\n`;
}

async function pump(
  cluster: Cluster,
  after: number,
  selection: Selection,
  write: (text: string) => Promise<void>,
): Promise<void> {
  const { log, history, platform, signal } = cluster;
  let position = after;
  let wroteAt = Number.NEGATIVE_INFINITY;
  try {
    while (!signal.aborted) {
      const { events, next } = await history.page(position, { ...selection, limit: EVENTS_PER_WRITE });
      position = next;
      if (events.length > 0 || platform.clock.now() - wroteAt >= HEARTBEAT_MS) {
        await write(
          events.map(({ sequence, json }) => `id: ${sequence}\ndata: ${json}\n\n`).join("") || heartbeat(position),
        );
        wroteAt = platform.clock.now();
      }
      if (position < log.head) continue;
      const appended = new AbortController();
      const unsubscribe = log.subscribe(() => appended.abort());
      await sleep(platform.clock, wroteAt + HEARTBEAT_MS - platform.clock.now(), appended.signal);
      unsubscribe();
    }
  } catch (error) {
    // The reader fell behind the retained history. The stream ends, and its reconnect is answered 410.
    if (!(error instanceof Problem)) throw error;
  }
}
