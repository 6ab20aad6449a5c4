import { describe, expect, it } from "vitest";
import { ObjectGoneError } from "../../src/index.ts";
import { MINUTE, namesOf } from "../informer/stage.ts";
import { configMap, widget } from "../support/objects.ts";
import { setUp } from "./stage.ts";

/** The context of a reconcile of the widget `a`, with every watch held back from then on. */
async function lagging(options = {}, content = {}) {
  const stage = setUp(options);
  const object = stage.server.create(widget("a", { spec: { size: 1 }, status: { ready: false }, ...content }));
  await stage.start();
  return { ...stage, object, context: stage.reconcile.mock.calls[0][1], resume: stage.server.pauseWatches() };
}

const grow = (object) => object.spec.size++;

describe("writes", () => {
  it("show in reads and later writes before the watch has caught up", async () => {
    const { clock, controller, reconcile, context, writes } = await lagging();
    await context.update(grow);
    await context.updateStatus((object) => (object.status = { size: object.spec.size }));
    await context.update(grow);
    const expected = { spec: { size: 3 }, status: { size: 2 } };
    expect(context.get()).toMatchObject(expected);
    expect(controller.informer.get("default/a").spec.size).toBe(1);
    expect(writes()).toEqual(["PATCH widgets 200", "PATCH widgets/status 200", "PATCH widgets 200"]);
    controller.enqueue("default/a");
    await clock.settle();
    expect(reconcile.mock.lastCall[0]).toMatchObject(expected);
  });

  it("give way to what the watch brings later", async () => {
    const { server, clock, context, resume } = await lagging();
    await context.update(grow);
    server.patch("widgets", "a", { spec: { size: 9 } });
    await clock.settle(resume());
    expect(context.get().spec.size).toBe(9);
    await clock.settle(server.delete("widgets", "a"));
    expect(context.get()).toBeUndefined();
  });

  it("repeat their function on a conflict, and keep the other writer's change", async () => {
    const { server, context, writes } = await lagging();
    server.patch("widgets", "a", { spec: { size: 10, color: "red" } });
    expect((await context.update(grow)).spec).toEqual({ size: 11, color: "red" });
    expect(writes()).toEqual(["PATCH widgets 409", "PATCH widgets 200"]);
  });

  it("give up after 100 conflicts in a row", async () => {
    const { server, clock, context, writes } = await lagging();
    server.fail("write", { type: "status", status: 409 }, { times: Infinity });
    const outcome = context.update(grow).catch((error) => error.reason);
    await clock.advance(MINUTE);
    expect([await outcome, writes().length]).toEqual(["Conflict", 100]);
  });

  it.each([
    ["changes nothing", () => {}],
    ["sets the same value", (object) => (object.spec = { size: 1, color: undefined })],
    ["adds empty metadata", ({ metadata }) => Object.assign(metadata, { labels: {}, finalizers: [] })],
    ["builds the same object without the server's fields", () => ({ metadata: {}, spec: { size: 1 } })],
  ])("send nothing when the function %s", async (_, mutate) => {
    const { context, object, writes } = await lagging();
    expect([await context.update(mutate), writes()]).toEqual([object, []]);
  });

  it.each([
    ["a returned object", (object) => ({ ...object, spec: { color: "red" } }), { color: "red" }],
    ["a deleted field", (object) => delete object.spec.size, {}],
    ["an assigned template", (o) => (o.spec.template = { metadata: {} }), { size: 1, template: { metadata: {} } }],
    ["a Date", (object) => (object.spec.size = new Date(0)), { size: "1970-01-01T00:00:00.000Z" }],
  ])("write %s", async (_, mutate, spec) => {
    const { server, context } = await lagging();
    await context.update(mutate);
    expect(server.get("widgets", "a").spec).toEqual(spec);
  });

  it.each(["update", "updateStatus"])("by %s never land on a recreated object", async (method) => {
    const { server, context } = await lagging();
    server.delete("widgets", "a");
    const recreated = server.create(widget("a", { spec: { size: 1 } }));
    const write = context[method]((object) => Object.assign(object, { spec: {}, status: { ready: true } }));
    await expect(write).rejects.toThrow(ObjectGoneError);
    expect([server.get("widgets", "a"), context.get()]).toEqual([recreated, undefined]);
  });

  it("end a reconcile quietly when its object has gone", async () => {
    const { server, clock, reconcile, errors, start } = setUp({
      reconcile: (object, context) => server.delete(object) && context.update(grow),
    });
    server.create(widget("a", { spec: { size: 1 } }));
    await start();
    await clock.advance(MINUTE);
    expect([reconcile.mock.calls.length, errors]).toEqual([1, []]);
  });

  it("refuse an async function, and a list with an integer that was rounded", async () => {
    const { context, writes } = await lagging({}, { spec: { ids: [2 ** 60] } });
    await expect(context.update(async () => {})).rejects.toThrow("must not be async");
    await expect(context.update(({ spec }) => spec.ids.push(1))).rejects.toThrow("spec.ids: an integer beyond");
    expect(writes()).toEqual([]);
  });

  it("say so when there is no status subresource", async () => {
    const { server, reconcile, start } = setUp({ resource: "configmaps" });
    server.create(configMap("a"));
    await start();
    const write = reconcile.mock.lastCall[1].updateStatus((map) => (map.status = { ready: true }));
    await expect(write).rejects.toThrow("has no status subresource");
  });
});

