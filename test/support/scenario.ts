import { test as base, expect } from "vitest";
import { type FetchHandler, serveFetch } from "../../src/serve/http-bridge.ts";
import { SimulatedApiServer } from "../../src/testing/index.ts";
import { eventually, item, watchHandle, webhookHandle } from "./handles.ts";
import { summarize } from "./objects.ts";
import { startReceiver } from "./receiver.ts";
import { startTestWorker, type TestWorker } from "./worker.ts";

export const CLUSTER_TOKEN = "cluster-token-of-the-simulator";
export const READ_TOKEN = "test-token-that-may-only-read";

let clusters = 0;

/** Registers a simulated cluster under a new name. `close` removes it, and all that was made through it. */
export async function addCluster(worker: TestWorker) {
  const name = `c${String(++clusters).padStart(3, "0")}`;
  const k8s = new SimulatedApiServer({ token: CLUSTER_TOKEN });
  const cluster = item(worker, `/v1/clusters/${name}`);
  const servers: { close(): Promise<void> }[] = [];
  const serve = async (handler: FetchHandler) => {
    const server = await serveFetch(handler);
    servers.push(server);
    return server.url;
  };
  const server = await serve(k8s.handle);
  await cluster.put({ server, token: CLUSTER_TOKEN });

  const addWatch = async (settings: object = {}, watchName = "main") => {
    const watch = watchHandle(worker, `${cluster.path}/watches/${watchName}`);
    await watch.put({ resource: "pods", ...settings });
    return watch;
  };
  const events = async (query = "") => (await cluster.get(`/events?${query}`)).items;
  const logs = () => worker.logs.filter((line) => line.includes(`"cluster":"${name}"`));
  return {
    ...cluster,
    name,
    k8s,
    server,
    /** Serves a handler on loopback for as long as the cluster lasts, and gives its URL. */
    serve,
    logs,
    events,
    /** Adds a watch, by default `main` on pods, and does not wait for it. */
    addWatch,
    /** Adds a watch, and waits until it is live. */
    async watch(settings?: object, watchName?: string) {
      const watch = await addWatch(settings, watchName);
      await watch.reaches({ phase: "live", synced: true });
      return watch;
    },
    /** Adds a webhook on the watch `main`, with a receiver of its own and quick retries. */
    async webhook(settings: object = {}, webhookName = "hook") {
      const receiver = await startReceiver();
      servers.push(receiver);
      const { url, secret } = receiver;
      const webhook = webhookHandle(worker, `${cluster.path}/webhooks/${webhookName}`, receiver);
      await webhook.put({ url, secret, watches: ["main"], retrySeconds: Array(1000).fill(0.05), ...settings });
      return webhook;
    },
    /** Waits for as many events in the log as are named, demands just those in that order, and gives them. */
    async records(...expected: string[]) {
      await eventually(async () => expect((await events()).length).toBeGreaterThanOrEqual(expected.length)).catch(
        () => {},
      );
      const recorded = await events();
      expect(recorded.map(summarize)).toEqual(expected);
      return recorded;
    },
    /** The lists of a resource that began at page one, streaming lists included. */
    lists: (resource = "pods") =>
      k8s.requests.filter(
        ({ verb, page, query, ...request }) =>
          request.resource === resource &&
          (verb === "list" ? page === 1 && query.limit !== "1" : query.sendInitialEvents === "true"),
      ),
    async close() {
      await cluster.request("DELETE");
      await Promise.all(servers.map((each) => each.close()));
      expect(
        logs().filter((line) => /InternalError|"level":"error"/.test(line) && !line.includes("events lost")),
      ).toEqual([]);
    },
  };
}

export type TestCluster = Awaited<ReturnType<typeof addCluster>>;

/**
 * A test with the file's `worker`, a `cluster` of its own, and that cluster's simulated API server, `k8s`.
 * It runs by itself, so it may restart the Worker.
 */
export const testAlone = base.extend<{ worker: TestWorker; cluster: TestCluster; k8s: SimulatedApiServer }>({
  worker: [
    // biome-ignore lint/correctness/noEmptyPattern: vitest reads a fixture's needs from this pattern.
    async ({}, use) => {
      const worker = await startTestWorker({ settings: { WATCHPOST_READ_TOKEN: READ_TOKEN } });
      await use(worker);
      await worker.close();
    },
    { scope: "file" },
  ],
  cluster: async ({ worker }, use) => {
    const cluster = await addCluster(worker);
    await use(cluster);
    await cluster.close();
  },
  k8s: ({ cluster }, use) => use(cluster.k8s),
});

/** The same, beside the file's other tests, since most of a test is waiting. */
export const test = testAlone.concurrent;
