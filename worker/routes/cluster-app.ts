import { addAgentRoute } from "./agent.ts";
import { addAlertRoutes } from "./alerts.ts";
import { addClusterBackupRoutes } from "./backup.ts";
import { addClusterRoutes } from "./clusters.ts";
import { addEventRoutes } from "./events.ts";
import type { ClusterApp } from "./http/in-cluster.ts";
import { appWithProblems } from "./http/refusals.ts";
import { addKubeRoutes } from "./kube/routes.ts";
import { addQuestionRoutes } from "./questions.ts";
import { addWatchRoutes } from "./watches.ts";
import { addWebhookRoutes } from "./webhooks.ts";
import { addWhyRoutes } from "./why.ts";

/** The routes that run inside a cluster's Durable Object, next to its data. */
export const clusterApp: ClusterApp = appWithProblems();
addClusterRoutes(clusterApp);
addAgentRoute(clusterApp);
addWatchRoutes(clusterApp);
addAlertRoutes(clusterApp);
addWebhookRoutes(clusterApp);
addEventRoutes(clusterApp);
addWhyRoutes(clusterApp);
addQuestionRoutes(clusterApp);
addKubeRoutes(clusterApp);
addClusterBackupRoutes(clusterApp);
