import { CoreV1Api, KubeConfig } from "@kubernetes/client-node";
import { makeInformer } from "watchpost/client-node";

const config = new KubeConfig();
config.loadFromDefault();
const api = config.makeApiClient(CoreV1Api);

const informer = makeInformer(config, "/api/v1/namespaces/default/pods", () =>
  api.listNamespacedPod({ namespace: "default" }),
);
informer.on("update", (pod) => console.log(`${pod.metadata?.name} has changed`));
informer.on("error", (error) => console.error(error));

await informer.start();
console.log(`${informer.list("default").length} in default`);
