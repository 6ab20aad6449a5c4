// Runs where @watchpost/informer and client-node are installed. It prints a policy's rules after a copy was written back.
import { KubeConfig, NetworkingV1Api } from "@kubernetes/client-node";
import { createInformer } from "@watchpost/informer";
import { makeInformer } from "@watchpost/informer/client-node";
import { fromKubeconfig } from "@watchpost/informer/node";

const [file] = process.argv.slice(2);
const config = new KubeConfig();
config.loadFromFile(file);
const api = config.makeApiClient(NetworkingV1Api);
const namespace = "default";
const path = "/apis/networking.k8s.io/v1/networkpolicies";
const informer = makeInformer(config, path, () => api.listNetworkPolicyForAllNamespaces());
const added = new Promise((resolve) => informer.on("add", resolve));
await informer.start();
const spec = { podSelector: {}, ingress: [{ _from: [{ podSelector: {} }] }] };
await api.createNamespacedNetworkPolicy({ namespace, body: { metadata: { name: "a" }, spec } });
await api.replaceNamespacedNetworkPolicy({ namespace, name: "a", body: structuredClone(await added) });

const policies = createInformer({ connection: fromKubeconfig({ file }), resource: "netpol" });
await policies.start();
console.log(JSON.stringify(policies.list()[0].spec.ingress));
await Promise.all([informer.stop(), policies.stop()]);
