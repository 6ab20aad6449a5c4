import { spawnHost } from "../remote.ts";
import type { Cluster } from "../run.ts";
import type { createSubject } from "./node-process.ts";
import type { StartSubject } from "./subject.ts";

/** Starts a subject in a fresh Node process. */
export async function startInNode(kind: "peer" | "library", cluster: Cluster, webhook?: Parameters<StartSubject>[1]) {
  const { server, hook } = await cluster.addresses();
  const spawn = async () => {
    const host = spawnHost<typeof createSubject>(new URL("./node-process.ts", import.meta.url));
    const remote = await host.create({ kind, server, webhook: webhook && { ...webhook, url: hook } });
    await cluster.watched();
    return { host, remote };
  };
  let running = await spawn();
  return {
    reached: (version: number) => running.remote.reached(version),
    events: () => running.remote.events(),
    digest: () => running.remote.digest(),
    retainedBytes: () => running.remote.retainedBytes(),
    inspect: (method: string, params?: object) => running.remote.inspect(method, params),
    async restart(meanwhile: () => Promise<unknown>) {
      await running.host.close();
      await meanwhile();
      running = await spawn();
    },
    close: () => running.host.close(),
  };
}

export const startPeer: StartSubject = (cluster, webhook) => startInNode("peer", cluster, webhook);
