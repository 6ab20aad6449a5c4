import { createInformer } from "watchpost";
import { fileCheckpoint, fromKubeconfig } from "watchpost/node";

const checkpoint = fileCheckpoint("pods.checkpoint");
const pods = createInformer({ connection: fromKubeconfig(), resource: "pods", checkpoint });
pods.on("added", ({ key }) => console.log(`${key} is new`));
process.once("SIGTERM", pods.stop);

await pods.start({ catchUp: true });
console.log(`${pods.list().length} in all`);
