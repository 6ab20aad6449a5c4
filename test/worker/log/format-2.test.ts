import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { FakeClock, SimulatedApiServer, seededRandom } from "../../../src/testing/index.ts";
import { Machine } from "../../simulation/machine.ts";
import { configMap } from "../../support/objects.ts";
import { startTestWorker } from "../../support/worker.ts";

/** Its alert fires for `ill` and has resolved for `over`. `shop` was told of both, `bank` of neither, and `paused` has yet to read. */
it("opens a database in format 2 whole, and closes the incidents that were open in it", async () => {
  const clock = new FakeClock(Date.parse("2026-01-01T02:00:00Z"));
  const server = new SimulatedApiServer({ clock, resourceVersion: "5000" });
  server.fail(
    ({ name }) => name === "kube-system",
    { type: "status", status: 403 },
    { times: Number.POSITIVE_INFINITY },
  );
  server.compact();
  const sent: Record<string, string[]> = { shop: [], bank: [], paused: [] };
  const fetch = async (url: string, init: RequestInit) => {
    if (init.method !== "POST") return server.fetch(url, init);
    const { type, subject } = JSON.parse(Buffer.from(init.body as Uint8Array).toString());
    sent[new URL(url).pathname.slice(1)].push(`${type.split(".").at(-1)} ${subject}`);
    return new Response(null, { status: 204 });
  };
  server.down();
  const stored = readFileSync(new URL("format-2.sql", import.meta.url), "utf8");
  const machine = new Machine(clock, seededRandom(1), fetch, { stored });
  const { cluster } = machine;
  const { settings } = cluster.webhooks.get("paused").record;
  cluster.webhooks.put("paused", { ...settings, paused: false });
  cluster.webhooks.put("shop", { ...cluster.webhooks.get("shop").record.settings, alerts: ["other"] });
  await clock.advance(5000);
  expect(sent.paused.toSorted()).toEqual(["firing shop/ill", "firing shop/over", "resolved shop/over"]);
  expect(cluster.watches.entry("all").status.members).toEqual(["all.configmaps", "all.events", "all.secrets"]);
  expect(cluster.watches.get("maps").objects.get({ namespace: "shop", name: "applied" })).toContain("hunter2");

  const annotations = {
    "kubectl.kubernetes.io/last-applied-configuration": '{"kind":"ConfigMap","data":{"password":"hunter2"}}',
  };
  server.apply(configMap("shop/applied", { metadata: { annotations }, data: { password: "hunter2" } }));
  server.up();
  await clock.advance(120_000);
  expect([sent.shop, sent.bank, sent.paused.slice(3)]).toEqual([["resolved shop/ill"], [], ["resolved shop/ill"]]);
  expect(cluster.watches.entry("all").status.members).toEqual(["all.configmaps", "all.events", "all.secrets"]);
  expect(cluster.watches.get("maps").objects.get({ namespace: "shop", name: "applied" })).not.toContain("hunter2");
  expect(machine.errors).toEqual([]);
  cluster.stop();
});

const read = (name: string) => readFileSync(new URL(name, import.meta.url), "utf8");

/** Every event with its old object, and all objects after each, as the release itself answered. */
const ANSWERS = { events: 37, sha256: "c5712e7357714c94ffbeb15d26b60313493d23b5fcf689ce6454b157ee2f1d8a" };

async function answersOf(machine: Machine, clock: FakeClock) {
  const ask = async () => {
    const { items } = await machine.queries.events.list({ watches: [], include: ["oldObject"], limit: 1000 });
    const answers = [];
    for (const { id, time, data, sequence } of items.map((item) => JSON.parse(item))) {
      const then = await machine.queries.objects.page("maps", { limit: 100, at: { seq: Number(sequence) } });
      answers.push([id, time, data.object, data.oldObject, then.items]);
    }
    return { events: items.length, sha256: createHash("sha256").update(JSON.stringify(answers)).digest("hex") };
  };
  const [answers] = await Promise.all([ask(), clock.advance(100)]);
  return answers;
}

it.for(["database", "backup"])(
  "reads the deflated segments and the plain tail of a %s in format 2, wherever the upgrade is killed",
  async (source) => {
    for (let statements = 1, wasKilled = true; wasKilled; statements++) {
      const clock = new FakeClock(Date.parse("2026-01-01T02:00:00Z"));
      const machine = new Machine(clock, seededRandom(1), () => new Promise(() => {}), {
        logBytes: { segment: 4000, tail: 2 ** 20 },
      });
      const lines = read("format-2-sealed.ndjson").trimEnd().split("\n");
      if (source === "backup") for (const line of lines.slice(0, -1)) await machine.host.restore("sim", line, false);
      let left = statements;
      machine.onStatement = (query) => {
        if (!/^(SELECT|DROP|ALTER TABLE staged)/.test(query) && --left === 0) machine.commitsUntilCrash = 1;
      };
      if (source === "backup") await machine.host.restore("sim", lines.at(-1), false);
      else machine.load(read("format-2-sealed.sql"));
      await clock.advance(1000);
      wasKilled = left <= 0;
      machine.onStatement = undefined;

      expect(machine.cluster.watches.get("maps").status).toMatchObject({
        objects: 11,
        resourceVersion: "140",
        lastContactAt: "2026-01-01T00:01:07.400Z",
      });
      expect(await answersOf(machine, clock)).toEqual(ANSWERS);
      // By now the tail has been sealed, so both codecs are read.
      machine.host.wake();
      await clock.advance(60_000);
      expect(machine.count("SELECT count(DISTINCT length > 0) FROM segments")).toBe(2);
      expect(await answersOf(machine, clock)).toEqual(ANSWERS);
      expect(machine.errors).toEqual([]);
      machine.cluster.stop();
    }
  },
);

it("does not start under the flags of format 2, and names the step", async () => {
  const starting = startTestWorker({ extraFlags: ["no_nodejs_compat"] });
  await expect(starting).rejects.toThrow(/needs node:zlib.*watchpost init/s);
});
