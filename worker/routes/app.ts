import { OpenAPIHono, z } from "@hono/zod-openapi";
import { dashboard } from "../dashboard/routes.ts";
import type { Env } from "../env.ts";
import { dnsLabel } from "../settings/fields.ts";
import { requireToken } from "./auth.ts";
import { readBody } from "./body.ts";
import { addFleetRoutes } from "./fleet.ts";
import { openApiDocument } from "./openapi.ts";
import { answerWithProblems } from "./responses.ts";
import { route, validate } from "./route.ts";

/** The Worker's front door. It checks the token, and hands whatever concerns one cluster to that cluster's object. */
export const app = new OpenAPIHono<{ Bindings: Env }>({ strict: false });
answerWithProblems(app);

route(
  app,
  {
    method: "get",
    path: "/healthz",
    summary: "Check that the Worker runs",
    answers: { 200: z.object({ status: z.string() }) },
  },
  (c) => c.json({ status: "ok" }),
);
app.get("/openapi.json", (c) => c.json(openApiDocument(app)));
app.route("/", dashboard);

app.use(requireToken);
addFleetRoutes(app);
app.all("/v1/clusters/:cluster/*", async (c) => {
  const { cluster } = validate(z.object({ cluster: dnsLabel }), c.req.param());
  const { url, method, headers } = c.req.raw;
  return c.env.CLUSTERS.getByName(cluster).fetch(url, { method, headers, body: await readBody(c.req.raw) });
});
