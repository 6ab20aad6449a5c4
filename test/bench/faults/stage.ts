/** A simulated cluster, and either informer behind one interface that records what its handlers hear. */
import { setTimeout as sleep } from "node:timers/promises";
import type { KubernetesObject } from "@kubernetes/client-node";
import { createInformer } from "../../../src/index.ts";
import { serveFetch } from "../../../src/serve/http-bridge.ts";
import { SimulatedApiServer } from "../../../src/testing/index.ts";
import { clientNodeInformer } from "../subjects/client-node.ts";
import { now } from "../timing.ts";

export type Side = "library" | "peer";
export type Stage = Awaited<ReturnType<typeof setStage>>;
type Pod = { metadata?: Pick<NonNullable<KubernetesObject["metadata"]>, "name" | "uid" | "labels"> };

/** How long an informer is given to catch up. */
export const WAIT_SECONDS = 10;
const RESTART_MS = 1000;
const TYPES = { added: "add", updated: "update", deleted: "delete" } as const;

/** Such as `a2`, for the second revision of the pod `a`. */
const label = ({ metadata }: Pod) => `${metadata?.name}${metadata?.labels?.revision}`;
const contentOf = (pods: readonly Pod[]) => String(pods.map((pod) => `${label(pod)} ${pod.metadata?.uid}`).sort());

function informerOf(side: Side, server: string, onEvent: (type: string, pod: Pod) => void, onError: () => void) {
  const types = Object.keys(TYPES) as (keyof typeof TYPES)[];
  if (side === "library") {
    const informer = createInformer({ connection: { server }, resource: "pods" });
    for (const type of types) informer.on(type, ({ object }) => onEvent(type, object));
    informer.on("error", onError);
    return informer;
  }
  const informer = clientNodeInformer(server);
  for (const type of types) informer.on(TYPES[type], (object) => onEvent(type, object));
  informer.on("error", onError);
  return informer;
}

export async function setStage(side: Side) {
  const server = new SimulatedApiServer();
  const bridge = await serveFetch(server.handle);
  const heard: string[] = [];
  let restart: NodeJS.Timeout | undefined;
  const hooks = {
    event() {},
    /** client-node stops at an error, and its examples start it again after a pause. */
    error() {
      if (side === "peer") restart = setTimeout(() => informer.start(), RESTART_MS);
    },
  };
  const onEvent = (type: string, pod: Pod) => {
    hooks.event();
    heard.push(`${type} ${label(pod)}`);
  };
  const informer = informerOf(side, bridge.url, onEvent, () => hooks.error());
  const put = (name: string, revision: number) =>
    server.apply({ kind: "Pod", metadata: { name, labels: { revision: String(revision) } }, spec: { containers: [] } });
  const isCurrent = () => contentOf(informer.list()) === contentOf(server.list("pods"));
  /** Waits for a condition, and goes on without it if it does not come. */
  const wait = async (condition: () => boolean) => {
    for (const deadline = now() + WAIT_SECONDS * 1000; !condition() && now() < deadline; ) await sleep(20);
  };
  const settle = () => wait(() => server.openWatches.length > 0 && isCurrent());
  put("a", 1);
  put("b", 1);

  return {
    ...{ server, informer, hooks, heard, put, isCurrent, wait, settle },
    /** Starts the informer, runs `more`, and forgets the events so far. */
    async begin(more = () => {}) {
      await informer.start();
      await settle();
      more();
      await settle();
      heard.length = 0;
    },
    /** Runs `change` while the server cannot be reached. */
    outage(change: () => void) {
      server.down();
      change();
      server.up();
    },
    async close() {
      hooks.error = () => {};
      clearTimeout(restart);
      await informer.stop();
      await bridge.close();
    },
  };
}
