/** A read-only Kubernetes API over the watched resources. Its refusals leave as `Status` objects. */
import { z } from "@hono/zod-openapi";
import { apiVersionOf } from "../../../src/kube/types.ts";
import type { Cluster } from "../../cluster/cluster.ts";
import { Problem } from "../../problem.ts";
import { isRead } from "../auth.ts";
import type { ClusterApp } from "../cluster-app.ts";
import { unchecked } from "../responses.ts";
import { route } from "../route.ts";
import { kubeObject, objectsQuery } from "../schemas.ts";
import { watchesOf } from "./coverage.ts";
import { apiGroup, apiGroups, apiResources, coreVersions, VERSION } from "./discovery.ts";
import { getObject, listObjects } from "./read.ts";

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

function addDiscovery(app: ClusterApp): void {
  const documents: [string, string, (cluster: Cluster, params: Params) => object][] = [
    ["/version", "Read the version, as Kubernetes clients ask for it", () => VERSION],
    ["/api", "Discover the core versions", coreVersions],
    ["/api/v1", "Discover the watched core resources", (cluster) => apiResources(cluster, "v1")],
    ["/apis", "Discover the watched groups", apiGroups],
    ["/apis/{group}", "Discover a group's versions", (cluster, { group = "" }) => apiGroup(cluster, group)],
    ["/apis/{group}/{version}", "Discover a group's watched resources", (c, p) => apiResources(c, groupVersion(p))],
  ];
  for (const [path, summary, build] of documents) {
    route(app, "get", BASE + path, {
      summary,
      answer: kubeObject,
      handle: ({ env, params }) => ({ ...build(env.host.get(params.cluster), params) }),
    });
  }
}

function addRead(app: ClusterApp, path: string): void {
  route(app, "get", path, {
    summary: `${path.endsWith("{name}") ? "Get a cached object" : "List cached objects"}, as Kubernetes clients do`,
    query: readQuery,
    answer: kubeObject,
    async handle({ env, req, params, query }) {
      const { namespace = "", resource = "", name }: Params = params;
      const cluster = env.host.get(params.cluster);
      const watched = watchesOf(cluster, groupVersion(params), resource);
      if (watched.resource.namespaced ? name && !namespace : namespace) {
        const remedy = namespace ? "cluster-scoped. Leave out" : "namespaced. Give";
        throw new Problem(400, `${resource} are ${remedy} the namespace.`);
      }
      const request = { namespace, metadataOnly: wantsMetadata(req.header("accept")) };
      if (name) return unchecked(getObject(watched, { ...request, name }));
      return unchecked(await listObjects(cluster, watched, { ...query, ...request }));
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
