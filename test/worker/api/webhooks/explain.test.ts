import { expect } from "vitest";
import { pod } from "../../../support/objects.ts";
import { test } from "../../../support/scenario.ts";

const explain = async (hook, name) => (await hook.get(`/explain?subject=default/${name}`)).items;
const verdicts = ({ detail }) => ["false", "failed"].filter((word) => detail.includes(word));

test.for(["before", "after"])(
  "explains an existing object that a sync delivered, for a webhook made %s the watch",
  async (order, { cluster, k8s }) => {
    k8s.create(pod("web"));
    if (order === "after") await cluster.watch();
    const hook = await cluster.webhook({ existing: true });
    await cluster.watch();
    const [{ id, sequence }] = await hook.receives("added web", "synced");
    await hook.reaches({ pending: 0 });

    expect(await explain(hook, "web")).toMatchObject([{ id, sequence, cause: "existing", outcome: "delivered" }]);
  },
);

test.for([
  ["filter", { filter: "object.metadata.name != 'web'" }],
  ["types", { types: ["deleted"] }],
])("explains an existing object that %s left out of a sync", async ([setting, settings], { cluster, k8s }) => {
  k8s.create(pod("web"));
  await cluster.watch();
  const hook = await cluster.webhook({ existing: true, ...settings });
  await hook.receives("synced");

  expect(await explain(hook, "web")).toMatchObject([{ cause: "existing", outcome: "left-out", setting }]);
});

test("explains an event and each of its resyncs by themselves", async ({ cluster, k8s }) => {
  await cluster.watch();
  const hook = await cluster.webhook();
  k8s.create(pod("web"));
  await hook.reaches({ delivered: 1 });
  await hook.post("/resync");
  await hook.reaches({ delivered: 3 });
  await hook.patch({ filter: "false" });
  await hook.post("/resync");
  const [event, copy] = await hook.receives("added web", "added web", "synced", "synced");

  expect(await explain(hook, "web")).toMatchObject([
    { id: event.id, cause: "watch", outcome: "delivered" },
    { id: copy.id, cause: "existing", outcome: "delivered" },
    { cause: "existing", outcome: "left-out", setting: "filter" },
  ]);
});

test.for([
  ["dead", []],
  ["waiting", [3600]],
])("keeps an event delivered while its copy in a resync is %s", async ([outcome, retrySeconds], { cluster, k8s }) => {
  await cluster.watch();
  const hook = await cluster.webhook({ retrySeconds });
  k8s.create(pod("web"));
  await hook.reaches({ delivered: 1 });
  hook.rejects("web", 422);
  await hook.post("/resync");
  await hook.reaches({ failures: 1 });

  const [event, copy] = hook.attemptsAt("web");
  expect(await explain(hook, "web")).toMatchObject([
    { id: event.id, cause: "watch", outcome: "delivered" },
    { id: copy.id, cause: "existing", outcome, attempts: 1, detail: expect.stringContaining("422") },
  ]);
});

test.for([
  ["dead", []],
  ["waiting", [3600]],
])("gives each %s event its own error", async ([outcome, retrySeconds], { cluster, k8s }) => {
  await cluster.watch();
  const hook = await cluster.webhook({ retrySeconds });
  const statuses = [422, 409];
  hook.receiver.answerNext(...statuses);
  for (const [earlier, status] of statuses.entries()) {
    k8s.create(pod(`gets-${status}`));
    await hook.reaches({ failures: earlier + 1 });
  }

  for (const status of statuses) {
    const detail = expect.stringContaining(`${status}`);
    expect(await explain(hook, `gets-${status}`)).toMatchObject([{ outcome, detail }]);
  }
});

test.for(["an event", "an existing object"])(
  "says whether the filter was false or failed on %s",
  async (what, { cluster, k8s }) => {
    const existing = what === "an existing object";
    const create = () => [pod("no", { spec: { ready: false } }), pod("no-spec")].map((each) => k8s.create(each));
    if (existing) create();
    const watch = await cluster.watch();
    const hook = await cluster.webhook({ existing, filter: "object.spec.ready" });
    if (!existing) await watch.caches(create()[1]);
    await hook.reaches({ filterErrors: 1, pending: 0 });

    const entries = [...(await explain(hook, "no")), ...(await explain(hook, "no-spec"))];
    expect(entries).toMatchObject(Array(2).fill({ outcome: "left-out", setting: "filter" }));
    expect(entries.map(verdicts)).toEqual([["false"], ["failed"]]);
  },
);

test("keeps an event and its copy in a sync delivered when replays leave it out", async ({ cluster, k8s }) => {
  await cluster.watch();
  const hook = await cluster.webhook({ filter: "object.metadata.name == 'web'" });
  const since = (await cluster.status()).sequence;
  for (const name of ["db", "web"]) k8s.create(pod(name));
  await hook.reaches({ delivered: 1 });
  await hook.post("/resync");
  await hook.reaches({ delivered: 3, pending: 0 });
  const replay = async (filter: string) => {
    await hook.patch({ filter });
    expect((await hook.request("POST", "/replay", { since })).status).toBe(202);
    await hook.reaches({ pending: 0 });
    return [await hook.fates("web"), await hook.fates("db")];
  };

  expect(await replay("false")).toEqual([
    ["delivered", "delivered"],
    ["filter", "filter"],
  ]);
  expect(await replay("object.metadata.name == 'db'")).toEqual([
    ["delivered", "delivered"],
    ["delivered", "filter"],
  ]);
  expect(await replay("false")).toEqual([
    ["delivered", "delivered"],
    ["delivered", "filter"],
  ]);
});
