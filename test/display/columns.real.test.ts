import { beforeAll, expect, it, vi } from "vitest";
import { collection, useClusterAndWorker } from "../real/stage.ts";
import { describeReal } from "../support/real-cluster.ts";
import { SAMPLES } from "./samples.ts";

const BASE = "/v1/clusters/prod";
const TABLE = "application/json;as=Table;v=v1;g=meta.k8s.io";
/** The columns are those of the default version. Older servers have fewer of these, or write them otherwise. */
const CHANGED = process.env.KUBERNETES_VERSION ? /(jobs|horizontalpodautoscalers|persistentvolume(claim)?s)$/ : /^$/;

/** The two answers are a moment apart, so an age in seconds is left out. */
const essenceOf = ({ columnDefinitions, rows }) => ({
  columns: columnDefinitions.map(({ name, priority }) => `${name} ${priority}`),
  rows: Object.fromEntries(
    rows.map(({ cells, object }) => [
      object.metadata.name,
      cells.map((cell) => String(cell).replace(/^(\d+m)?\d+s$|^\d+m$/, "lately")),
    ]),
  ),
});

describeReal("tables on /kube/", () => {
  const shared = useClusterAndWorker();

  beforeAll(async () => {
    const { cluster, worker } = shared;
    for (const [path, objects] of Object.entries(SAMPLES)) {
      await vi.waitFor(() => cluster.request("GET", path), { timeout: 30_000 });
      for (const [name, { metadata, status, ...content }] of Object.entries(objects)) {
        await collection(cluster, path).create(name, content, metadata);
        if (status) await collection(cluster, path).patch(`${name}/status`, { status });
      }
    }
    await worker.api("PUT", BASE, { server: cluster.server, token: cluster.adminToken });
  });

  it.each(Object.keys(SAMPLES).filter((path) => !CHANGED.test(path)))("are the API server's own: %s", async (path) => {
    const { cluster, worker } = shared;
    const [, group, plural] = /^\/api(?:s\/([^/]+))?\/.*\/(\w+)$/.exec(path);
    const resource = group ? `${plural}.${group}` : plural;
    await worker.api("PUT", `${BASE}/watches/${resource.replaceAll(".", "-")}`, { resource });
    const headers = { accept: TABLE, authorization: `Bearer ${cluster.adminToken}` };
    const real = essenceOf(await (await fetch(cluster.server + path, { headers })).json());
    expect(Object.keys(real.rows)).toEqual(expect.arrayContaining(Object.keys(SAMPLES[path])));
    const cached = async () =>
      essenceOf((await worker.api("GET", `${BASE}/kube${path}`, undefined, { accept: TABLE })).body);
    await expect.poll(cached, { timeout: 10_000 }).toEqual(real);
  });
});
