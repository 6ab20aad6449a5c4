import { setTimeout } from "node:timers/promises";
import type { DemoCluster } from "./cluster.ts";
import type { DemoReceiver } from "./receiver.ts";
import type { DemoWorker } from "./worker.ts";

export const API = "/v1/clusters/demo";
export const CONFIG_MAPS = "/api/v1/namespaces/default/configmaps";
const WATCH = `${API}/watches/configmaps`;
const WEBHOOK = `${API}/webhooks/terminal`;
const PATIENCE_MS = 90_000;

export async function until(what: string, isDone: () => Promise<boolean>): Promise<void> {
  for (const deadline = Date.now() + PATIENCE_MS; !(await isDone()); await setTimeout(50)) {
    if (Date.now() > deadline) throw new Error(`waited ${PATIENCE_MS / 1000} s in vain for ${what}.`);
  }
}

/** Changes objects with the Worker up and then down, and checks that each arrives once. Gives the time of the kill. */
export async function tellStory(cluster: DemoCluster, worker: DemoWorker, receiver: DemoReceiver): Promise<Date> {
  const status = async (path: string): Promise<{ phase: string; pending?: number }> =>
    (await worker.request<{ status: { phase: string } }>("GET", path)).status;
  const made: string[] = [];
  const change = async (type: "added" | "updated" | "deleted", name: string, text?: string): Promise<void> => {
    made.push(`${type} default/${name}`);
    const body = { metadata: { name }, data: { text } };
    if (type === "added") await cluster.request("POST", CONFIG_MAPS, body);
    else if (type === "updated") await cluster.request("PATCH", `${CONFIG_MAPS}/${name}`, body);
    else await cluster.request("DELETE", `${CONFIG_MAPS}/${name}`);
  };
  const checkArrivals = async (): Promise<void> => {
    await until("the events", async () => receiver.seen.length >= made.length);
    // Reading the status also writes the acknowledgements to disk. A kill before that could repeat an event.
    await until("the acknowledgements", async () => (await status(WEBHOOK)).pending === 0);
    if (receiver.seen.toSorted().join() !== made.toSorted().join()) {
      throw new Error(`the changes were [${made.join(", ")}], but the events were [${receiver.seen.join(", ")}].`);
    }
  };

  console.log("\n1. Register the cluster, a watch on ConfigMaps and a webhook.");
  await worker.request("PUT", API, { server: cluster.server, token: cluster.token });
  await worker.request("PUT", WATCH, { resource: "configmaps", namespaces: ["default"] });
  await worker.request("PUT", WEBHOOK, { url: receiver.url, secret: receiver.secret, watches: ["configmaps"] });
  await until("the first list", async () => (await status(WATCH)).phase === "live");

  console.log("\n2. Create two ConfigMaps and update one. The receiver checks each signature.");
  await change("added", "greeting", "hello");
  await change("added", "scratch", "temporary");
  await change("updated", "greeting", "hello again");
  await checkArrivals();

  console.log("\n3. kill -9 the Worker. While it is down, update greeting, delete scratch and create farewell.");
  await worker.kill();
  const [before, killedAt] = [made.length, new Date()];
  await change("updated", "greeting", "did you miss this?");
  await change("deleted", "scratch");
  await change("added", "farewell", "goodbye");

  console.log("\n4. Start the Worker again. It resumes from its checkpoint by itself.");
  await worker.start();
  await checkArrivals();
  console.log(`   Exactly the ${made.length - before} missed changes arrived, and nothing came twice.`);
  return killedAt;
}
