import { expect, it, onTestFinished, vi } from "vitest";
import { createController } from "../../src/index.ts";
import { useWidgets } from "../real/widgets.ts";
import { describeReal } from "../support/real-cluster.ts";
import { FINALIZER } from "./stage.ts";

describeReal("the finalizer of an object that leaves its controller's selector", () => {
  const shared = useWidgets();

  async function control(shard, options = {}) {
    const reconcile = vi.fn();
    const cleanup = vi.fn();
    const controller = createController({
      connection: shared.cluster.connection,
      resource: "widgets",
      labelSelector: `shard=${shard}`,
      finalizer: { name: FINALIZER, cleanup },
      reconcile,
      ...options,
    });
    onTestFinished(controller.stop);
    await controller.start();
    return { controller, reconcile, cleanup };
  }

  const create = (name) => shared.widgets.create(name, { spec: { size: 1 } }, { labels: { shard: name } });
  const unlabel = (name) => shared.widgets.patch(name, { metadata: { labels: null } });
  const read = (name) => shared.cluster.request("GET", `${shared.widgets.path}/${name}`).catch(({ status }) => status);

  it("is cleaned up at the deletion, and not before", async () => {
    const { controller, reconcile, cleanup } = await control("a");
    await create("a");
    await expect.poll(() => reconcile).toHaveBeenCalled();
    await unlabel("a");
    await expect.poll(() => controller.informer.list()).toEqual([]);
    cleanup.mockReturnValueOnce({ requeueAfter: 1 });
    await shared.widgets.delete("a");
    await expect.poll(() => read("a")).toBe(404);
    const deleting = { spec: { size: 1 }, metadata: { deletionTimestamp: expect.any(String) } };
    expect(cleanup.mock.calls.map(([widget]) => widget)).toMatchObject([deleting, deleting]);
    expect(reconcile).toHaveBeenCalledTimes(1);
  });

  it.each([
    ["b", {}],
    ["c", { leaderElection: { name: "c", namespace: "default" } }],
  ])("is cleaned up by the next process (%s, %j)", async (name, options) => {
    const first = await control(name);
    await create(name);
    await expect.poll(() => first.reconcile).toHaveBeenCalled();
    await first.controller.stop();
    await unlabel(name);
    await shared.widgets.delete(name);
    const { cleanup } = await control(name, options);
    await expect.poll(() => read(name)).toBe(404);
    expect(cleanup).toHaveBeenCalledTimes(1);
  });

  it("is left to the controller that has taken the object over, though the first writes once more", async () => {
    const [from, to] = [await control("d"), await control("e")];
    await create("d");
    await expect.poll(() => from.reconcile).toHaveBeenCalled();
    await shared.widgets.patch("d", { metadata: { labels: { shard: "e" } } });
    await expect.poll(() => to.reconcile).toHaveBeenCalled();
    const [[, late]] = from.reconcile.mock.calls;
    await late.update(({ metadata }) => (metadata.labels.late = "yes"));
    to.cleanup.mockReturnValueOnce({ requeueAfter: 200 });
    await shared.widgets.delete("d");
    await expect.poll(() => read("d")).toBe(404);
    expect([from.cleanup.mock.calls.length, to.cleanup.mock.calls.length]).toEqual([0, 2]);
  });

  it("is cleaned up though the reconciler replaces the annotations and takes the label off", async () => {
    const reconcile = (_, { update }) =>
      update(({ metadata }) => void Object.assign(metadata, { annotations: {}, labels: {} }));
    await control("f", { reconcile });
    await create("f");
    await expect.poll(async () => (await read("f")).metadata.labels).toBeUndefined();
    await shared.widgets.delete("f");
    await expect.poll(() => read("f")).toBe(404);
  });
});
