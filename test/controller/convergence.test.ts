import { expect, it } from "vitest";
import { seededRandom } from "../../src/testing/index.ts";
import { MINUTE } from "../informer/stage.ts";
import { widget } from "../support/objects.ts";
import { FINALIZER, setUp } from "./stage.ts";

it.each(Array.from({ length: 20 }, (_, seed) => seed))(
  "comes to rest after random changes and faults (seed %i)",
  async (seed) => {
    const disks = new Set();
    const { server, clock, errors, start, writes } = setUp({
      owns: ["configmaps"],
      finalizer: { name: FINALIZER, cleanup: ({ metadata }) => void disks.delete(metadata.uid) },
      async reconcile({ metadata, spec }, context) {
        disks.add(metadata.uid);
        await context.owned("configmaps").apply(metadata.name, (map) => (map.data = spec));
        await context.updateStatus((current) => (current.status = spec));
      },
    });
    await start();
    const random = seededRandom(seed);
    const pick = (list) => list[Math.floor(random() * list.length)];
    const steps = [
      (name, size) => server.get("widgets", name) ?? server.create(widget(name, { spec: { size } })),
      (name, size) => server.get("widgets", name) && server.patch("widgets", name, { spec: { size } }),
      (name) => server.get("widgets", name) && server.delete("widgets", name),
      (name) => server.get("configmaps", name) && server.delete("configmaps", name),
      () => server.fail("write", pick([{ type: "break" }, { type: "refuse" }, { type: "delay", ms: 700 }])),
      () => clock.after(pick([500, 3000]), server.pauseWatches({ resource: pick(["widgets", "configmaps"]) })),
      () => [server.dropWatches(), random() < 0.5 && server.compact()],
    ];
    for (let step = 0; step < 150; step++) {
      pick(steps)(pick(["a", "b"]), `${step}`);
      await clock.advance(pick([0, 100, 1000]));
    }
    server.clearFaults();
    await clock.advance(6 * MINUTE);
    const written = writes().length;
    await clock.advance(2 * MINUTE);

    const widgets = server.list("widgets");
    expect(disks).toEqual(new Set(widgets.map(({ metadata }) => metadata.uid)));
    for (const { metadata, spec, status } of widgets) {
      const map = server.get("configmaps", metadata.name);
      expect([status, map.data, map.metadata.ownerReferences[0].uid]).toEqual([spec, spec, metadata.uid]);
      expect(metadata.deletionTimestamp).toBeUndefined();
    }
    expect(writes()).toHaveLength(written);
    expect(errors.filter(({ cause }) => cause && cause.reason !== "Unreachable")).toEqual([]);
  },
);
