/** The monthly bill, from measured rows and Cloudflare's list prices. */
import { DEPLOYMENT } from "../../../src/serve/deployment.ts";
import { type Findings, figure, table } from "../report.ts";
import type { Run } from "../run.ts";
import { usageOf } from "./rows.ts";

const SOURCE = "https://developers.cloudflare.com/durable-objects/platform/pricing/";
const PLAN_DOLLARS = 5;
/** `free` is the free plan's limit a day, and `included` the paid plan's allowance a month. Storage is a level, and its `free` is one object's. */
const PRICES = {
  duration: { title: "Duration", free: 13_000, included: 400_000, unit: 1e6, dollars: 12.5 },
  written: { title: "Rows written", free: 100_000, included: 50e6, unit: 1e6, dollars: 1 },
  read: { title: "Rows read", free: 5e6, included: 25e9, unit: 1e6, dollars: 0.001 },
  requests: { title: "Requests", free: 100_000, included: 1e6, unit: 1e6, dollars: 0.15 },
  stored: { title: "Storage", free: 1, included: 5, unit: 1, dollars: 0.2 },
};
type Meter = keyof typeof PRICES;
const METERS = Object.keys(PRICES) as Meter[];

const DAYS = 30;
const OBJECT_GB = 0.128;
const PODS = 2000;
/** An upper bound on what the measure `history` gives, and the default of `historyBytes`. */
const [EVENT_BYTES, BUDGET_BYTES] = [200, 2 ** 29];
const RELISTS_A_DAY = 4;
const EVENTS_A_DAY = [10_000, 100_000];

const dollars = (amount: number) => amount.toLocaleString("en-US", { style: "currency", currency: "USD" });

export async function cost(run: Run): Promise<Findings> {
  const { pods, lone, relist, idle } = await usageOf(run);
  const daily = (events: number): Record<Meter, number> => {
    const rows = (kind: "written" | "read") =>
      idle[kind] + events * lone[kind] + (RELISTS_A_DAY * relist[kind] * PODS) / pods;
    return {
      duration: 86_400 * OBJECT_GB,
      written: rows("written"),
      read: rows("read"),
      requests: idle.heartbeats + 1440 / DEPLOYMENT.cronMinutes,
      stored: (PODS * relist.bytesPerPod + Math.min(DAYS * events * EVENT_BYTES, BUDGET_BYTES)) / 1e9,
    };
  };
  const bill = (clusters: number, events: number) => {
    const amounts = METERS.map((meter) => {
      const { included, unit, dollars } = PRICES[meter];
      const used = clusters * daily(events)[meter] * (meter === "stored" ? 1 : DAYS);
      return Math.ceil(Math.max(0, used - included) / unit) * dollars;
    });
    const total = amounts.reduce((a, b) => a + b, PLAN_DOLLARS);
    return [figure(clusters), figure(events), ...[...amounts, total, total / clusters].map(dollars)];
  };
  const [quiet, one] = [daily(0), daily(1)];
  const freeClusters = Math.min(...METERS.map((meter) => Math.floor(PRICES[meter].free / quiet[meter])));
  const freeEvents = Math.min(
    ...METERS.map((meter) => (PRICES[meter].free - quiet[meter]) / (one[meter] - quiet[meter])),
  );

  return [
    "### Cost a month",
    table(
      [
        "Clusters",
        "Events a day, each",
        ...METERS.map((meter) => PRICES[meter].title),
        `With the $${PLAN_DOLLARS} plan`,
        "Each",
      ],
      EVENTS_A_DAY.flatMap((events) => [1, 2, 10, 1000].map((clusters) => bill(clusters, events))),
    ),
    [
      `Each cluster has ${figure(PODS)} pods, one watch, one webhook, ${RELISTS_A_DAY} relists a day and a month of history.`,
      `Measured: an event that comes alone writes ${figure(lone.written)} rows and reads ${figure(lone.read)};`,
      `an idle day writes ${figure(idle.written)} and has ${figure(idle.heartbeats)} alarms; a pod takes ${figure(relist.bytesPerPod)} bytes.`,
      `Duration is worked out, not measured: a watching object is awake all ${DAYS} days, and is billed as 128 MB.`,
      `Use past an allowance is rounded up to whole units. Queries and logs are left out. Prices: ${SOURCE}`,
    ].join("\n"),
    `Clusters that fit the free plan: ${freeClusters}, with up to ${figure(Math.floor(freeEvents))} events a day.`,
  ];
}
