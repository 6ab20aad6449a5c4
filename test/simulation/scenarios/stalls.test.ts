import { expect, it } from "vitest";
import { FakeClock, SimulatedApiServer } from "../../../src/testing/index.ts";
import { Machine } from "../machine.ts";

const MINUTE = 60_000;

it.for(["pods", "*"])(
  "tells those who depend on a watch of %s once that it stalls, and once that it recovers",
  async (resource) => {
    const clock = new FakeClock();
    const server = new SimulatedApiServer({ clock });
    const got: Record<string, string[]> = {};
    const machine = new Machine(clock, Math.random, async (url, init) => {
      if (init.method !== "POST") return server.fetch(url, init);
      const { type, text } = JSON.parse(Buffer.from(init.body as Uint8Array).toString());
      const name = new URL(url).pathname.slice(1);
      got[name] = [...(got[name] ?? []), text ?? type.split(".").at(-1)];
      return new Response(null);
    });
    await machine.host.put("sim", { server: server.connection.server });
    await machine.cluster.watches.put("main", { resource });
    await machine.cluster.alerts.put("none", { watch: "main", when: "false" });
    const webhooks = {
      direct: { watches: ["main"], health: true },
      chat: { alerts: ["none"], health: true, format: "slack" },
      unasked: { watches: ["main"] },
      other: { watches: ["other"], health: true },
    };
    for (const [name, settings] of Object.entries(webhooks))
      machine.cluster.webhooks.put(name, { url: `https://receiver.invalid/${name}`, ...settings });
    machine.cluster.scheduler.wakeWithin();
    await clock.advance(10 * MINUTE);

    server.down();
    await clock.advance(3 * MINUTE);
    expect(got).toEqual({});
    machine.crash();
    await clock.advance(3 * MINUTE);
    expect(got).toEqual({
      direct: ["stalled"],
      chat: [expect.stringMatching(/^Watch main has been out of contact with sim since .*\ncannot/)],
    });
    machine.crash();
    await clock.advance(10 * MINUTE);
    server.up();
    await clock.advance(2 * MINUTE);
    expect(got.direct).toEqual(["stalled", "recovered"]);
    expect(got.chat[1]).toMatch(/^Watch main is in contact with sim again, after 1\dm$/);
    expect(Object.keys(got)).toHaveLength(2);
    machine.cluster.stop();
    await clock.settle();
    machine.close();
  },
);