describe("owned objects", () => {
  const owns = ["configmaps"];
  const fill = (map) => {
    map.data = { size: "1" };
  };

  it("are created, read and deleted with no repeat before the watch has caught up", async () => {
    const { server, context, object, writes } = await lagging({ owns });
    const maps = context.owned("ConfigMaps");
    const created = await maps.apply("settings", fill);
    await maps.apply("settings", fill);
    await maps.apply("settings", () => ({ metadata: {}, data: { size: "1" } }));
    const reference = {
      apiVersion: "example.com/v1",
      kind: "Widget",
      name: "a",
      uid: object.metadata.uid,
      controller: true,
      blockOwnerDeletion: true,
    };
    expect(created.metadata.ownerReferences).toEqual([reference]);
    expect([maps.get("settings"), maps.list()]).toEqual([created, [created]]);
    await maps.delete("settings");
    await maps.delete("settings");
    expect([maps.get("settings"), maps.list(), server.list("configmaps")]).toEqual([undefined, [], []]);
    await maps.apply("settings", fill);
    expect(writes()).toEqual(["POST configmaps 201", "DELETE configmaps 200", "POST configmaps 201"]);
  });

  it("are mended when someone changes or deletes one, and only their owner is reconciled", async () => {
    const { server, clock, reconcile, errors, start } = setUp({
      owns,
      reconcile: ({ metadata }, context) => context.owned("configmaps").apply(metadata.name, fill),
    });
    for (const name of ["a", "b"]) server.create(widget(name));
    await start();
    reconcile.mockClear();
    for (const harm of [
      () => server.patch("configmaps", "a", { data: { size: "9" } }),
      () => server.patch("configmaps", "a", { metadata: { ownerReferences: null } }),
      () => server.delete("configmaps", "a"),
    ]) {
      await clock.settle(harm());
      expect(server.get("configmaps", "a")).toMatchObject({
        data: { size: "1" },
        metadata: { ownerReferences: [{ name: "a" }] },
      });
    }
    expect([new Set(namesOf(reconcile.mock.calls.map(([object]) => object))), errors]).toEqual([new Set(["a"]), []]);
  });

  it("are created again when one came and went, and a relist passed it, before its answer arrived", async () => {
    const answer = Promise.withResolvers();
    const fetch = async (url, init) => {
      const response = await server.fetch(url, init);
      if (init.method === "POST") await answer.promise;
      return response;
    };
    const { server, clock, start } = setUp({
      owns,
      connection: { server: "https://simulated", fetch },
      reconcile: (_, context) => context.owned("configmaps").apply("a", fill),
    });
    await start();
    server.silenceWatches({ resource: "configmaps" });
    server.create(widget("a"));
    await clock.advance(2000);
    server.delete("configmaps", "a");
    server.compact();
    server.dropWatches();
    await clock.advance(10_000);
    await clock.settle(answer.resolve());
    expect(namesOf(server.list("configmaps"))).toEqual(["a"]);
  });

  it("are adopted from nobody and from an earlier owner of the same name, but not from another", async () => {
    const { server, context, object } = await lagging({ owns });
    const of = (name) => ({
      ownerReferences: [{ apiVersion: "example.com/v1", kind: "Widget", name, uid: "old", controller: true }],
    });
    server.create(configMap("orphan"));
    server.create(configMap("inherited", { metadata: of("a") }));
    const taken = server.create(configMap("taken", { metadata: of("b") }));
    const maps = context.owned("configmaps");
    for (const name of ["orphan", "inherited"]) {
      expect((await maps.apply(name, fill)).metadata.ownerReferences).toMatchObject([{ uid: object.metadata.uid }]);
    }
    await expect(maps.apply("taken", fill)).rejects.toThrow("default/taken is controlled by Widget b");
    await maps.delete("taken");
    expect([namesOf(maps.list()), server.get("configmaps", "taken")]).toEqual([["inherited", "orphan"], taken]);
  });

  it("are created again when one was deleted unseen, and a stranger under its name is not deleted", async () => {
    const { server, context } = await lagging({ owns });
    const maps = context.owned("configmaps");
    server.delete(await maps.apply("settings", () => {}));
    server.delete(await maps.apply("settings", fill));
    const stranger = server.create(configMap("settings"));
    await maps.delete("settings");
    expect(server.list("configmaps")).toEqual([stranger]);
  });

  it("are refused where the garbage collector would not find their owner", async () => {
    const { context, writes } = await lagging({ owns: [...owns, "nodes"] });
    await expect(context.owned("configmaps").apply("x", fill, "elsewhere")).rejects.toThrow("only in its namespace");
    await expect(context.owned("nodes").apply("x", () => {})).rejects.toThrow("only in its namespace");
    expect(writes()).toEqual([]);
  });

  it("of a cluster-scoped owner need a namespace, and reconcile it too", async () => {
    const { server, clock, reconcile, start } = setUp({
      resource: "nodes",
      owns: [{ resource: "cm", namespaces: ["shop"] }],
    });
    server.create({ kind: "Node", metadata: { name: "n1" } });
    await start();
    const [, context] = reconcile.mock.lastCall;
    await expect(context.owned("cm").apply("x", fill)).rejects.toThrow("configmaps need a namespace");
    await context.owned("cm").apply("x", fill, "shop");
    await clock.settle();
    expect(reconcile).toHaveBeenCalledTimes(2);
    expect(() => context.owned("secrets")).toThrow("not in the controller's owns option");
  });

  it.each([
    ["deleted", (server) => server.delete("configmaps", "settings")],
    ["changed back", (server) => server.patch("configmaps", "settings", { data: null })],
  ])("reconcile their owner when a write is %s before any watch has shown it", async (how, undo) => {
    const { server, clock, context, reconcile, resume, outage } = await lagging({ owns });
    if (how === "changed back") await context.owned("configmaps").apply("settings", () => {});
    await clock.settle(resume());
    reconcile.mockClear();
    server.pauseWatches();
    await context.owned("configmaps").apply("settings", fill);
    await outage(() => undo(server));
    expect(reconcile).toHaveBeenCalledTimes(1);
  });

  it("come to rest though they are outside the selector that they are watched with", async () => {
    const { server, clock, reconcile, start } = setUp({
      owns: [{ resource: "configmaps", labelSelector: "app=web" }],
      reconcile: (_, context) => context.owned("configmaps").apply("settings", fill),
    });
    server.create(widget("a"));
    await start();
    await clock.advance(10 * MINUTE);
    expect(reconcile).toHaveBeenCalledTimes(2);
  });

  it("are all cached before the first reconcile", async () => {
    const { server, clock, controller, reconcile } = setUp({ owns });
    server.create(widget("a"));
    server.fail({ resource: "configmaps" }, { type: "delay", ms: 2000 });
    void controller.start();
    await clock.advance(1999);
    expect(reconcile).not.toHaveBeenCalled();
    await clock.advance(1);
    expect(reconcile).toHaveBeenCalledTimes(1);
  });
});
