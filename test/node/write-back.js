// Run beside some client-node. It follows a NetworkPolicy in the way that it is told, and writes a deep copy back.
import { KubeConfig, NetworkingV1Api } from "@kubernetes/client-node";

const [source, file, name, way] = process.argv.slice(2);
const config = new KubeConfig();
config.loadFromFile(file);
const api = config.makeApiClient(NetworkingV1Api);

async function follow() {
  if (way === "makeInformer") {
    const { makeInformer } = await import(`${source}/node/client-node/index.ts`);
    return makeInformer(config, "/apis/networking.k8s.io/v1/networkpolicies", () =>
      api.listNetworkPolicyForAllNamespaces(),
    );
  }
  const { createInformer } = await import(`${source}/index.ts`);
  const { fromKubeconfig } = await import(`${source}/node/index.ts`);
  return createInformer({ connection: fromKubeconfig({ file }), resource: "netpol" });
}

const informer = await follow();
await informer.start();
await api.replaceNamespacedNetworkPolicy({
  namespace: "default",
  name,
  body: structuredClone(informer.get(name, "default")),
});
await informer.stop();
