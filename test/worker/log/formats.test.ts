import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { FakeClock, SimulatedApiServer, seededRandom } from "../../../src/testing/index.ts";
import { Machine } from "../../simulation/machine.ts";

it("opens a database in format 1 whole: objects, a waiting key, checkpoint, backlog, parked events and dead letters", async () => {
  const clock = new FakeClock(Date.parse("2026-01-01T02:00:00Z"));
  const server = new SimulatedApiServer({ clock, resourceVersion: "108" });
  server.fail({ resource: "namespaces" }, { type: "status", status: 403 }, { times: Number.POSITIVE_INFINITY });
  const sent: string[] = [];
  const fetch = async (url: string, init: RequestInit) => {
    if (init.method !== "POST") return server.fetch(url, init);
    const { type, subject, data } = JSON.parse(Buffer.from(init.body as Uint8Array).toString());
    sent.push(`${type.split(".").at(-1)} ${subject} ${data.oldObject?.data.n} to ${data.object.data.n}`);
    return new Response(null, { status: 204 });
  };
  const stored = readFileSync(new URL("format-1.sql", import.meta.url), "utf8");
  const { cluster, errors } = new Machine(clock, seededRandom(1), fetch, { stored });
  await clock.advance(5000);

  const watch = cluster.watches.get("w");
  expect(watch.status).toMatchObject({ phase: "live", objects: 3, resourceVersion: "110" });
  expect(watch.objects.get({ namespace: "a", name: "kept" })).toContain(
    '"n":7,"text":"naïve 🚀","big":9007199254740993',
  );
  expect(cluster.webhooks.get("h0").status).toMatchObject({
    phase: "paused",
    pending: 3,
    delivered: 5,
    deadLetters: 1,
  });

  cluster.webhooks.put("h0", { ...cluster.webhooks.get("h0").record.settings, paused: false });
  await cluster.webhooks.get("h0").clearDeadLetters("retry");
  await clock.advance(5000);
  expect(sent.sort()).toEqual([
    "deleted a/gone undefined to 4",
    "updated a/dead 2 to 5",
    "updated a/kept 1 to 7",
    "updated a/parked 3 to 6",
  ]);
  expect(errors).toEqual([]);
  cluster.stop();
});

it("opens a database in format 1 in the middle of syncs, and scrubs the copies in its Secrets", async () => {
  const clock = new FakeClock(Date.parse("2026-01-01T02:00:00Z"));
  const server = new SimulatedApiServer({ clock });
  server.down();
  const sent = { once: [], waiting: [], passing: [] };
  const fetch = async (url: string, init: RequestInit) => {
    if (init.method !== "POST") return server.fetch(url, init);
    sent[url.split("/").at(-1)].push(Buffer.from(init.body as Uint8Array).toString());
    return new Response(null, { status: 204 });
  };
  const stored = readFileSync(new URL("format-1-busy.sql", import.meta.url), "utf8");
  const machine = new Machine(clock, seededRandom(1), fetch, { stored });
  const [{ webhooks, watches }, { queries }] = [machine.cluster, machine];
  const copies = /Zmlyc3QtcGFzc3dvcmQ|c2Vjb25kLXBhc3N3b3Jk/;
  expect(stored).toMatch(copies);
  expect(watches.get("w").objects.get({ namespace: "a", name: "s11" })).not.toMatch(copies);
  webhooks.put("passing", { ...webhooks.get("passing").record.settings, paused: false });
  await clock.advance(5000);

  const subjects = (name) => sent[name].map((text) => JSON.parse(text).subject ?? "synced");
  expect(subjects("waiting")).toEqual(["a/s10", "synced"]);
  expect(subjects("passing")).toEqual([...Array.from({ length: 23 }, (_, i) => `a/s${i + 10}`), "synced"]);
  expect(webhooks.get("once").explain("a/s12", {}).at(-1)).toMatchObject({ outcome: "left-out", setting: "filter" });
  expect(machine.count("SELECT count(*) FROM once")).toBe(1);

  const { items } = await queries.events.list({ watches: [], include: ["oldObject", "patch"], limit: 10 });
  expect(items[0]).toContain('"owner":"shop"');
  expect([...items, ...sent.passing].join()).not.toMatch(copies);
  expect(machine.count("SELECT count(*) FROM objects WHERE body LIKE '%Zmlyc3Q%' OR body LIKE '%c2Vjb25k%'")).toBe(0);
  expect(machine.count("SELECT count(*) FROM tail")).toBe(0);
  expect(machine.errors).toEqual([]);
  machine.cluster.stop();
});
