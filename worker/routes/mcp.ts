import { type OpenAPIHono, z } from "@hono/zod-openapi";
import { Api } from "../../src/api/index.ts";
import { isLoopback } from "../../src/kube/addresses.ts";
import { messageOf } from "../../src/kube/errors.ts";
import { toolsOf } from "../../src/mcp/tools.ts";
import { type Env, NO_RELAYS } from "../fleet/index.ts";
import { Problem } from "./http/problem.ts";
import { unchecked } from "./http/responses.ts";
import { route } from "./http/route.ts";

type App = OpenAPIHono<{ Bindings: Env }>;

export function addMcpRoute(app: App): void {
  route(app, "post", "/mcp", {
    summary: "Give an AI assistant read-only tools, by the Model Context Protocol",
    needs: "share",
    body: z.looseObject({ jsonrpc: z.literal("2.0") }),
    answer: z.looseObject({ jsonrpc: z.literal("2.0") }),
    text: "text/event-stream",
    statuses: [200, 202],
    async handle({ req, env }) {
      requireKnownOrigin(req.header("origin"), env);
      if (!env.RELAYS) throw new Problem(503, NO_RELAYS);
      // To word an answer can take more CPU time than the free plan gives a Worker's request. A Durable Object has more.
      const request = new Request(req.url, { method: "POST", headers: req.raw.headers, body: await req.arrayBuffer() });
      return unchecked(await env.RELAYS.getByName("mcp").mcp(request));
    },
  });
}

/** The protocol asks for this, so that no web page can reach a local server by rebinding its own name. */
function requireKnownOrigin(origin: string | undefined, env: Env): void {
  const isOwn = origin === URL.parse(env.WATCHPOST_PUBLIC_URL ?? "")?.origin;
  if (!origin || isOwn || isLoopback(origin)) return;
  throw new Problem(403, "/mcp takes no request from a web page of another origin.");
}

/** The tools call the routes with the request's own token. */
export async function answerMcp(app: App, request: Request, env: Env): Promise<Response> {
  const authorization = request.headers.get("authorization") ?? "";
  const api = new Api({
    url: new URL(request.url).origin,
    fetch: async (url, init) =>
      app.fetch(new Request(url, { ...init, headers: { ...init.headers, authorization } }), env),
    noAnswer: (cause) => `Watchpost did not answer: ${messageOf(cause)}. Try again.`,
    notWatchpost: ({ status }) => `Watchpost answered HTTP ${status}. Try again.`,
    unauthorized: "the token is no longer accepted.",
  });
  // The SDK builds its schemas as it loads, which a Worker that serves no assistant should not pay for.
  const { answerHttp } = await import("../../src/mcp/server.ts");
  return answerHttp(request, toolsOf(api));
}
