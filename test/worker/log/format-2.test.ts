import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { FakeClock, SimulatedApiServer, seededRandom } from "../../../src/testing/index.ts";
import { Machine } from "../../simulation/machine.ts";
import { configMap } from "../../support/objects.ts";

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
