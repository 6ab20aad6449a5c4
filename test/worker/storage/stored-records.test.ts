import { readdirSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { eventually } from "../../support/handles.ts";
import { configMap, pod } from "../../support/objects.ts";
import { addCluster, CLUSTER_TOKEN } from "../../support/scenario.ts";
import { startTestWorker, type TestWorker } from "../../support/worker.ts";

interface Damage {
  kind: "cluster" | "watch" | "webhook" | "progress";
  /** Gives the record's new text. */
  edit(text: string): string;
}

const NOT_JSON = (text: string) => text.slice(0, text.length / 2);
/** `undefined` removes a setting. */
const withSettings = (changes: object) => (text: string) => {
  const record = JSON.parse(text);
  return JSON.stringify({ ...record, settings: { ...record.settings, ...changes } });
};
const without = (...fields: string[]) => withSettings(Object.fromEntries(fields.map((field) => [field, undefined])));

/** Edits the cluster's own record, or that of its watch `main` or its webhook `hook`, in a stopped Worker. */
function damage(dataDir: string, cluster: string, { kind, edit }: Damage) {
  const files = readdirSync(dataDir, { recursive: true, encoding: "utf8" }).filter((file) => file.endsWith(".sqlite"));
  let edited = 0;
  for (const file of files) {
    const db = new DatabaseSync(join(dataDir, file));
    const hasRecords = db.prepare("SELECT 1 FROM sqlite_master WHERE name = 'records'").get();
    const rows = hasRecords ? db.prepare("SELECT kind, name, value FROM records").all() : [];
    const find = (wanted: string, name: string) =>
      rows.find((row) => row.kind === wanted && (row.name === name || `${row.value}`.includes(`"name":"${name}"`)));
    const name = { cluster, watch: "main", webhook: "hook", progress: "hook" }[kind];
    const row = find("cluster", cluster) && find(kind, name);
    const update = "UPDATE records SET value = ? WHERE kind = ? AND name = ?";
    if (row) edited += Number(db.prepare(update).run(edit(`${row.value}`), kind, row.name).changes);
    db.close();
  }
  if (edited !== 1) throw new Error(`found ${edited} records of kind ${kind} for ${cluster}`);
}

/** The watch `main` and the webhook `hook` are the ones to damage. `maps` and `other` stand by. */
async function furnish(worker: TestWorker) {
  const cluster = await addCluster(worker);
  const [watch, maps] = await Promise.all([cluster.watch(), cluster.watch({ resource: "configmaps" }, "maps")]);
  const hook = await cluster.webhook();
  const other = await cluster.webhook({ watches: ["maps"] }, "other");
  const { url, secret } = hook.receiver;
  return { cluster, k8s: cluster.k8s, watch, maps, hook, other, hookSettings: { url, secret, watches: ["main"] } };
}

type Stage = Awaited<ReturnType<typeof furnish>>;

const cases: { damage: Damage; stage?: Stage }[] = [];
let worker: TestWorker;

/** A test with a cluster of its own. All are damaged in one stop of the Worker, since a start takes a while. */
function given(damage: Damage, title: string, check: (stage: Stage) => Promise<void>) {
  const entry: (typeof cases)[number] = { damage };
  cases.push(entry);
  it.concurrent(title, () => check(entry.stage as Stage));
}

beforeAll(async () => {
  worker = await startTestWorker();
  for (const entry of cases) entry.stage = await furnish(worker);
  await worker.stop();
  for (const entry of cases) damage(worker.dataDir, (entry.stage as Stage).cluster.name, entry.damage);
  await worker.restart();
});

afterAll(async () => {
  // The check for errors in the log does not apply.
  await Promise.allSettled(cases.map(({ stage }) => stage?.cluster.close()));
  await worker.close();
});

async function othersGoOn({ cluster, k8s, other }: Stage) {
  for (const tail of ["", "/watches", "/webhooks"]) await cluster.get(tail);
  k8s.create(configMap("settings"));
  await other.receives("added settings");
}

async function canDelete(item: Stage["watch"] | Stage["hook"] | Stage["cluster"]) {
  await item.delete();
  expect((await item.request("GET")).status).toBe(404);
}

given(
  { kind: "watch", edit: (text) => text.replace('"categories":["all"],', "") },
  "a watch whose resource was stored without categories gets them, and does not list again",
  async ({ cluster, k8s }) => {
    const discoveries = () => k8s.requests.filter(({ path }) => path === "/api/v1");
    await eventually(async () => {
      const { resources } = await cluster.get("/kube/api/v1");
      expect(resources).toMatchObject([
        { name: "configmaps", categories: [] },
        { name: "pods", categories: ["all"] },
      ]);
    });
    // One for each watch when it was made, and one for the categories.
    expect([discoveries().length, cluster.lists().length]).toEqual([3, 1]);
  },
);

const HELD = { phase: "disabled", lastError: { reason: "InvalidSettings" } };

async function holdsAnEvent(stage: Stage) {
  const { hook, watch, k8s } = stage;
  expect(await hook.status()).toMatchObject(HELD);
  await watch.caches(k8s.create(pod("web")));
  await othersGoOn(stage);
  await hook.request("POST", "/test");
  expect(hook.receiver.requests).toEqual([]);
}

describe.for([
  ["message", { format: "slack", message: "object.(" }, { format: null, message: null }],
  ["filter", { filter: "object.(" }, { filter: "true" }],
  ["once", { once: { seconds: 1, key: "object.(" } }, { once: null }],
  ["secret", { secret: "whsec_!" }, {}],
])("a webhook whose stored %s is no longer valid", ([setting, stored, mend]) => {
  given(
    { kind: "webhook", edit: withSettings(stored) },
    "holds its events alone, says why, can be paused, and sends them once PATCH mends it",
    async (stage) => {
      const { hook } = stage;
      await holdsAnEvent(stage);
      expect(await hook.status()).toMatchObject({
        pending: 1,
        lastError: { message: expect.stringContaining(setting) },
      });
      expect(await hook.patch({ paused: true })).toMatchObject({ paused: true });
      expect(await hook.patch({ paused: false })).toMatchObject({ status: HELD });

      await hook.patch({ ...mend, secret: hook.receiver.secret });
      await hook.receives("added web");
      await hook.reaches({ phase: "idle", lastError: null });
    },
  );
});

describe.for([
  ["has a filter that does not compile", withSettings({ filter: "object.(" })],
  ["is not JSON", NOT_JSON],
  ["is null", () => "null"],
])("a webhook whose record %s", ([, edit]) => {
  given({ kind: "webhook", edit }, "holds its events alone, and sends them once PUT mends it", async (stage) => {
    await holdsAnEvent(stage);
    await stage.hook.put(stage.hookSettings);
    await stage.hook.receives("added web");
  });

  given({ kind: "webhook", edit }, "shows in the metrics, and can be deleted", async ({ cluster, hook }) => {
    const { text } = await worker.api("GET", "/metrics");
    expect(text).toContain(`watchpost_cluster_up{cluster="${cluster.name}"} 1`);
    expect(text).toContain(`watchpost_webhook_backlog{cluster="${cluster.name}",webhook="hook"}`);
    await canDelete(hook);
  });
});

describe("a webhook whose progress is not JSON", () => {
  given({ kind: "progress", edit: NOT_JSON }, "stops no other, and delivers after a PUT", async (stage) => {
    await othersGoOn(stage);
    await stage.hook.put(stage.hookSettings);
    stage.k8s.create(pod("web"));
    await stage.hook.receives("added web");
  });

  given({ kind: "progress", edit: NOT_JSON }, "can be read and deleted", async ({ hook }) => {
    await hook.status();
    await canDelete(hook);
  });
});

describe.for([
  ["labelSelector", "a in ("],
  ["drop", "/status"],
  ["namespaces", 7],
])("a watch whose stored %s is not valid", ([setting, value]) => {
  const bad: Damage = { kind: "watch", edit: withSettings({ [setting]: value }) };

  given(bad, "waits alone, says why, and goes on once PATCH mends it", async (stage) => {
    const { watch, hook, k8s } = stage;
    await othersGoOn(stage);
    expect(await watch.status()).toMatchObject({
      phase: "retrying",
      lastError: { reason: "Invalid", message: expect.stringContaining(setting) },
    });

    await watch.patch({ [setting]: null });
    await watch.reaches({ phase: "live", lastError: null });
    k8s.create(pod("web"));
    await hook.receives("added web");
  });

  if (setting === "namespaces") given(bad, "can be deleted", ({ watch }) => canDelete(watch));
});

describe("a watch whose record is not JSON", () => {
  given({ kind: "watch", edit: NOT_JSON }, "stops no other, and can be made again", async (stage) => {
    await othersGoOn(stage);
    const watch = await stage.cluster.watch();
    await watch.caches(stage.k8s.create(pod("web")));
  });
});

describe("a cluster whose record is not JSON", () => {
  given({ kind: "cluster", edit: NOT_JSON }, "can be deleted", ({ cluster }) => canDelete(cluster));

  given({ kind: "cluster", edit: NOT_JSON }, "goes on once PUT mends it", async (stage) => {
    await stage.cluster.put({ server: stage.cluster.server, token: CLUSTER_TOKEN });
    await stage.maps.reaches({ phase: "live" });
    await othersGoOn(stage);
  });
});

describe.for([
  ["webhook", "hook", { types: ["added", "updated", "deleted"], include: [], batch: 1, timeoutSeconds: 15 }],
  ["watch", "watch", { drop: ["/metadata/managedFields"], redactSecrets: true, relistSeconds: 21_600 }],
  ["cluster", "cluster", { historySeconds: 30 * 86_400, historyBytes: 2 ** 29, renewToken: false }],
] as const)("a %s whose record lacks some settings", ([kind, owner, defaults]) => {
  given({ kind, edit: without(...Object.keys(defaults)) }, "takes their defaults, and goes on", async (stage) => {
    expect(await stage[owner].get()).toMatchObject(defaults);
    stage.k8s.create(pod("web"));
    await stage.hook.receives("added web");
  });
});
