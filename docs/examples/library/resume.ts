import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { createInformer } from "watchpost";
import { fromKubeconfig } from "watchpost/node";

const state = existsSync("pods.json") ? JSON.parse(readFileSync("pods.json", "utf8")) : undefined;
const pods = createInformer({ connection: fromKubeconfig(), resource: "pods", state });
pods.on("added", ({ key }) => console.log(`${key} is new`));
await pods.start();

process.once("SIGTERM", async () => {
  await pods.stop();
  writeFileSync("pods.json.new", JSON.stringify(pods.snapshot()));
  renameSync("pods.json.new", "pods.json");
});
console.log("watching");
