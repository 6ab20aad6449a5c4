import { CoreV1Api, KubeConfig, makeInformer } from "@kubernetes/client-node";

/** client-node's informer on all pods, set up as in its own examples. */
export function clientNodeInformer(server: string, token = "none") {
  const config = new KubeConfig();
  // It allows plain HTTP only with skipTLSVerify.
  config.loadFromClusterAndUser({ name: "bench", server, skipTLSVerify: true }, { name: "bench", token });
  const api = config.makeApiClient(CoreV1Api);
  return makeInformer(config, "/api/v1/pods", () => api.listPodForAllNamespaces());
}
