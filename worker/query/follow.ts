import { LRUCache } from "lru-cache";
import { onAbort, sleep } from "../../src/kube/clock.ts";
import { Deadline } from "../../src/kube/deadline.ts";
import { Refusal } from "../base/refusal.ts";
import type { QueryContext } from "./context.ts";
import type { EventReader, EventsRequest, Position, Selection } from "./events.ts";

/** A client that has gone shows only at the next write, and proxies cut a response that is silent. */
const HEARTBEAT_MS = 15_000;
const STALLED_MS = 60_000;
const MOST_STREAMS = 100;
/** It takes a few writes to learn that a connection has closed. */
const PROBES = { count: 5, ms: 40 };
const PAGE = { limit: 100, bytes: 64 * 1024 };

/** One event can be megabytes. A stream holds one slice of it, and the rest waits here, or is written out again. */
const rendered = new LRUCache<string, Uint8Array>({ maxSize: 8 * 2 ** 20 });
const encoder = new TextEncoder();

interface Stream {
  writer: WritableStreamDefaultWriter<Uint8Array>;
  wroteAt: number;
  pause: AbortController;
}

/** Server-sent events. Each stream is a position in the log, so a slow reader holds no backlog and hurts no other. */
export class Streams {
  readonly #context: QueryContext;
  readonly #events: EventReader;
  readonly #open = new Set<Stream>();

  constructor(context: QueryContext, events: EventReader) {
    this.#context = context;
    this.#events = events;
    const wake = (): void => {
      for (const { pause } of this.#open) pause.abort();
    };
    context.log.subscribe(wake);
    onAbort(context.signal, wake);
  }

  /** Resolves once the stream has begun. With no starting point, it begins now. */
  async follow({ after, last = 0, ...selection }: EventsRequest, sink: WritableStream<Uint8Array>): Promise<void> {
    const from = await this.#events.start({ after, last, ...selection });
    for (let probes = 0; this.#open.size >= MOST_STREAMS; probes++) {
      const detail = `a cluster has at most ${MOST_STREAMS} live streams. Close one, or use a webhook.`;
      if (probes === PROBES.count) throw new Refusal("unavailable", detail, { retryAfterSeconds: 15 });
      for (const stream of this.#open) Object.assign(stream, { wroteAt: -Infinity }).pause.abort();
      await sleep(this.#context.platform.clock, PROBES.ms);
    }
    const stream = { writer: sink.getWriter(), wroteAt: -Infinity, pause: new AbortController() };
    this.#open.add(stream);
    this.#pump(stream, from, selection)
      // The reader's position no longer holds. The stream ends, and its reconnect is told why.
      .catch((error: unknown) => (error instanceof Refusal ? undefined : Promise.reject(error)))
      .then(
        () => stream.writer.close(),
        (error: unknown) => stream.writer.abort(error),
      )
      .catch(() => {})
      .finally(() => this.#open.delete(stream));
  }

  async #pump(stream: Stream, start: Position, selection: Selection): Promise<void> {
    const { log, platform, signal } = this.#context;
    const { clock } = platform;
    for (let from = start; !signal.aborted; await platform.yield()) {
      const { key, length, next } = await this.#render(from, selection);
      for (let at = 0; at < length; at += PAGE.bytes) {
        while (!rendered.has(key)) if ((await this.#render(from, selection, next.seq)).key !== key) return;
        await this.#write(stream, rendered.get(key)?.slice(at, at + PAGE.bytes));
      }
      from = next;
      // The id lets a client that has had no event resume from here.
      const heartbeat = `: waiting\nid: ${this.#events.format(from)}\n\n`;
      if (clock.now() - stream.wroteAt >= HEARTBEAT_MS) await this.#write(stream, encoder.encode(heartbeat));
      stream.pause = new AbortController();
      if (from.seq >= log.head) await sleep(clock, stream.wroteAt + HEARTBEAT_MS - clock.now(), stream.pause.signal);
    }
  }

  async #render(
    from: Position,
    selection: Selection,
    through?: number,
  ): Promise<{ key: string; length: number; next: Position }> {
    const { events, next } = await this.#events.page(from, { ...selection, ...PAGE, through });
    const bytes = encoder.encode(events.map(({ id, json }) => `id: ${id}\ndata: ${json}\n\n`).join(""));
    const { length } = bytes;
    const key = JSON.stringify([this.#context.log.revision, from, next.seq, selection, length]);
    if (length > 0) rendered.set(key, bytes, { size: Math.min(length + key.length, rendered.maxSize) });
    return { key, length, next };
  }

  async #write(stream: Stream, bytes: Uint8Array | undefined): Promise<void> {
    const { platform, signal } = this.#context;
    const deadline = new Deadline(platform.clock, STALLED_MS, signal);
    await deadline.race(stream.writer.write(bytes)).finally(() => deadline.close());
    stream.wroteAt = platform.clock.now();
  }
}
