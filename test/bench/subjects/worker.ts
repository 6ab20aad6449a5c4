/** The Worker on workerd, with its state on disk, driven through its public API. */
import { setTimeout as sleep } from "node:timers/promises";
import { freePort } from "../../../scripts/cluster/free-port.ts";
import { startTestWorker, type TestWorkerOptions } from "../../support/worker.ts";
import type { Inspect } from "../profile.ts";
import { SECRET } from "../rig/receiver.ts";
import type { Cluster } from "../run.ts";
import { now, PATIENCE_MS, until } from "../timing.ts";
import { connectInspector } from "./inspector.ts";
import type { StartSubject } from "./subject.ts";

export type Deployment = Awaited<ReturnType<typeof deploy>>;
export type Registered = Awaited<ReturnType<typeof register>>;

export interface DeployOptions extends Pick<TestWorkerOptions, "script" | "settings" | "serviceBindings"> {
  inspector?: boolean;
}

export const MOST_HISTORY_BYTES = 4 * 2 ** 30;
const HEARTBEAT_MS = 25_000;

/** Waits for as long as two heartbeats take, by which time the Worker has done the work that it puts off. */
export const settle = () => sleep(2 * HEARTBEAT_MS);

/** Starts a fresh workerd. The inspector stays shut unless it is needed. */
export async function deploy({ inspector, ...options }: DeployOptions = {}) {
  const inspectorPort = inspector ? await freePort() : undefined;
  const worker = await startTestWorker({ ...options, inspectorPort });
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

/** Registers any API server as a cluster, with no watch yet. */
export async function registerServer({ call }: Deployment, server: string, name = "bench", settings: object = {}) {
  const path = `/v1/clusters/${name}`;
  await call("PUT", path, { server, ...settings });
  return {
    path,
    status: async (of = "") => (await call("GET", path + of)).status,
    /** Every event that is retained, oldest first. */
    async *history() {
      for (let after = ""; ; ) {
        const { items, next } = await call("GET", `${path}/events?${after}`);
        if (items.length === 0) return;
        yield* items.filter(({ data }) => data.object);
        after = `after=${next}`;
      }
    },
  };
}

/** Registers one of the rig's clusters, with no watch yet. */
export async function register(deployment: Deployment, cluster: Cluster, name?: string, settings?: object) {
  const { call } = deployment;
  const { server, hook } = await cluster.addresses();
  const { path, status, history } = await registerServer(deployment, server, name, settings);
  const watch = `${path}/watches/pods`;

  async function* objects(query = "") {
    for (let next = ""; ; ) {
      const { items, metadata } = await call("GET", `${watch}/objects?${query}${next}`);
      yield* items;
      if (!metadata.continue) return;
      next = `&continue=${encodeURIComponent(metadata.continue)}`;
    }
  }

  return {
    path,
    status,
    history,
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
    removeWebhook: (webhook: string) => call("DELETE", `${path}/webhooks/${webhook}`),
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
