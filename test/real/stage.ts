import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { type Cluster, startCluster } from "../support/real-cluster.ts";
import { startReceiver } from "../support/receiver.ts";
import { startTestWorker, type TestWorker } from "../support/worker.ts";

type Api = Pick<TestWorker, "api">;

/** One cluster and one Worker for the tests of a file. */
export function useClusterAndWorker() {
  const shared = {} as { cluster: Cluster; worker: TestWorker };
  beforeAll(async () => {
    [shared.cluster, shared.worker] = await Promise.all([startCluster(), startTestWorker()]);
  });
  afterAll(() => Promise.all([shared.cluster?.close(), shared.worker?.close()]));
  return shared;
}

/** Writes the objects of one collection as the administrator. */
export function collection(cluster: Cluster, path: string, type: object = {}) {
  type Written = { metadata: { uid: string; resourceVersion: string } };
  return {
    create: (name: string, content: object = {}, metadata: object = {}) =>
      cluster.request<Written>("POST", path, { ...type, metadata: { name, ...metadata }, ...content }),
    patch: (name: string, patch: object | string) => cluster.request<Written>("PATCH", `${path}/${name}`, patch),
    delete: (name: string) => cluster.request("DELETE", `${path}/${name}`),
  };
}

/** Makes a namespace, and gives its ConfigMaps. */
export async function configMapsIn(cluster: Cluster, namespace: string) {
  await collection(cluster, "/api/v1/namespaces").create(namespace);
  return collection(cluster, `/api/v1/namespaces/${namespace}/configmaps`);
}

/**
 * Registers the cluster as `name` for one test, with the token of a ServiceAccount that may only get, list and watch:
 * everywhere, or by a Role in each of `namespaces`.
 */
export async function setStage(
  { cluster, worker }: { cluster: Cluster; worker: Api },
  name: string,
  namespaces?: string[],
) {
  const rules = [{ apiGroups: ["*"], resources: ["*"], verbs: ["get", "list", "watch"] }];
  const token = await cluster.serviceAccountToken({ name, rules, namespaces });
  const base = `/v1/clusters/${name}`;
  const read = (path: string) => worker.api("GET", base + path);
  const write = async (method: string, path: string, body?: object) => {
    const answer = await worker.api(method, base + path, body);
    expect(answer.status, answer.text).toBeLessThan(300);
    return answer.body;
  };
  const statusOf = async (path: string) => (await read(path)).body.status;
  const untilLive = (watch = "main") =>
    expect.poll(() => statusOf(`/watches/${watch}`)).toMatchObject({ phase: "live", synced: true });
  await write("PUT", "", { server: cluster.server, token });
  // A Worker that belongs to the test may have ended first.
  onTestFinished(async () => void (await worker.api("DELETE", base).catch(() => {})));

  return {
    read,
    write,
    statusOf,
    status: () => statusOf("/watches/main"),
    untilLive,
    async watch(settings: object, watch = "main") {
      await write("PUT", `/watches/${watch}`, settings);
      await untilLive(watch);
    },
    /** Adds a webhook on the watch `main`, and gives its receiver. */
    async webhook(settings: object = {}) {
      const receiver = await startReceiver();
      onTestFinished(() => receiver.close());
      await write("PUT", "/webhooks/main", {
        url: receiver.url,
        secret: receiver.secret,
        watches: ["main"],
        ...settings,
      });
      return receiver;
    },
    /** Waits until all that is in the log has been acknowledged, and that is on disk. */
    untilDelivered: () => expect.poll(() => statusOf("/webhooks/main")).toMatchObject({ pending: 0 }),
    /** The names in the cache. */
    async cached(): Promise<string[]> {
      const { items } = (await read("/watches/main/objects")).body;
      return items.map((item: { metadata: { name: string } }) => item.metadata.name);
    },
    /** What the token asked of a resource, from the audit log. */
    async requests(resource = "configmaps") {
      const entries = await cluster.auditLog({ user: `system:serviceaccount:default:${name}`, resource });
      return entries.map(({ verb, code, uri, namespace }) => {
        const query = Object.fromEntries(new URL(uri, cluster.server).searchParams);
        const isProbe = verb === "list" && query.limit === "1";
        return { kind: isProbe ? "probe" : query.sendInitialEvents ? "streaming list" : verb, code, namespace, query };
      });
    },
  };
}
