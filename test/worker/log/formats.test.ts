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
