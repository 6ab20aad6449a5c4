/** The Worker on workerd, with its state on disk, driven through its public API. */
import { setTimeout as sleep } from "node:timers/promises";
import { freePort } from "../../../scripts/cluster/free-port.ts";
import { startTestWorker } from "../../support/worker.ts";
import type { Inspect } from "../profile.ts";
import { SECRET } from "../rig/receiver.ts";
import type { Cluster } from "../run.ts";
import { now, PATIENCE_MS, until } from "../timing.ts";
import { connectInspector } from "./inspector.ts";
import type { StartSubject } from "./subject.ts";

export type Deployment = Awaited<ReturnType<typeof deploy>>;
export type Registered = Awaited<ReturnType<typeof register>>;

/** Starts a fresh workerd. The inspector stays shut unless it is needed. */
export async function deploy({ script, inspector }: { script?: string; inspector?: boolean } = {}) {
  const inspectorPort = inspector ? await freePort() : undefined;
  const worker = await startTestWorker({ script, inspectorPort });
  let connection: Promise<Inspect> | undefined;
  const inspect: Inspect = async (method, params) => {
    if (!inspectorPort) throw new Error("this deployment has no inspector");
    connection ??= connectInspector(inspectorPort);
    return (await connection)(method, params);
  };
  const call = async (method: string, path: string, body?: object) => {
    const answer = await worker.api(method, path, body);
    if (answer.status >= 300) throw new Error(`${method} ${path} answered ${answer.status}: ${answer.text}`);
    const logged = worker.logs.find((line) => line.includes('"level":"error"'));
    if (logged) throw new Error(`the Worker logged ${logged}`);
    return answer.body;
  };
  return { worker, call, inspect, close: worker.close };
}

/** Registers a cluster, with no watch yet. */
export async function register({ call }: Deployment, cluster: Cluster, name = "bench", settings: object = {}) {
  const { server, hook } = await cluster.addresses();
  const path = `/v1/clusters/${name}`;
  const watch = `${path}/watches/pods`;
  const status = async (of = "") => (await call("GET", path + of)).status;
  await call("PUT", path, { server, ...settings });

  async function* objects(query = "") {
    for (let next = ""; ; ) {
      const { items, metadata } = await call("GET", `${watch}/objects?${query}${next}`);
      yield* items;
      if (!metadata.continue) return;
      next = `&continue=${encodeURIComponent(metadata.continue)}`;
    }
  }

  return {
    status,
    objects,
    remove: () => call("DELETE", path),
    get: (key: string) => call("GET", `${watch}/objects/${key}`),
    /** Adds the watch, and waits until it has listed and is watching. Gives the time that the list took. */
    async sync() {
      await call("PUT", watch, { resource: "pods" });
      return cluster.listed(0);
    },
    /** Brings the periodic relist forward, and gives the time that it took. */
    async relist() {
      const lists = await cluster.lists();
      await call("PATCH", watch, { relistSeconds: 1 });
      const ms = await cluster.listed(lists);
      await call("PATCH", watch, { relistSeconds: null });
      return ms;
    },
    addWebhook: (more: object = {}, webhook = "hook") =>
      call("PUT", `${path}/webhooks/${webhook}`, { url: hook, secret: SECRET, watches: ["pods"], ...more }),
    acknowledged: () => until("every acknowledgement", async () => (await status("/webhooks/hook")).pending === 0),
    /** The answer waits until the writes before it are on disk. Polls come closer together as the end nears. */
    async reached(version: number) {
      for (let last = { at: now(), version: 0 }, deadline = now() + PATIENCE_MS; now() < deadline; ) {
        const seen = { version: Number((await status("/watches/pods")).resourceVersion), at: now() };
        if (seen.version >= version) return seen.at;
        const leftMs = ((version - seen.version) * (seen.at - last.at)) / (seen.version - last.version);
        await sleep(seen.version === last.version ? 5 : Math.min(Math.max(leftMs / 2, 2), 200));
        last = seen;
      }
      throw new Error(`gave up waiting for version ${version}`);
    },
    async digest() {
      const digest = { pods: 0, sum: 0 };
      for await (const { metadata } of objects()) {
        digest.pods++;
        digest.sum += Number(metadata.resourceVersion);
      }
      return digest;
    },
  };
}

export const workerSubject =
  (inspector: boolean): StartSubject =>
  async (cluster, webhook) => {
    const deployment = await deploy({ inspector });
    const registered = await register(deployment, cluster);
    await registered.sync();
    if (webhook) await registered.addWebhook({ batch: webhook.batch });
    const sequence = async () => Number((await registered.status()).sequence);
    const start = await sequence();
    return {
      ...registered,
      inspect: deployment.inspect,
      close: deployment.close,
      events: async () => (await sequence()) - start,
      async restart(meanwhile) {
        await deployment.worker.stop();
        await meanwhile();
        await deployment.worker.restart();
      },
    };
  };
