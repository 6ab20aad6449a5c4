/** The process of a subject that runs in Node: client-node's informer or the library's. */
import { Session } from "node:inspector/promises";
import { serveObjects } from "../remote.ts";
import { now, until } from "../timing.ts";
import { createForwarder, type ForwarderOptions, type Pod } from "./forwarder.ts";

type OnUpdate = (object: Pod) => void;

// Each is imported only in the process that measures it.
const INFORMERS = {
  async peer(server: string, onUpdate: OnUpdate) {
    const informer = (await import("./client-node.ts")).clientNodeInformer(server);
    informer.on("update", onUpdate);
    informer.on("error", (error) => {
      throw error;
    });
    return informer;
  },
  async library(server: string, onUpdate: OnUpdate) {
    const { createInformer } = await import("../../../src/index.ts");
    const informer = createInformer({ connection: { server }, resource: "pods" });
    informer.on("updated", ({ object }) => onUpdate(object));
    return informer;
  },
};

function retainedBytes() {
  for (let pass = 0; pass < 3; pass++) globalThis.gc?.();
  const { heapUsed, external } = process.memoryUsage();
  return heapUsed + external;
}

export async function createSubject(options: {
  kind: keyof typeof INFORMERS;
  server: string;
  webhook?: ForwarderOptions;
}) {
  const forward = options.webhook && createForwarder(options.webhook);
  const session = new Session();
  let events = 0;
  let latest = "";
  let latestAt = 0;
  const informer = await INFORMERS[options.kind](options.server, (object) => {
    events++;
    latest = object.metadata?.resourceVersion ?? "";
    latestAt = performance.now();
    forward?.(object);
  });
  // Node loads its own fetch at first use. That is a module too, as the peer's copy of undici is.
  new Headers();
  const before = retainedBytes();
  await informer.start();
  return {
    async reached(version: number) {
      await until("the last event", () => Number(latest) >= version, 20);
      return now() - (performance.now() - latestAt);
    },
    events: () => events,
    digest() {
      const versions = informer.list().map((pod) => Number(pod.metadata?.resourceVersion));
      return { pods: versions.length, sum: versions.reduce((a, b) => a + b, 0) };
    },
    /** Heap and buffers that the informer holds, not counting its modules. */
    retainedBytes: () => retainedBytes() - before,
    inspect(method: string, params?: object) {
      if (method === "Profiler.enable") session.connect();
      return session.post(method, params);
    },
  };
}

serveObjects(createSubject);
