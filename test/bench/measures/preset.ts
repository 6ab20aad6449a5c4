/** The recommended preset on a real cluster in which nothing happens, under the free plan's limits. */
import { ok, strictEqual } from "node:assert";
import { setTimeout as sleep } from "node:timers/promises";
import { bundleWorker } from "../../../scripts/bundle-worker.js";
import { startCluster } from "../../../scripts/cluster/index.ts";
import { commandFor } from "../../cli/run.ts";
import { type Findings, figure } from "../report.ts";
import { closing, type Run } from "../run.ts";
import { peakMegabytes } from "../subjects/heap.ts";
import { deploy } from "../subjects/worker.ts";

const DAY_MS = 86_400_000;
/** Long enough for the streams, which all began together, to have spread out. */
const SETTLE_MS = 150_000;

export function preset(run: Run): Promise<Findings> {
  const idleMs = run.size(600_000);
  return closing(startCluster({ controllers: true }), async (cluster) => {
    const script = await bundleWorker("test/bench/subjects/strict-metered-worker.js");
    // Through a binding, since this process does not trust the cluster's authority.
    const CLUSTER = async (request: Request) => {
      const { method, url, headers, signal } = request;
      const passed = ["accept", "authorization", "content-type"].flatMap((name) =>
        headers.has(name) ? [[name, headers.get(name)]] : [],
      );
      const init = { method, headers: Object.fromEntries(passed), signal, body: (await request.text()) || undefined };
      const { body, status } = await cluster.connection.fetch(url.replace("http:", "https:"), init);
      return new Response(body, { status, headers: { "content-type": "application/json" } });
    };
    return closing(deploy({ script, inspector: true, serviceBindings: { CLUSTER } }), async (deployment) => {
      const { call, worker } = deployment;
      const reading = async () => ({
        ...(await call("GET", "/meter")),
        requests: (await cluster.auditLog({ user: "system:serviceaccount:watchpost:watchpost-bench" })).length,
      });
      const readings = [];
      const megabytes = await peakMegabytes(deployment, async () => {
        const { code, stderr } = await commandFor(worker)([
          "connect",
          "bench",
          "--binding=CLUSTER",
          "--kubeconfig",
          cluster.kubeconfig,
        ]);
        strictEqual(code, 0, stderr);
        for (const ms of [SETTLE_MS, idleMs]) readings.push(await sleep(ms).then(reading));
      });
      const { phase, members } = (await call("GET", "/v1/clusters/bench/watches/all")).status;
      const alerts = (await call("GET", "/v1/clusters/bench/alerts")).items.map(({ status }) => status);
      strictEqual(phase, "live");
      ok(
        alerts.every(({ firing, errors }) => firing + errors === 0),
        "an alert has fired or failed",
      );
      const daily = (name: string) => ((readings[1][name] - readings[0][name]) * DAY_MS) / idleMs;
      const measure = `The preset, with ${members.length} kinds: rows written in an idle day, scaled up from ${figure(idleMs / 1000)} s`;
      return [
        { measure, watchpost: daily("rowsWritten") },
        { measure: "Rows read", watchpost: daily("rowsRead") },
        { measure: "Subrequests", watchpost: daily("requests") },
        { measure: "Alarms", watchpost: daily("heartbeats") },
        { measure: "Peak memory, the first lists included", watchpost: megabytes, unit: "MB" },
      ];
    });
  });
}
