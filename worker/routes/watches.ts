import { z } from "@hono/zod-openapi";
import { failures, gap, sequence, watchSettings, watchView } from "../settings/index.ts";
import { type ClusterApp, clusterItem, clusterOf, readerOf } from "./http/in-cluster.ts";
import { addItemRoutes } from "./http/items.ts";
import { moment } from "./http/moment.ts";
import { freshness, jsonList, jsonText } from "./http/responses.ts";
import { route } from "./http/route.ts";
import { kubeObject, listOf, objectsQuery, orCounts, pageMetadata } from "./http/schemas.ts";

const path = "/v1/clusters/{cluster}/watches/{watch}";
const atQuery = z.object({ at: moment.optional() });
const objectsPage = listOf(kubeObject).extend({
  metadata: pageMetadata.extend({
    resourceVersion: z.string(),
    sequence,
    time: z.string().optional().describe("With at, the moment's time."),
    ...failures.shape,
  }),
  gaps: z.array(gap).optional().describe("With at, the gaps in which that moment lies."),
});

export function addWatchRoutes(app: ClusterApp): void {
  addItemRoutes(app, {
    noun: "watch",
    path,
    settings: watchSettings,
    view: watchView,
    ...clusterItem,
    list: (call) => readerOf(call).watches(),
    exists: ({ env, params }) => env.host.cluster?.watches.has(params.watch) ?? false,
    stored: (call) => clusterOf(call).watches.entry(call.params.watch).record.settings,
    read: (call) => readerOf(call).watch(call.params.watch),
    check: ({ env, params }, body) => env.host.check.watch(params.watch, body),
    put: async (call, body) => void (await clusterOf(call).watches.put(call.params.watch, body)),
    delete: (call) => clusterOf(call).deleteWatch(call.params.watch),
    drops: (call, settings) => (settings ? undefined : clusterOf(call).webhooks.dropsWithout(call.params.watch)),
  });
  route(app, "get", `${path}/objects`, {
    summary: "Query the cached objects of a watch or a set, now or at a moment",
    needs: "share",
    query: objectsQuery,
    answer: orCounts(objectsPage),
    async handle(call) {
      const reader = readerOf(call);
      const { items, counts, metadata, status } = await reader.queries.objects.page(
        reader.resolveOne(call.params.watch),
        call.query,
      );
      return jsonList(items, { counts, metadata, gaps: status.gaps }, freshness(status));
    },
  });
  for (const [kind, key] of Object.entries({ "cluster-scoped": "{name}", namespaced: "{namespace}/{name}" })) {
    route(app, "get", `${path}/objects/${key}`, {
      summary: `Read one ${kind} object`,
      needs: "share",
      query: atQuery,
      answer: kubeObject,
      handle(call) {
        const { watch, namespace = "", name } = call.params;
        const reader = readerOf(call);
        const { body, status } = reader.queries.objects.get(
          reader.resolveOne(watch),
          { namespace, name },
          call.query.at,
        );
        return jsonText(body, freshness(status, status.gaps));
      },
    });
  }
}
