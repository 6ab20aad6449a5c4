import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { Readable } from "node:stream";

export type FetchHandler = (request: Request) => Response | Promise<Response>;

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
  return (incoming: IncomingMessage, outgoing: ServerResponse): Promise<void> =>
    relay(handler, incoming, outgoing).catch(() => void outgoing.destroy());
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

function toRequest(incoming: IncomingMessage, signal: AbortSignal): Request {
  const { method = "GET", url, headersDistinct } = incoming;
  const headers = Object.entries(headersDistinct).flatMap(([name, values = []]) =>
    values.map((value): [string, string] => [name, value]),
  );
  const body = method === "GET" || method === "HEAD" ? null : Readable.toWeb(incoming);
  const init = { method, headers, body, signal, duplex: "half" };
  return new Request(`http://${incoming.headers.host}${url}`, init as RequestInit);
}

async function relay(handler: FetchHandler, incoming: IncomingMessage, outgoing: ServerResponse): Promise<void> {
  const disconnect = new AbortController();
  const request = toRequest(incoming, disconnect.signal);
  // The listener holds the request: once that is collected, its signal no longer follows ours.
  outgoing.on("close", () => {
    if (!outgoing.writableFinished && !request.signal.aborted) disconnect.abort();
  });
  const response = await handler(request);
  const reader = response.body?.getReader();
  const cancel = (): void => void reader?.cancel().catch(() => {});
  if (disconnect.signal.aborted) return cancel();
  outgoing.on("close", cancel);

  response.headers.forEach((value, name) => {
    outgoing.appendHeader(name, value);
  });
  outgoing.writeHead(response.status).flushHeaders();
  try {
    while (reader && request.method !== "HEAD") {
      const { done, value } = await reader.read();
      if (done) break;
      if (!outgoing.write(value)) await once(outgoing, "drain", { signal: disconnect.signal });
    }
    outgoing.end();
  } catch {
    // What the body gave before it failed still reaches the client.
    outgoing.socket?.destroySoon();
  }
}
