import { z } from "@hono/zod-openapi";
import { viewWatch } from "../cluster/index.ts";
import { sequence, watchSettings, watchView } from "../settings/index.ts";
import type { ClusterApp } from "./cluster-app.ts";
import { addItemRoutes } from "./items.ts";
import { moment } from "./moment.ts";
import { freshness, jsonList, jsonText } from "./responses.ts";
import { route } from "./route.ts";
import { kubeObject, listOf, objectsQuery, pageMetadata } from "./schemas.ts";

const collection = "/v1/clusters/{cluster}/watches";
const path = `${collection}/{watch}`;
const atQuery = z.object({ at: moment.optional() });
const objectsPage = listOf(kubeObject).extend({
  metadata: pageMetadata.extend({
    resourceVersion: z.string(),
    sequence,
    time: z.string().optional().describe("With at, the moment's time."),
  }),
});

export function addWatchRoutes(app: ClusterApp): void {
  route(app, "get", collection, {
    summary: "List a cluster's watches",
    answer: listOf(watchView),
    handle: ({ env, params }) => ({ items: env.host.get(params.cluster).watches.all().map(viewWatch) }),
  });
  addItemRoutes(app, {
    noun: "watch",
    path,
    settings: watchSettings,
    view: watchView,
    exists: (host, { watch }) => host.cluster?.watches.find(watch) !== undefined,
    stored: (host, { cluster, watch }) => host.get(cluster).watches.get(watch).record.settings,
    read: (host, { cluster, watch }) => viewWatch(host.get(cluster).watches.get(watch)),
    put: async (host, { cluster, watch }, body) => void (await host.get(cluster).watches.put(watch, body)),
    delete: (host, { cluster, watch }) => host.get(cluster).deleteWatch(watch),
  });
  route(app, "get", `${path}/objects`, {
    summary: "Query cached objects, now or at a moment",
    query: objectsQuery.extend(atQuery.shape),
    answer: objectsPage,
    async handle({ env, params, query }) {
      const { items, metadata, status } = await env.host.get(params.cluster).queries.objects.page(params.watch, query);
      return jsonList(items, { metadata }, freshness(status));
    },
  });
  for (const [kind, key] of Object.entries({ "cluster-scoped": "{name}", namespaced: "{namespace}/{name}" })) {
    route(app, "get", `${path}/objects/${key}`, {
      summary: `Read one ${kind} object`,
      query: atQuery,
      answer: kubeObject,
      handle({ env, params: { cluster, watch, namespace = "", name }, query: { at } }) {
        const { body, status } = env.host.get(cluster).queries.objects.get(watch, { namespace, name }, at);
        return jsonText(body, freshness(status));
      },
    });
  }
}
