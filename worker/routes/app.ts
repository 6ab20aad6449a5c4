import { z } from "@hono/zod-openapi";
import { dashboard } from "../dashboard/routes.ts";
import type { Env } from "../fleet/index.ts";
import { isRead, requireToken } from "./auth.ts";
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
app.use((c, next) => (isRead(c.req.method) ? next() : limitBody(c, next)));
app.all("/v1/clusters/:cluster/*", async ({ req, env }) => {
  const { url, method, headers } = req.raw;
  const body = isRead(method) ? null : await req.arrayBuffer();
  return env.CLUSTERS.getByName(readParams(req).cluster).fetch(url, { method, headers, body });
});
