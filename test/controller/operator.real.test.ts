import { createRequire } from "node:module";
import { expect, it, onTestFinished, vi } from "vitest";
import { createController } from "../../src/index.ts";
import "../package/examples-hook.ts";
import { useWidgets } from "../real/widgets.ts";
import { describeReal } from "../support/real-cluster.ts";

const { createOperator } = createRequire(import.meta.url)("../../docs/examples/library/finalizer.ts");
const ROUNDS = 200;

describeReal("a controller on a real API server", () => {
  const shared = useWidgets();

  /** A connection that records each write's request and answer. */
  function recording() {
    const writes = [];
    const fetch = async (url, init) => {
      const response = await shared.cluster.connection.fetch(url, init);
      if (init.method === "GET") return response;
      const text = await response.text();
      writes.push({ url, status: response.status, sent: JSON.parse(init.body), answer: JSON.parse(text) });
      return new Response(text, { status: response.status });
    };
    return { writes, connection: { ...shared.cluster.connection, fetch } };
  }

  async function run(controller) {
    const errors = [];
    controller.on("error", (error) => errors.push(error.message));
    onTestFinished(controller.stop);
    await controller.start();
    const until = (name, test) =>
      vi.waitUntil(() => test(controller.informer.get(name, "default")), { interval: 2, timeout: 60_000 });
    return { errors, until };
  }

  it("sees its own writes at once, and is not triggered by them", async () => {
    const { connection, writes } = recording();
    const reconcile = vi.fn(async ({ metadata }, context) => {
      for (let step = 0; step < 5; step++) {
        await context.updateStatus((widget) => (widget.status = { count: (widget.status?.count ?? 0) + 1 }));
        await context.update((widget) => (widget.metadata.labels = { count: `${context.get().status.count}` }));
      }
      await context.updateStatus((widget) => (widget.status.done = metadata.generation));
    });
    const finalizer = { name: "example.com/test", cleanup: vi.fn() };
    const { errors, until } = await run(createController({ connection, resource: "wd", reconcile, finalizer }));
    await shared.widgets.create("own", { spec: { size: 1 } });
    await until("own", (widget) => widget?.status?.done === 1);
    await shared.widgets.patch("own", { spec: { size: 2 } });
    await until("own", (widget) => widget.status.done === 2 && widget.metadata.labels.count === "10");
    await shared.widgets.delete("own");
    await until("own", (widget) => !widget);
    await expect.poll(() => writes.map(({ status }) => status)).toEqual(Array(24).fill(200));
    expect([reconcile.mock.calls.length, finalizer.cleanup.mock.calls.length, errors]).toEqual([2, 1, []]);
  });

  it(`creates, updates, deletes and recreates a resource ${ROUNDS} times while a second writer competes`, async () => {
    const { connection, writes } = recording();
    const disks = new Map();
    const removed = [];
    const operator = createOperator(connection, {
      ensure: async (id, size) => void disks.set(id, size),
      remove: async (id) => void removed.push([id, disks.get(id), disks.delete(id)]),
    });
    const { errors, until } = await run(operator);
    let rivalWrites = 0;
    const compete = async () => {
      await shared.widgets.patch("w", { metadata: { annotations: { rival: `${++rivalWrites}` } } });
      await shared.widgets.patch("w/status", { status: { rival: rivalWrites } });
    };
    const observed = (generation) => (widget) =>
      widget?.status?.observedGeneration === generation && widget.status.rival === rivalWrites;

    const expected = [];
    for (let round = 0; round < ROUNDS; round++) {
      const { metadata } = await shared.widgets.create("w", { spec: { size: 1 } });
      expected.push([metadata.uid, 2, true]);
      await compete();
      await until("w", observed(1));
      await shared.widgets.patch("w", { spec: { size: 2 } });
      await compete();
      await until("w", observed(2));
      await shared.widgets.delete("w");
      await compete().catch((error) => expect(error.status).toBe(404));
      await until("w", (widget) => !widget);
    }
    await operator.stop();

    expect(errors).toEqual([]);
    expect([removed, disks.size]).toEqual([expected, 0]);
    const accepted = writes.filter(({ status }) => status < 300);
    // The write that removes the last finalizer deletes the object, and its answer keeps the old version.
    const idle = accepted.filter(
      ({ sent, answer }) => answer.metadata.resourceVersion === sent.metadata.resourceVersion,
    );
    expect(idle.filter(({ sent }) => sent.metadata.finalizers?.length !== 0)).toEqual([]);
    expect(accepted.filter(({ sent }) => sent.metadata.finalizers?.length === 1)).toHaveLength(ROUNDS);
    const conflicts = writes.filter(({ status }) => status === 409).length;
    expect(conflicts).toBeGreaterThan(0);
    console.info(`${accepted.length} writes, ${conflicts} conflicts absorbed`);
  }, 600_000);
});
