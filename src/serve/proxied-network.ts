/** workerd knows no proxy, so behind one the Worker's requests go out through this process. */
import type { IncomingHttpHeaders, IncomingMessage, ServerResponse } from "node:http";
import type { WorkerOptions } from "miniflare";
import { type Dispatcher, stream } from "undici";
import { messageOf } from "../kube/errors.ts";
import { helperConfig } from "./helper-worker.ts";
import { ERROR_HEADER } from "./http-bridge.ts";

const URL_HEADER = "watchpost-url";
const OF_ONE_HOP = ["host", "connection", "keep-alive", "transfer-encoding", "mf-custom-node-service"];

/** A request reaches Node without its scheme, and a failure there reaches workerd without its cause. This carries both. */
const HANDLER = `async fetch(request, env) {
  const marked = new Request(request, { redirect: "manual" });
  marked.headers.set("${URL_HEADER}", request.url);
  const response = await env.NODE.fetch(marked);
  const error = response.headers.get("${ERROR_HEADER}");
  if (error !== null) throw new Error(decodeURI(error));
  return response;
}`;

/** A Worker whose `fetch` is the network, as `dispatcher` reaches it. */
export function proxiedNetwork(dispatcher: Dispatcher): WorkerOptions {
  return {
    config: {
      ...helperConfig("network", HANDLER),
      env: { NODE: { type: "node-handler", handler: (incoming, outgoing) => forward(dispatcher, incoming, outgoing) } },
    },
  };
}

async function forward(dispatcher: Dispatcher, incoming: IncomingMessage, outgoing: ServerResponse): Promise<void> {
  const { method = "GET", headers } = incoming;
  const hungUp = new AbortController();
  outgoing.once("close", () => hungUp.abort());
  const body = method === "GET" ? null : incoming;
  // The Worker has deadlines of its own.
  const request = { method, headers: passedOn(headers), body, headersTimeout: 0, bodyTimeout: 0, allowH2: false };
  try {
    await stream(String(headers[URL_HEADER]), { ...request, dispatcher, signal: hungUp.signal }, (answer) => {
      outgoing.writeHead(answer.statusCode, passedOn(answer.headers)).flushHeaders();
      return outgoing;
    });
  } catch (error) {
    if (outgoing.headersSent) outgoing.destroy();
    else outgoing.writeHead(502, { [ERROR_HEADER]: encodeURI(messageOf(error)) }).end();
  }
}

function passedOn(headers: IncomingHttpHeaders): IncomingHttpHeaders {
  const own = [...OF_ONE_HOP, URL_HEADER, ERROR_HEADER];
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !own.includes(name)));
}
