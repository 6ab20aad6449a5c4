import { randomUUID } from "node:crypto";
import { serveFetch } from "../../src/serve/http-bridge.ts";
import { SimulatedApiServer } from "../../src/testing/index.ts";
import { startCluster } from "../cluster/index.ts";
import { type ClusterRequest, createRequest } from "../cluster/request.ts";

export interface DemoCluster {
  server: string;
  /** For the Worker. */
  token: string;
  /** As the administrator. */
  request: ClusterRequest;
  /** Only a real cluster has these. */
  caFile?: string;
  kubeconfig?: string;
  close(): Promise<void>;
}

export async function realCluster(): Promise<DemoCluster> {
  const cluster = await startCluster();
  // Enough for any watch that the user goes on to add.
  const rules = [{ apiGroups: ["*"], resources: ["*"], verbs: ["get", "list", "watch"] }];
  return { ...cluster, token: await cluster.serviceAccountToken({ name: "watchpost", rules }) };
}

export async function simulatedCluster(): Promise<DemoCluster> {
  const token = randomUUID();
  const server = new SimulatedApiServer({ token });
  server.install({ kind: "ReplicaSet", group: "apps" });
  const { url, close } = await serveFetch(server.handle);
  return { server: url, token, request: createRequest(fetch, url, token), close };
}
