import { z } from "@hono/zod-openapi";
import { checkCluster } from "../cluster/access.ts";
import { runChecks } from "../cluster/checks.ts";
import { viewCluster } from "../cluster/views.ts";
import { clusterSettings } from "../settings/cluster.ts";
import { check } from "../settings/status.ts";
import type { ClusterApp } from "./cluster-app.ts";
import { addItemRoutes } from "./items.ts";
import { listOf, route } from "./route.ts";
import { clusterView } from "./schemas.ts";

const path = "/v1/clusters/{cluster}";

export function addClusterRoutes(app: ClusterApp): void {
  addItemRoutes(app, {
    noun: "cluster",
    path,
    settings: clusterSettings,
    view: clusterView,
    exists: (host) => host.cluster !== undefined,
    stored: (host, { cluster }) => host.get(cluster).access.settings,
    read: (host, { cluster }) => viewCluster(host.get(cluster)),
    check: (host, _, body) => checkCluster(body, host.cluster?.access.settings, host.platform),
    put: async (host, { cluster }, body) => void (await host.put(cluster, body)),
    delete: (host, { cluster }) => host.delete(cluster),
  });
  route(
    app,
    {
      method: "get",
      path: `${path}/checks`,
      summary: "Try the connection to the cluster now",
      answers: { 200: listOf(check) },
    },
    async (c, { params }) => c.json({ items: await runChecks(c.env.host.get(params.cluster)) }),
  );
  route(
    app,
    {
      method: "get",
      path: `${path}/activity`,
      summary: "Count each watch's events in each of the last 60 minutes, oldest first",
      answers: { 200: listOf(z.object({ watch: z.string(), perMinute: z.array(z.int()) })) },
    },
    (c, { params }) => {
      const watches = c.env.host.get(params.cluster).watches.all();
      return c.json({
        items: watches.map(({ record, activity }) => ({ watch: record.name, perMinute: activity.perMinute() })),
      });
    },
  );
}
