import type { IncomingMessage, ServerResponse } from "node:http";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";

/** Answers the Worker's `env.NAME.fetch()`. The URL's scheme is always `http:`, and the signal ends with the call. */
export type ServiceBinding = (request: Request) => Response | Promise<Response>;

/** miniflare's own `fetch` bindings never learn that the Worker hung up, which would leak every watch. */
export function toNodeHandler(binding: ServiceBinding) {
  return async (incoming: IncomingMessage, outgoing: ServerResponse): Promise<void> => {
    const hangUp = new AbortController();
    outgoing.once("close", () => hangUp.abort());
    const { method = "GET", headers, url } = incoming;
    const body = method === "GET" || method === "HEAD" ? null : Readable.toWeb(incoming);
    const init = { method, headers, body, duplex: "half", signal: hangUp.signal };
    try {
      const request = new Request(`http://${headers.host}${url}`, init as RequestInit);
      // A Request's signal follows ours only while the Request is reachable.
      outgoing.once("close", () => request.signal);
      const response = await binding(request);
      outgoing.writeHead(response.status, [...response.headers].flat()).flushHeaders();
      await pipeline((response.body ?? []) as AsyncIterable<Uint8Array>, outgoing);
    } catch {
      // The Worker sees what a failed or broken connection looks like.
      outgoing.destroy();
    }
  };
}
