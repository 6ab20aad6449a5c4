/** Whether a cluster with many webhooks holds the thread that everything else shares. */
import { ok, strictEqual } from "node:assert";
import { setTimeout as sleep } from "node:timers/promises";
import { serveFetch } from "../../../src/serve/http-bridge.ts";
import { SimulatedApiServer } from "../../../src/testing/index.ts";
import { configMap, names } from "../../support/objects.ts";
import { type Findings, figure } from "../report.ts";
import { closing, type Run } from "../run.ts";
import { type Deployment, deploy, register } from "../subjects/worker.ts";
import { timed, until } from "../timing.ts";

const WEBHOOKS = 100;
const PROBE_EVERY_MS = 20;
/** About 490 KB of JSON. Many short entries take longer to parse than one long one. */
const LARGE_DATA = Object.fromEntries(names(7000).map((name) => [name, name.padEnd(58, "x")]));

/** Times `work`, and asks for `/healthz` on a schedule for as long as it lasts. */
async function probed({ call }: Deployment, work: () => Promise<unknown>) {
  const end = timed(work);
  const waits: Promise<number>[] = [];
  do {
    waits.push(timed(() => call("GET", "/healthz")));
    waits.at(-1)?.catch(() => {});
  } while (await Promise.race([end.then(() => false), sleep(PROBE_EVERY_MS, true)]));
  return { ms: await end, worstWait: Math.max(...(await Promise.all(waits))) };
}

/** The first scrape after the backlog has built up, which can reuse no count from an earlier one. */
function scrape(run: Run, deployment: Deployment, backlog: number) {
  return closing(run.cluster({ pods: run.size(1000) }), async (cluster) => {
    const registered = await register(deployment, cluster);
    await registered.sync();
    for (const name of names(WEBHOOKS)) await registered.addWebhook({ paused: true }, name);
    await registered.reached((await cluster.burst(backlog)).version);
    return run.profiled("neighbours-scrape", deployment.inspect, () =>
      probed(deployment, async () => {
        const lines: string[] = (await deployment.call("GET", "/metrics")).split("\n");
        const full = lines.filter(
          (line) => line.startsWith("watchpost_webhook_backlog{") && line.endsWith(` ${backlog}`),
        );
        strictEqual(full.length, WEBHOOKS, "a webhook's backlog is wrong");
      }),
    );
  });
}

/** Each filter passes only the last update, whose short message shows that the webhook has judged them all. */
async function judge(run: Run, deployment: Deployment, updates: number) {
  const { call } = deployment;
  const path = "/v1/clusters/bench";
  const k8s = new SimulatedApiServer();
  const write = (n: number) => k8s.apply(configMap("large", { data: { ...LARGE_DATA, n: `${n}` } }));
  let finished = 0;
  const serving = serveFetch((request) => {
    if (!request.url.endsWith("/hook")) return k8s.handle(request);
    finished++;
    return new Response();
  });
  return closing(serving, async ({ url: server }) => {
    write(0);
    await call("PUT", path, { server });
    await call("PUT", `${path}/watches/maps`, { resource: "configmaps" });
    await until("the watch", async () => (await call("GET", path)).status.phase === "live");
    for (const name of names(WEBHOOKS)) {
      const filter = `object.data.n == '${updates}' && object.metadata.name != '${name}'`;
      const settings = { url: `${server}/hook`, watches: ["maps"], filter, format: "slack", message: "'done'" };
      await call("PUT", `${path}/webhooks/${name}`, settings);
    }
    // The simulated server shares this process with the probes, so it does its work before they begin.
    const resume = k8s.pauseWatches();
    for (let n = 1; n <= updates; n++) write(n);
    const figures = await run.profiled("neighbours-filters", deployment.inspect, () =>
      probed(deployment, () => {
        resume();
        return until("every filter", () => finished >= WEBHOOKS, 5);
      }),
    );
    const { items } = await call("GET", `${path}/webhooks`);
    ok(finished === WEBHOOKS && items.every(({ status }) => status.filterErrors === 0), "a filter went wrong");
    return figures;
  });
}

export async function neighbours(run: Run): Promise<Findings> {
  const [backlog, updates] = [run.size(50_000), run.size(20, 2)];
  const { scraping, filtering } = await run.alternate(["scraping", "filtering"], (side) =>
    closing(deploy({ inspector: run.profile }), (deployment) =>
      side === "scraping" ? scrape(run, deployment, backlog) : judge(run, deployment, updates),
    ),
  );
  const row = (measure: string, watchpost: number) => ({ measure, unit: "ms", watchpost });
  return [
    row(`One scrape of /metrics, with ${WEBHOOKS} paused webhooks and a backlog of ${figure(backlog)}`, scraping.ms),
    row("Longest wait for /healthz during that scrape", scraping.worstWait),
    row(`${WEBHOOKS} filters on ${updates} updates of a 490 KB object`, filtering.ms),
    row("Longest wait for /healthz during those updates", filtering.worstWait),
  ];
}
