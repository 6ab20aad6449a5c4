import { type OpenAPIHono, z } from "@hono/zod-openapi";
import { collectSamples, listClusters, queryFleet } from "../cluster/fleet.ts";
import { formatSamples } from "../cluster/metrics.ts";
import type { Env } from "../env.ts";
import { dnsLabel } from "../settings/fields.ts";
import { clusterStatus } from "../settings/status.ts";
import { itemsText, jsonText } from "./responses.ts";
import { listOf, route } from "./route.ts";
import { clusterView, kubeObject, objectsQuery, pageMetadata } from "./schemas.ts";

const silentCluster = z
  .object({ name: z.string(), status: clusterStatus.pick({ lastError: true }).extend({ phase: z.literal("unknown") }) })
  .describe("A cluster whose Durable Object did not answer.");

const fleetPage = listOf(z.object({ cluster: z.string(), object: kubeObject })).extend({
  metadata: pageMetadata,
  unavailable: z.array(z.object({ cluster: z.string(), detail: z.string() })).describe("Clusters that did not answer."),
  stale: z
    .array(z.object({ cluster: z.string(), lastContactAt: z.string().nullable() }))
    .describe("Clusters that answered from the cache while their watch is not live."),
});

export function addFleetRoutes(app: OpenAPIHono<{ Bindings: Env }>): void {
  route(
    app,
    {
      method: "get",
      path: "/v1/clusters",
      summary: "List the clusters",
      answers: { 200: listOf(z.union([clusterView, silentCluster])) },
    },
    async (c) => c.json({ items: await listClusters(c.env) }),
  );
  route(
    app,
    {
      method: "get",
      path: "/v1/objects",
      summary: "Query a watch's objects in every cluster that has it",
      query: objectsQuery.extend({ watch: dnsLabel }),
      answers: { 200: fleetPage },
    },
    async (c, { query: { watch, ...request } }) => {
      const { items, ...rest } = await queryFleet(c.env, watch, request);
      return jsonText(itemsText(items, rest));
    },
  );
  route(
    app,
    {
      method: "get",
      path: "/metrics",
      summary: "Read Prometheus metrics",
      answers: { 200: { "text/plain": z.string() } },
    },
    async (c) =>
      c.body(formatSamples(await collectSamples(c.env)), 200, { "content-type": "text/plain; version=0.0.4" }),
  );
}
