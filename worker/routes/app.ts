import { z } from "@hono/zod-openapi";
import type { Context } from "hono";
import { dashboard } from "../dashboard/routes.ts";
import type { Env } from "../env.ts";
import { requireToken } from "./auth.ts";
import { limitBody } from "./body.ts";
import { addFleetRoutes } from "./fleet.ts";
import { addOpenApiRoute } from "./openapi.ts";
import { readParams } from "./parameters.ts";
import { appWithProblems } from "./refusals.ts";
import { route } from "./route.ts";

/** The Worker's front door. It checks the token, and hands whatever concerns one cluster to that cluster's object. */
export const app = appWithProblems<Env>();

route(app, "get", "/healthz", {
  summary: "Check that the Worker runs",
  security: [],
  answer: z.object({ status: z.string() }),
  handle: () => ({ status: "ok" }),
});
addOpenApiRoute(app);
app.route("/", dashboard);

app.use(requireToken);
addFleetRoutes(app);
// `fetch` allows no body on a GET or HEAD, so one that comes with them is left unread.
app.get("/v1/clusters/:cluster/*", (c) => forward(c, null));
app.all("/v1/clusters/:cluster/*", limitBody, async (c) => forward(c, await c.req.arrayBuffer()));

function forward({ req, env }: Context<{ Bindings: Env }>, body: ArrayBuffer | null): Promise<Response> {
  const { cluster } = readParams(req);
  return env.CLUSTERS.getByName(cluster).fetch(req.url, { method: req.method, headers: req.raw.headers, body });
}
