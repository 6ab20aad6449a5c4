/** A read-only Kubernetes API over the watched resources. Its refusals leave as `Status` objects. */
import { z } from "@hono/zod-openapi";
import { apiVersionOf, type Resource } from "../../../src/kube/types.ts";
import { discovery, type Freshness } from "../../query/index.ts";
import { isRead } from "../auth.ts";
import type { ClusterApp } from "../cluster-app.ts";
import { Problem } from "../problem.ts";
import { freshness, unchecked } from "../responses.ts";
import { route } from "../route.ts";
import { kubeObject, objectsQuery } from "../schemas.ts";

const BASE = "/v1/clusters/{cluster}/kube";

const readQuery = objectsQuery.omit({ namespace: true }).extend({
  limit: z.coerce.number().int().min(0).default(0).describe("The most items in a page. With none, all are streamed."),
  resourceVersion: z
    .literal("0", "the cache has only the latest version that it saw. Leave it out, or send 0")
    .optional(),
});

type Params = Partial<Record<"group" | "version" | "namespace" | "resource" | "name", string>>;

function groupVersion({ group = "", version = "v1" }: Params): string {
  return apiVersionOf({ group, version });
}

/** Whether the first form in `Accept` that can be served is metadata alone. */
function wantsMetadata(accept = ""): boolean {
  const servable = accept.split(",").find((type) => !/protobuf|as=(?!PartialObjectMetadata)/.test(type));
  return servable?.includes("as=PartialObjectMetadata") ?? false;
}

/** kubectl prints a `Warning`, so its user learns that the answer may be old. */
function headersOf(status: Freshness): Record<string, string> {
  const warning = `this answer is from Watchpost's cache, which last heard from the cluster at ${status.lastContactAt ?? "an unknown time"}`;
  return { ...freshness(status), ...(status.phase !== "live" && { warning: `299 - "${warning}"` }) };
}

function addDiscovery(app: ClusterApp): void {
  const { VERSION, coreVersions, apiResources, apiGroups, apiGroup } = discovery;
  const documents: [string, string, (watched: Resource[], params: Params) => object][] = [
    ["/version", "Read the version, as Kubernetes clients ask for it", () => VERSION],
    ["/api", "Discover the core versions", coreVersions],
    ["/api/v1", "Discover the watched core resources", (watched) => apiResources(watched, "v1")],
    ["/apis", "Discover the watched groups", apiGroups],
    ["/apis/{group}", "Discover a group's versions", (watched, { group = "" }) => apiGroup(watched, group)],
    ["/apis/{group}/{version}", "Discover a group's watched resources", (w, p) => apiResources(w, groupVersion(p))],
  ];
  for (const [path, summary, build] of documents) {
    route(app, "get", BASE + path, {
      summary,
      answer: kubeObject,
      handle: ({ env, params }) => ({ ...build(env.host.get(params.cluster).queries.kube.resources, params) }),
    });
  }
}

function addRead(app: ClusterApp, path: string): void {
  route(app, "get", path, {
    summary: `${path.endsWith("{name}") ? "Get a cached object" : "List cached objects"}, as Kubernetes clients do`,
    query: readQuery,
    answer: kubeObject,
    async handle({ env, req, params, query }) {
      const { namespace = "", resource: plural = "", name }: Params = params;
      const { kube } = env.host.get(params.cluster).queries;
      const request = {
        apiVersion: groupVersion(params),
        plural,
        namespace,
        metadataOnly: wantsMetadata(req.header("accept")),
      };
      const { body, status } = name ? kube.get({ ...request, name }) : await kube.list({ ...query, ...request });
      const headers = headersOf(status);
      if (!body) throw new Problem(404, `${plural} ${JSON.stringify(name)} not found`, { headers });
      // Without "identity", the runtime would gather a streamed body whole to compress it.
      if (typeof body !== "string") headers["content-encoding"] = "identity";
      return unchecked(new Response(body, { headers: { ...headers, "content-type": "application/json" } }));
    },
  });
}

export function addKubeRoutes(app: ClusterApp): void {
  const everything = "/v1/clusters/:cluster/kube/*";
  app.use(everything, ({ req }, next) => {
    const refuse = (detail: string): Problem => new Problem(405, detail, { headers: { allow: "GET" } });
    if (!isRead(req.method)) throw refuse("Watchpost's cache is read-only. Send writes to the cluster itself.");
    if (/^(?!(0|false)$)/i.test(req.query("watch") ?? "false")) {
      throw refuse("Watchpost's cache cannot be watched here. Follow /v1/clusters/{cluster}/events instead.");
    }
    return next();
  });
  addDiscovery(app);
  for (const version of ["/api/v1", "/apis/{group}/{version}"]) {
    for (const scope of ["", "/namespaces/{namespace}"]) {
      for (const tail of ["", "/{name}"]) addRead(app, `${BASE}${version}${scope}/{resource}${tail}`);
    }
  }
  app.use(everything, ({ req }) => {
    // For a subresource, a 404 would say that the object does not exist.
    const status = /\/kube\/apis?\//.test(req.path) ? 403 : 404;
    throw new Problem(status, "Watchpost's cache serves only discovery, get and list. Ask the cluster itself.");
  });
}
