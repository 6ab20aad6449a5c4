import { z } from "@hono/zod-openapi";
import { parseOrUndefined, valueAt } from "../../src/kube/json.ts";
import { dashboard } from "../dashboard/routes.ts";
import { checkReady, type Env } from "../fleet/index.ts";
import { locationHint } from "../settings/index.ts";
import { screenAgent } from "./agent.ts";
import { addDirectoryBackupRoutes } from "./backup.ts";
import { addFleetRoutes } from "./fleet.ts";
import { AUDIT_PATH, identify, isRead, onlyReads, requireAccess } from "./http/auth.ts";
import { limitBody, limitLine, MAX_BODY_BYTES } from "./http/body.ts";
import { readParams } from "./http/parameters.ts";
import { appWithProblems } from "./http/refusals.ts";
import { jsonText } from "./http/responses.ts";
import { route } from "./http/route.ts";
import { addMcpRoute } from "./mcp.ts";
import { addTokenRoutes } from "./tokens.ts";

/** scripts/bundle-worker.js fills it in. To build it takes more CPU time than the free plan gives a request. */
declare const OPENAPI_DOCUMENT: string;

const RESTORE = /^\/v1\/clusters\/[^/]+\/restore\/?$/;
const CLUSTER = /^\/v1\/clusters\/[^/]+\/?$/;

/** The Worker's front door. It checks the token, and hands whatever concerns one cluster to that cluster's object. */
export const app = appWithProblems<Env>();

route(app, "get", "/healthz", {
  summary: "Check that the Worker runs",
  needs: "nothing",
  answer: z.object({ status: z.string() }),
  handle: () => ({ status: "ok" }),
});
route(app, "get", "/readyz", {
  summary: "Check that storage works, and that no binding is missing",
  needs: "nothing",
  answer: z.object({ status: z.string() }),
  handle: ({ env }) => checkReady(env).then(() => ({ status: "ok" })),
});
route(app, "get", "/openapi.json", {
  summary: "Read this document",
  needs: "nothing",
  answer: z.looseObject({}),
  handle: () => jsonText(OPENAPI_DOCUMENT),
});
app.route("/", dashboard);

app.get("/v1/clusters/:cluster/agent", async ({ req, env }) => {
  const cluster = req.param("cluster");
  await screenAgent(req, env, cluster);
  return env.CLUSTERS.getByName(cluster).fetch(req.url, { method: req.method, headers: req.raw.headers });
});

// Each route checks again. This answers for those that do not exist, and wakes no cluster for a request that must fail.
app.use(async ({ req, env }, next) => {
  const { grant } = await identify(req, env);
  const need = RESTORE.test(req.path)
    ? "admin"
    : AUDIT_PATH.test(req.path)
      ? "audit"
      : onlyReads(req)
        ? "share"
        : "write";
  requireAccess(grant, need, /^\/v1\/clusters\/([^/]+)/.exec(req.path)?.[1]);
  await next();
});
addFleetRoutes(app);
// Its body has a limit of its own, and is never held whole.
app.post("/v1/clusters/:cluster/audit", ({ req, env }) => {
  const { url, method, headers, body } = req.raw;
  return env.CLUSTERS.getByName(readParams(req).cluster).fetch(url, { method, headers, body });
});
// `fetch` allows no body on a GET or HEAD, so one that comes with them is left unread.
app.use((c, next) => (isRead(c.req.method) ? next() : (RESTORE.test(c.req.path) ? limitLine : limitBody)(c, next)));
addMcpRoute(app);
addTokenRoutes(app);
addDirectoryBackupRoutes(app);
app.all("/v1/clusters/:cluster/*", async ({ req, env }) => {
  const { url, method, headers } = req.raw;
  const body = isRead(method) ? null : await req.arrayBuffer();
  const object = env.CLUSTERS.getByName(readParams(req).cluster, { locationHint: hintIn(req.path, body) });
  return object.fetch(url, { method, headers, body });
});

/** An object is placed when it is first asked for. That is with a cluster's settings, or the first line of its backup. */
function hintIn(path: string, body: ArrayBuffer | null): DurableObjectLocationHint | undefined {
  // A backup's later lines can be too long to parse within the Worker's CPU time.
  if (!body || body.byteLength > MAX_BODY_BYTES || !(CLUSTER.test(path) || RESTORE.test(path))) return undefined;
  const settings = parseOrUndefined(new TextDecoder().decode(body));
  return locationHint.safeParse(valueAt(settings, ["locationHint"])).data;
}
