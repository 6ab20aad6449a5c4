import { z } from "@hono/zod-openapi";
import { viewCluster } from "../cluster/index.ts";
import { check, clusterSettings, clusterView } from "../settings/index.ts";
import type { ClusterApp } from "./cluster-app.ts";
import { addItemRoutes } from "./items.ts";
import { route } from "./route.ts";
import { listOf } from "./schemas.ts";

const path = "/v1/clusters/{cluster}";

export function addClusterRoutes(app: ClusterApp): void {
  addItemRoutes(app, {
    noun: "cluster",
    path,
    settings: clusterSettings,
    view: clusterView,
    exists: (host) => host.exists,
    stored: (host, { cluster }) => host.get(cluster).settings,
    read: (host, { cluster }) => viewCluster(host.get(cluster)),
    put: async (host, { cluster }, body) => void (await host.put(cluster, body)),
    delete: (host, { cluster }) => host.delete(cluster),
  });
  route(app, "get", `${path}/checks`, {
    summary: "Try the connection to the cluster now",
    answer: listOf(check),
    handle: async ({ env, params }) => ({ items: await env.host.get(params.cluster).runChecks() }),
  });
  route(app, "get", `${path}/activity`, {
    summary: "Count each watch's events in each of the last 60 minutes, oldest first",
    answer: listOf(z.object({ watch: z.string(), perMinute: z.array(z.int()) })),
    handle({ env, params }) {
      const watches = env.host.get(params.cluster).watches.all();
      return {
        items: watches.map(({ record, activity }) => ({ watch: record.name, perMinute: activity.perMinute() })),
      };
    },
  });
}
