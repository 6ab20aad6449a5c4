import { z } from "@hono/zod-openapi";
import { queryObject, queryObjects } from "../cluster/queries.ts";
import { viewWatch } from "../cluster/views.ts";
import { parseSettings } from "../settings/fields.ts";
import { sequence } from "../settings/status.ts";
import { watchSettings } from "../settings/watch.ts";
import type { ClusterApp } from "./cluster-app.ts";
import { addItemRoutes } from "./items.ts";
import { contactHeader, itemsText, jsonText } from "./responses.ts";
import { listOf, route } from "./route.ts";
import { kubeObject, objectsQuery, pageMetadata, watchView } from "./schemas.ts";

const collection = "/v1/clusters/{cluster}/watches";
const path = `${collection}/{watch}`;
const objectsPage = listOf(kubeObject).extend({
  metadata: pageMetadata.extend({ resourceVersion: z.string(), sequence }),
});

export function addWatchRoutes(app: ClusterApp): void {
  route(
    app,
    { method: "get", path: collection, summary: "List a cluster's watches", answers: { 200: listOf(watchView) } },
    (c, { params }) => c.json({ items: c.env.host.get(params.cluster).watches.all().map(viewWatch) }),
  );
  addItemRoutes(app, {
    noun: "watch",
    path,
    settings: watchSettings,
    view: watchView,
    exists: (host, { watch }) => host.cluster?.watches.find(watch) !== undefined,
    stored: (host, { cluster, watch }) => host.get(cluster).watches.get(watch).record.settings,
    read: (host, { cluster, watch }) => viewWatch(host.get(cluster).watches.get(watch)),
    check: (host, { watch }, body) => host.cluster?.watches.check(watch, body) ?? parseSettings(watchSettings, body),
    put: async (host, { cluster, watch }, body) => void (await host.get(cluster).watches.put(watch, body)),
    delete: (host, { cluster, watch }) => host.get(cluster).deleteWatch(watch),
  });
  route(
    app,
    {
      method: "get",
      path: `${path}/objects`,
      summary: "Query cached objects",
      query: objectsQuery,
      answers: { 200: objectsPage },
    },
    async (c, { params, query }) => {
      const { items, metadata, status } = await queryObjects(c.env.host.get(params.cluster), params.watch, query);
      return jsonText(itemsText(items, { metadata }), contactHeader(status.lastContactAt));
    },
  );
  for (const [tail, kind] of [
    ["{name}", "cluster-scoped"],
    ["{namespace}/{name}", "namespaced"],
  ]) {
    route(
      app,
      {
        method: "get",
        path: `${path}/objects/${tail}`,
        summary: `Read one ${kind} object`,
        answers: { 200: kubeObject },
      },
      (c, { params: { cluster, watch, namespace = "", name } }) => {
        const { body, lastContactAt } = queryObject(c.env.host.get(cluster), watch, { namespace, name });
        return jsonText(body, contactHeader(lastContactAt));
      },
    );
  }
}
