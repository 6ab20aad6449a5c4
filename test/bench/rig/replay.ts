/**
 * An API server that plays a recording byte for byte. The simulated one gives objects UIDs, versions and times of its
 * own, which would pack better than the real ones, so it answers only discovery and the first, empty lists.
 */
import { setTimeout as sleep } from "node:timers/promises";
import { COLLECTIONS } from "../../../scripts/rollouts/index.ts";
import { serveFetch } from "../../../src/serve/http-bridge.ts";
import { SimulatedApiServer } from "../../../src/testing/index.ts";
import { now, until } from "../timing.ts";
import type { Recorded } from "./rollouts.ts";

const RESOURCES = new Map(Object.entries(COLLECTIONS).map(([resource, path]) => [path, resource]));

export async function startReplay() {
  const empty = new SimulatedApiServer({ resourceVersion: "1" });
  empty.install({ kind: "ReplicaSet", group: "apps", builtIn: true });
  const played: Recorded[] = [];
  const watches = new Set<(event: Recorded) => void>();

  function watch(resource: string, query: URLSearchParams) {
    const from = Number(query.get("resourceVersion"));
    const { readable, writable } = new TextEncoderStream();
    const writer = writable.getWriter();
    const send = (event: Recorded) => {
      if (event.resource !== resource || Number(event.object.metadata?.resourceVersion) <= from) return;
      writer.write(event.line).catch(() => watches.delete(send));
    };
    played.forEach(send);
    watches.add(send);
    const end = () => watches.delete(send) && writer.close().catch(() => {});
    setTimeout(end, Number(query.get("timeoutSeconds") ?? 1800) * 1000).unref();
    return new Response(readable, { headers: { "content-type": "application/json" } });
  }

  const server = await serveFetch((request) => {
    const { pathname, searchParams: query } = new URL(request.url);
    const resource = RESOURCES.get(pathname);
    if (query.has("sendInitialEvents")) return new Response(null, { status: 422 });
    // A reconnect asks for the version first, and would take the empty server for a restored one.
    const resourceVersion = played.findLast((event) => event.resource === resource)?.object.metadata?.resourceVersion;
    if (resourceVersion && query.get("limit") === "1")
      return Response.json({ metadata: { resourceVersion }, items: [] });
    return resource && query.has("watch") ? watch(resource, query) : empty.handle(request);
  });
  return {
    ...server,
    /** Waits for a watch of each resource, and then sends the events in their order, on a schedule. */
    async play(events: Recorded[], everyMs: number) {
      await until("every watch", () => watches.size >= RESOURCES.size);
      const start = now();
      for (const [index, event] of events.entries()) {
        await sleep(Math.max(0, start + index * everyMs - now()));
        played.push(event);
        for (const send of watches) send(event);
      }
    },
  };
}
