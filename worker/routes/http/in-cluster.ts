/** What the routes that run inside a cluster's Durable Object have in common. */
import type { OpenAPIHono } from "@hono/zod-openapi";
import type { Cluster, Host } from "../../cluster/index.ts";
import type { Env } from "../../fleet/index.ts";
import type { Queries } from "../../query/index.ts";
import type { Call } from "./route.ts";

type Bindings = Env & { host: Host };
export type ClusterApp = OpenAPIHono<{ Bindings: Bindings }>;
export type ClusterCall = Call<Bindings>;

export function clusterOf({ env, params }: ClusterCall): Cluster {
  return env.host.get(params.cluster);
}

export function queriesOf(call: ClusterCall): Queries {
  return clusterOf(call).queriesFor(call.grant);
}

export const clusterItem = {
  needs: { read: "share", write: "write" },
  inTurn: <T>({ env }: ClusterCall, work: () => Promise<T>): Promise<T> => env.host.inTurn(work),
} as const;
