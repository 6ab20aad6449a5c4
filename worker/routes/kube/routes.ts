/** A read-only Kubernetes API over the watched resources. Its refusals leave as `Status` objects. */
import { z } from "@hono/zod-openapi";
import { apiVersionOf, type Resource } from "../../../src/kube/types.ts";
import { Refusal } from "../../base/refusal.ts";
import { discovery, type Freshness, type Moment } from "../../query/index.ts";
import { onlyReads } from "../http/auth.ts";
import { type ClusterApp, readerOf } from "../http/in-cluster.ts";
import { moment } from "../http/moment.ts";
import { validate } from "../http/parameters.ts";
import { Problem } from "../http/problem.ts";
import { freshness, type Reply, unchecked } from "../http/responses.ts";
import { route } from "../http/route.ts";
import { kubeObject } from "../http/schemas.ts";
import { ACCESS_REVIEWS, accessReview, readAccessReview } from "./access-review.ts";
import { formOf, readQuery } from "./parameters.ts";

const BASES = ["/v1/clusters/{cluster}/kube", "/v1/clusters/{cluster}/at/{moment}/kube"];

type Params = Partial<Record<"group" | "version" | "namespace" | "resource" | "name" | "moment", string>>;

function groupVersion({ group = "", version = "v1" }: Params): string {
  return apiVersionOf({ group, version });
}

function momentOf(params: Params): Moment | undefined {
  return validate(z.object({ moment: moment.optional() }), params).moment;
}

/** kubectl prints a `Warning`, so its user learns that the answer may be old. */
function headersOf(status: Freshness): Record<string, string> {
  const [gap] = status.gaps ?? [];
  const warning = gap
    ? `Watchpost did not see the cluster from ${gap.from} to ${gap.to ?? "now"}, so things may have been otherwise`
    : `this answer is from Watchpost's cache, which last heard from the cluster at ${status.lastContactAt ?? "an unknown time"}`;
  return {
    ...freshness(status, status.gaps),
    ...((gap || status.phase !== "live") && { warning: `299 - "${warning}"` }),
  };
}

function addDiscovery(app: ClusterApp, base: string): void {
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
    route(app, "get", base + path, {
      summary,
      needs: "share",
      answer: kubeObject,
      handle: (call) => ({ ...build(readerOf(call).queries.kube.resources, call.params) }),
    });
  }
}

function addAccessReview(app: ClusterApp, base: string): void {
  route(app, "post", base + ACCESS_REVIEWS, {
    summary: "Ask whether a request would be served, as Kubernetes clients do",
    needs: "share",
    body: accessReview,
    statuses: [201],
    answer: kubeObject,
    async handle(call) {
      const { req, params } = call;
      const { spec } = await readAccessReview(req.raw);
      const { verb, subresource, ...target } = spec.resourceAttributes;
      const isServed = !subresource && ["get", "list", ...(momentOf(params) ? [] : ["watch"])].includes(verb);
      const allowed = readerOf(call).queries.kube.follows(target) && isServed;
      return { kind: "SelfSubjectAccessReview", apiVersion: "authorization.k8s.io/v1", spec, status: { allowed } };
    },
  });
}

function addRead(app: ClusterApp, path: string): void {
  route(app, "get", path, {
    summary: `${path.endsWith("{name}") ? "Get a cached object" : "List or watch cached objects"}, as Kubernetes clients do`,
    needs: "share",
    query: readQuery,
    answer: kubeObject,
    async handle(call) {
      const { req, params, query } = call;
      const { namespace = "", resource: plural = "", name }: Params = params;
      const { kube } = readerOf(call).queries;
      const [form, at] = [formOf(req.header("accept"), query.includeObject), momentOf(params)];
      const request = { ...query, apiVersion: groupVersion(params), plural, namespace, form, at };
      if (at && query.watch) throw new Problem(405, "the past cannot be watched.", { headers: { allow: "GET" } });
      if (name && query.watch) throw Refusal.ofField("watch", "goes with a list. Use fieldSelector=metadata.name=NAME");
      if (query.watch) {
        const { readable, writable } = new IdentityTransformStream();
        return answer(readable, await kube.watch(request, writable));
      }
      const { body, status } = name
        ? kube.get({ ...request, labelSelector: undefined, fieldSelector: undefined, name })
        : await kube.list(request);
      if (body) return answer(body, status);
      throw new Problem(404, `${plural} ${JSON.stringify(name)} not found`, { headers: headersOf(status) });
    },
  });
}

function answer(body: string | ReadableStream, status: Freshness): Reply<never> {
  // Without "identity", the runtime would gather a streamed body whole to compress it.
  const encoding = typeof body !== "string" && { "content-encoding": "identity" };
  const headers = { ...headersOf(status), ...encoding, "content-type": "application/json" };
  return unchecked(new Response(body, { headers }));
}

export function addKubeRoutes(app: ClusterApp): void {
  for (const base of BASES) {
    const everything = `${base.replace(/\{(\w+)\}/g, ":$1")}/*`;
    app.use(everything, ({ req }, next) => {
      momentOf(req.param());
      if (onlyReads(req)) return next();
      const detail = "Watchpost's cache is read-only. Send writes to the cluster itself.";
      throw new Problem(405, detail, { headers: { allow: "GET" } });
    });
    addDiscovery(app, base);
    addAccessReview(app, base);
    for (const version of ["/api/v1", "/apis/{group}/{version}"]) {
      for (const scope of ["", "/namespaces/{namespace}"]) {
        for (const tail of ["", "/{name}"]) addRead(app, `${base}${version}${scope}/{resource}${tail}`);
      }
    }
    app.use(everything, ({ req }) => {
      // For a subresource, a 404 would say that the object does not exist.
      const status = /\/kube\/apis?\//.test(req.path) ? 403 : 404;
      throw new Problem(
        status,
        "Watchpost's cache serves only discovery, get, list and watch. Ask the cluster itself.",
      );
    });
  }
}
