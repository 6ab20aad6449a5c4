import { type OpenAPIHono, z } from "@hono/zod-openapi";
import { defaultsOf, RULE_NAMES, RULES } from "../../src/preset/index.ts";
import { formatSamples } from "../cluster/index.ts";
import type { Env } from "../fleet/index.ts";
import { collectSamples, listClusters, queryFleet } from "../fleet/index.ts";
import {
  type AlertSettings,
  alertSettings,
  clusterStatus,
  clusterView,
  failures,
  gap,
  watchName,
} from "../settings/index.ts";
import { jsonList, unchecked } from "./http/responses.ts";
import { route } from "./http/route.ts";
import { kubeObject, listOf, objectsQuery, orCounts, pageMetadata } from "./http/schemas.ts";

const silentCluster = z
  .object({ name: z.string(), status: clusterStatus.pick({ lastError: true }).extend({ phase: z.literal("unknown") }) })
  .describe("A cluster whose Durable Object did not answer.");

const clusterList = listOf(z.union([clusterView, silentCluster]));
const fleetPage = listOf(z.object({ cluster: z.string(), object: kubeObject })).extend({
  metadata: pageMetadata.extend({ time: z.string().optional(), ...failures.shape }),
  gaps: z
    .array(gap.extend({ cluster: z.string() }))
    .optional()
    .describe("With at, the gaps in which that time lies."),
  unavailable: z.array(z.object({ cluster: z.string(), detail: z.string() })).describe("Clusters that did not answer."),
  unwatched: z
    .array(z.object({ cluster: z.string() }))
    .describe("Clusters that have no such watch, or none that holds the namespace."),
  stale: z
    .array(z.object({ cluster: z.string(), lastContactAt: z.string().nullable() }))
    .describe("Clusters that answered from the cache while their watch is not live."),
});

export function addFleetRoutes(app: OpenAPIHono<{ Bindings: Env }>): void {
  route(app, "get", "/v1/clusters", {
    summary: "List the clusters",
    needs: "share",
    answer: clusterList,
    handle: async ({ env, grant }) => ({ items: await listClusters(env, grant) }) as z.output<typeof clusterList>,
  });
  route(app, "get", "/v1/objects", {
    summary: "Query a watch's objects in every cluster that has it, now or at a time",
    needs: "share",
    query: objectsQuery.extend({ watch: watchName }),
    answer: orCounts(fleetPage),
    async handle({ env, grant, query: { watch, ...request } }) {
      const { items, ...rest } = await queryFleet(env, grant, watch, request);
      return jsonList(items, rest);
    },
  });
  route(app, "get", "/v1/rules", {
    summary: "List the built-in rules for alerts",
    needs: "share",
    answer: listOf(alertSettings.extend({ name: z.string(), resources: z.array(z.string()) })),
    handle: () => ({
      items: RULE_NAMES.map((name) => ({
        name,
        resources: RULES[name].resources,
        ...(defaultsOf(name) as AlertSettings),
      })),
    }),
  });
  route(app, "get", "/metrics", {
    summary: "Read Prometheus metrics",
    needs: "share",
    text: "text/plain",
    async handle({ env, grant }) {
      const headers = { "content-type": "text/plain; version=0.0.4" };
      return unchecked(new Response(formatSamples(await collectSamples(env, grant)), { headers }));
    },
  });
}
