import type { OpenAPIHono } from "@hono/zod-openapi";
import type { Host } from "../cluster/index.ts";
import { addClusterRoutes } from "./clusters.ts";
import { addEventRoutes } from "./events.ts";
import { addKubeRoutes } from "./kube/routes.ts";
import { appWithProblems } from "./refusals.ts";
import { addWatchRoutes } from "./watches.ts";
import { addWebhookRoutes } from "./webhooks.ts";

export type ClusterApp = OpenAPIHono<{ Bindings: { host: Host } }>;

/** The routes that run inside a cluster's Durable Object, next to its data. The token has been checked. */
export const clusterApp: ClusterApp = appWithProblems();
addClusterRoutes(clusterApp);
addWatchRoutes(clusterApp);
addWebhookRoutes(clusterApp);
addEventRoutes(clusterApp);
addKubeRoutes(clusterApp);
