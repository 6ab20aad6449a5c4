/** Delivery to receivers that take time, as `serve` runs the Worker and under Cloudflare's limits. */
import { ok } from "node:assert";
import { setTimeout as sleep } from "node:timers/promises";
import { bundleWorker } from "../../../scripts/bundle-worker.js";
import { type Findings, figure } from "../report.ts";
import { type Cluster, closing, type Run } from "../run.ts";
import { type DeployOptions, deploy, type Registered, register } from "../subjects/worker.ts";
import { now, until } from "../timing.ts";

const DISTANT_MS = 200;
const CONCURRENCY = 64;
const MOST_PER_SECOND = (CONCURRENCY * 1000) / DISTANT_MS;
const SLOW_MS = 2000;
const OTHERS = Array.from({ length: 8 }, (_, index) => ({
  name: `other-${index}`,
  delayMs: index % 2 ? Number.POSITIVE_INFINITY : SLOW_MS,
}));
/** Enough for each of the others to have work for as long as a rate is taken. */
const BACKLOG = 500;
/** A rate is taken over this long at most, so that a very low one still gives a figure. */
const WINDOW_MS = 15_000;

async function platforms(): Promise<Record<string, DeployOptions>> {
  const script = await bundleWorker("test/support/strict/entry.ts");
  return {
    "as `serve` runs it": {},
    "under the strict limits, 50 subrequests": { script },
    "under the strict limits, 10,000 subrequests": { script, settings: { WATCHPOST_STRICT_SUBREQUESTS: "10000" } },
  };
}

/** Warms up one webhook and runs `work`. It fails unless the webhook's receiver then gets each event once. */
function withWebhook<T>(
  run: Run,
  platform: DeployOptions,
  webhook: object,
  work: (cluster: Cluster, registered: Registered, warmUpRate: number) => Promise<T>,
) {
  return closing(run.cluster({ pods: run.size(10_000, BACKLOG) }), (cluster) =>
    closing(deploy(platform), async (deployment) => {
      const registered = await register(deployment, cluster);
      await registered.sync();
      await registered.addWebhook(webhook);
      const warmUpRate = await deliveryRate(cluster, run.size(2000));
      await cluster.delivered();
      const result = await work(cluster, registered, warmUpRate);
      await cluster.delivered();
      return result;
    }),
  );
}

/** Events answered a second, from the start of a burst. */
async function deliveryRate(cluster: Cluster, events: number, answerMs = 0) {
  const before = await cluster.received();
  const { startedAt } = await cluster.burst(events);
  const after = await until("the deliveries", async () => {
    const received = await cluster.received();
    if (received.events === received.sent) return { ...received, at: await cluster.delivered() };
    return now() > startedAt + WINDOW_MS && { ...received, at: now() };
  });
  return ((after.events - before.events) * 1000) / (after.at + answerMs - startedAt);
}

function distant(run: Run, platform: DeployOptions) {
  return withWebhook(run, platform, { concurrency: CONCURRENCY }, async (cluster) => {
    await cluster.delayReceiver(DISTANT_MS);
    const perSecond = await deliveryRate(cluster, CONCURRENCY * run.size(50), DISTANT_MS);
    ok(perSecond < 1.02 * MOST_PER_SECOND, `more than ${CONCURRENCY} requests were in flight`);
    await cluster.delayReceiver(0);
    return { perSecond };
  });
}

function quick(run: Run, platform: DeployOptions, others: typeof OTHERS) {
  return withWebhook(run, platform, {}, async (cluster, registered, warmUpRate) => {
    for (const { name, delayMs } of others) {
      await registered.addWebhook({ url: await cluster.addReceiver(delayMs) }, name);
    }
    // The others take what connections they can before the clock starts.
    await cluster.burst(BACKLOG);
    await sleep(SLOW_MS);
    // Where the limits hold the rate down, a whole burst would take minutes to arrive.
    const events = Math.min(run.size(20_000), Math.ceil((warmUpRate * WINDOW_MS) / 1000));
    const perSecond = await deliveryRate(cluster, events);
    const asked = await cluster.othersAsked();
    for (const [delayMs, alike] of Map.groupBy(others.keys(), (index) => others[index].delayMs)) {
      ok(
        alike.some((index) => asked[index]),
        `no receiver with a delay of ${delayMs} ms got a request`,
      );
    }
    for (const { name } of others) await registered.removeWebhook(name);
    return { perSecond, othersAsked: asked.filter(Boolean).length };
  });
}

export async function network(run: Run): Promise<Findings> {
  const findings: Findings = [];
  for (const [where, platform] of Object.entries(await platforms())) {
    console.error(`  ${where}`);
    const rates = await run.alternate(["distant", "alone", "beside"], (side) =>
      side === "distant" ? distant(run, platform) : quick(run, platform, side === "beside" ? OTHERS : []),
    );
    const [far, alone, beside] = [rates.distant.perSecond, rates.alone.perSecond, rates.beside.perSecond];
    findings.push(
      {
        measure: `A ${DISTANT_MS} ms receiver with \`concurrency: ${CONCURRENCY}\`, ${where} (${figure(far)} of ${MOST_PER_SECOND} a second)`,
        watchpost: far / MOST_PER_SECOND,
      },
      {
        measure: `A quick receiver beside eight that take 2 s or hang, ${where} (${figure(beside)} a second, and ${figure(alone)} alone)`,
        watchpost: beside / alone,
      },
    );
  }
  return findings;
}
