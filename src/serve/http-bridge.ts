import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { createRequest, sendResponse } from "@remix-run/node-fetch-server";

export type FetchHandler = (request: Request) => Response | Promise<Response>;

/** A failure in Node reaches workerd without its cause. So an answer with this header stands for one, and holds the cause. */
export const ERROR_HEADER = "watchpost-error";

export interface FetchServer {
  /** Such as `http://127.0.0.1:40123`, with no trailing slash. */
  url: string;
  /** Stops listening and breaks open connections. */
  close(): Promise<void>;
}

/**
 * A handler or body that throws breaks the connection instead of answering 500, so that a network failure behind the
 * bridge is a network failure in front of it.
 */
export function toNodeHandler(handler: FetchHandler) {
  return async (incoming: IncomingMessage, outgoing: ServerResponse): Promise<void> => {
    try {
      const request = createRequest(incoming, outgoing);
      // The listener holds the request: once that is collected, its signal no longer aborts.
      outgoing.once("close", () => request);
      const response = await handler(request);
      if (request.signal.aborted) return await response.body?.cancel();
      const sent = sendResponse(outgoing, response);
      // A quiet watch has no first chunk for its headers to go with.
      if (!outgoing.writableEnded) outgoing.flushHeaders();
      await sent;
    } catch {
      // What the body gave before it failed still reaches the client.
      outgoing.socket?.destroySoon();
    }
  };
}

/**
 * Serves a fetch handler on 127.0.0.1, for the tests and the demo.
 *
 * @example
 * const { url, close } = await serveFetch(new SimulatedApiServer().handle);
 */
export async function serveFetch(handler: FetchHandler, { port = 0 }: { port?: number } = {}): Promise<FetchServer> {
  const server = createServer(toNodeHandler(handler));
  await once(server.listen(port, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    close: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
}
