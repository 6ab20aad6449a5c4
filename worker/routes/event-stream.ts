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

const BYTES_PER_WRITE = 64 * 1024;
/** One event can be megabytes, so streams wait while this much is on its way to a cluster's readers. */
const MOST_BYTES_IN_FLIGHT = 8 * 1024 * 1024;

interface Readers {
  streams: number;
  bytes: number;
}

const readersOf = new WeakMap<Cluster, Readers>();
const encoder = new TextEncoder();

type Selection = Omit<EventQuery, "limit">;

/** Server-sent events. Each stream is a position in the log, so a slow reader holds no backlog in memory. */
export function followEvents(cluster: Cluster, after: number, selection: Selection): Response {
  const readers = readersOf.get(cluster) ?? { streams: 0, bytes: 0 };
  readersOf.set(cluster, readers);
  if (readers.streams >= MOST_STREAMS) {
    const detail = `a cluster has at most ${MOST_STREAMS} live streams. Close one, or use a webhook.`;
    throw new Problem(503, detail, { headers: { "retry-after": "15" } });
  }
  const { readable, writable } = new IdentityTransformStream();
  const writer = writable.getWriter();
  const write = async (text: string): Promise<void> => {
    const deadline = new Deadline(cluster.platform.clock, STALLED_MS, cluster.signal);
    const bytes = encoder.encode(text);
    const { length } = bytes;
    readers.bytes += length;
    await deadline.race(writer.write(bytes)).finally(() => {
      readers.bytes -= length;
      deadline.close();
    });
  };
  readers.streams++;
  pump(cluster, after, selection, write)
    .then(
      () => writer.close(),
      (error: unknown) => writer.abort(error),
    )
    .catch(() => {})
    .finally(() => readers.streams--);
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
  const isCrowded = (): boolean => (readersOf.get(cluster)?.bytes ?? 0) > MOST_BYTES_IN_FLIGHT;
  let position = after;
  let wroteAt = Number.NEGATIVE_INFINITY;
  try {
    while (!signal.aborted) {
      // The pause also lets each reader's write be counted before the next reader takes a page.
      do await sleep(platform.clock, isCrowded() ? 100 : 0);
      while (isCrowded());
      const { events, next } = await history.page(position, {
        ...selection,
        limit: EVENTS_PER_WRITE,
        bytes: BYTES_PER_WRITE,
      });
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
