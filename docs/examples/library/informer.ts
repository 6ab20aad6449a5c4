import type { V1Pod } from "@kubernetes/client-node";
import { createInformer } from "watchpost";
import { fromKubeconfig } from "watchpost/node";

const pods = createInformer<V1Pod>({
  connection: fromKubeconfig(),
  resource: "pods",
  indexes: { node: (pod) => pod.spec?.nodeName },
});
pods.on("updated", ({ key, object, oldObject }) => {
  console.log(`${key}: ${oldObject.status?.phase} -> ${object.status?.phase}`);
});
pods.on("deleted", ({ key }) => console.log(`${key} is gone`));

await pods.start();
console.log(`${pods.byIndex("node", "worker-1").length} on worker-1`);
