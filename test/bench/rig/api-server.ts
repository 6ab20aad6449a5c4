/** As much of an API server as an informer on pods needs, at the least cost in CPU. */
import { once } from "node:events";
import type { IncomingMessage, ServerResponse } from "node:http";
import type { Socket } from "node:net";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { now } from "../timing.ts";
import { itemRenderer, renderEvents, watchChunk } from "./pod.ts";
import { eventAt, type Timeline, versionOfEvent } from "./timeline.ts";

const PER_WRITE = 32;
const BOOKMARK_MS = 60_000;
const PODS = { name: "pods", singularName: "pod", kind: "Pod", namespaced: true, verbs: ["get", "list", "watch"] };
const FIXED: Record<string, object> = {
  "/api/v1": { kind: "APIResourceList", groupVersion: "v1", resources: [PODS] },
  "/apis": { kind: "APIGroupList", groups: [] },
  "/api/v1/namespaces/kube-system": {
    kind: "Namespace",
    apiVersion: "v1",
    metadata: { name: "kube-system", uid: "3d0c7e52-9b1a-4e86-a4f3-71c5b8d20e69", resourceVersion: "1" },
  },
};
const JSON_TYPE = { "content-type": "application/json" };
const renderItems = itemRenderer();

function refuse(response: ServerResponse, code: number, reason: string) {
  const status = { kind: "Status", apiVersion: "v1", status: "Failure", message: reason, reason, code };
  response.writeHead(code, JSON_TYPE).end(JSON.stringify(status));
}

export class ApiServer {
  readonly #timeline: Timeline;
  /** For lists whose objects hold 1 MiB each. In the first, JSON's escapes make 6 MiB of it. */
  readonly #large: ReturnType<typeof itemRenderer>[] | undefined;
  readonly #watches = new Map<Socket, () => Promise<void>>();
  #listStartedAt: number | undefined;
  failing = false;
  requests = 0;
  /** How long it waits before it answers a request. */
  delayMs = 0;
  /** For each list, the time from its first page to the watch that followed it. */
  readonly listTimes: number[] = [];

  constructor(timeline: Timeline, large = false) {
    this.#timeline = timeline;
    if (large) this.#large = ["\u0001", "x"].map((character) => itemRenderer(character.repeat(2 ** 20)));
  }

  get watching() {
    return this.#watches.size > 0;
  }

  /** Resolves when the open watches have been handed every event. */
  async flush() {
    await Promise.all([...this.#watches.values()].map((pump) => pump()));
  }

  dropWatches() {
    for (const socket of this.#watches.keys()) socket.destroy();
  }

  handle = (request: IncomingMessage, response: ServerResponse) => {
    this.requests++;
    if (this.delayMs > 0) setTimeout(() => request.socket.destroyed || this.#answer(request, response), this.delayMs);
    else this.#answer(request, response);
  };

  #answer(request: IncomingMessage, response: ServerResponse) {
    const { pathname, searchParams: query } = new URL(request.url ?? "", "http://localhost");
    if (this.failing) refuse(response, 500, "InternalError");
    else if (FIXED[pathname]) response.writeHead(200, JSON_TYPE).end(JSON.stringify(FIXED[pathname]));
    else if (pathname !== "/api/v1/pods") refuse(response, 404, "NotFound");
    else if (query.has("sendInitialEvents")) refuse(response, 422, "Invalid");
    else if (query.has("watch")) this.#watch(query, request.socket);
    else pipeline(Readable.from(this.#list(query)), response.writeHead(200, JSON_TYPE)).catch(() => {});
  }

  *#list(query: URLSearchParams) {
    const timeline = this.#timeline;
    const exact = query.get("resourceVersionMatch") === "Exact" && Number(query.get("resourceVersion"));
    const [version, start] = query.get("continue")?.split("-").map(Number) ?? [exact || timeline.version, 0];
    const limit = Number(query.get("limit")) || timeline.pods;
    if (limit > 1) this.#listStartedAt ??= now();
    const end = Math.min(start + limit, timeline.pods);
    const metadata = {
      resourceVersion: String(version),
      continue: end < timeline.pods ? `${version}-${end}` : undefined,
    };
    yield `{"kind":"PodList","apiVersion":"v1","metadata":${JSON.stringify(metadata)},"items":[`;
    const step = this.#large ? 1 : PER_WRITE;
    for (let at = start; at < end; at += step) {
      const render = this.#large?.[Math.min(at, 1)] ?? renderItems;
      const items = render(Math.min(step, end - at), (copy) => ({
        index: at + copy,
        version: timeline.versionOfPod(at + copy, eventAt(version)),
      }));
      yield items.subarray(at === start ? 1 : 0);
    }
    yield "]}";
  }

  /** Writes to the socket itself, so that each event is one HTTP chunk without being one system call. */
  #watch(query: URLSearchParams, socket: Socket) {
    const timeline = this.#timeline;
    if (this.#listStartedAt) this.listTimes.push(now() - this.#listStartedAt);
    this.#listStartedAt = undefined;
    const closed = new AbortController();
    let sent = eventAt(Number(query.get("resourceVersion")));
    const pump = async () => {
      while (sent < timeline.events && socket.writable) {
        const first = sent + 1;
        const count = Math.min(PER_WRITE, timeline.events - sent);
        sent += count;
        const pick = (copy: number) => ({ index: timeline.podOf(first + copy), version: versionOfEvent(first + copy) });
        if (!socket.write(renderEvents(count, pick))) await once(socket, "drain", closed).catch(() => {});
      }
    };
    const bookmark = () => {
      if (!query.has("allowWatchBookmarks") || sent < timeline.events || !socket.writable) return;
      timeline.drift();
      socket.write(watchChunk("BOOKMARK", { metadata: { resourceVersion: String(timeline.version) } }));
    };
    const end = () => {
      bookmark();
      socket.end("0\r\n\r\n");
    };
    const timers = [
      setInterval(bookmark, BOOKMARK_MS),
      setTimeout(end, Number(query.get("timeoutSeconds") ?? 1800) * 1000),
    ];
    socket.once("close", () => {
      closed.abort();
      timers.forEach(clearTimeout);
      this.#watches.delete(socket);
    });
    socket.write(
      "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nTransfer-Encoding: chunked\r\nConnection: close\r\n\r\n",
    );
    this.#watches.set(socket, pump);
    void pump();
  }
}
