import { expect, it, vi } from "vitest";
import { ObjectGoneError } from "../../src/index.ts";
import { MINUTE, namesOf } from "../informer/stage.ts";
import { widget } from "../support/objects.ts";
import { setUp } from "./stage.ts";

const configMap = (name, data = {}, namespace = "default") => ({
  kind: "ConfigMap",
  metadata: { name, namespace },
  data,
});
const reconciled = (reconcile) => namesOf(reconcile.mock.calls.splice(0).map(([object]) => object));

it("reconciles what map gives for the old and the new version, and for a deletion", async () => {
  const { server, clock, reconcile, start } = setUp({
    watches: [{ resource: "cm", map: ({ data }) => `default/${data.for}` }],
  });
  for (const name of ["a", "b", "c"]) server.create(widget(name));
  server.create(configMap("x", { for: "a" }));
  await start();
  expect(reconciled(reconcile)).toEqual(["a", "b", "c"]);
  server.patch("configmaps", "x", { data: { for: "b" } });
  await clock.settle();
  expect(reconciled(reconcile)).toEqual(["a", "b"]);
  server.delete("configmaps", "x");
  await clock.settle();
  expect(reconciled(reconcile)).toEqual(["b"]);
});

it("opens one stream for each resource and selection, by any of its names", async () => {
  const map = () => [];
  const watches = ["cm", "ConfigMap", "widgets.example.com", "nodes"].map((resource) => ({ resource, map }));
  const { server, start } = setUp({
    namespaces: ["default"],
    owns: ["configmaps", "widgets"],
    watches: [...watches, { resource: "cm", labelSelector: "a=b", map }],
  });
  await start();
  expect(server.openWatches).toHaveLength(4);
});

it("reports a map that fails, and calls it again", async () => {
  const map = vi
    .fn()
    .mockReturnValueOnce(7)
    .mockResolvedValue(widget("a", { metadata: { namespace: "default" } }));
  const { server, clock, reconcile, errors, start } = setUp({ watches: [{ resource: "cm", map }] });
  server.create(widget("a"));
  await start();
  server.create(configMap("x"));
  await clock.advance(1000);
  expect([reconciled(reconcile), errors.map(({ message }) => message)]).toEqual([
    ["a", "a"],
    [expect.stringContaining("the map of cm must give keys")],
  ]);
});

it("waits for a watched resource that is not installed yet", async () => {
  const { server, clock, controller, reconcile, errors } = setUp({ watches: [{ resource: "gadgets", map() {} }] });
  server.create(widget("a"));
  void controller.start();
  await clock.advance(MINUTE);
  expect([reconciled(reconcile), errors[0].reason]).toEqual([[], "ResourceNotFound"]);
  server.install({ kind: "Gadget" });
  await clock.advance(MINUTE);
  expect(reconciled(reconcile)).toEqual(["a"]);
});

it.each([
  ["nothing", [], true],
  ["them", [{}], false],
  ["some by label", [{ labelSelector: "a=b" }], true],
  ["their metadata", [{ metadataOnly: true }], true],
  ["another namespace", [{ namespaces: ["shop"] }], true],
])("reads and writes objects that it does not own, while it watches %s", async (_, selections, asks) => {
  const seen = [];
  const { server, errors, start } = setUp({
    watches: selections.map((selection) => ({ resource: "configmaps", map() {}, ...selection })),
    async reconcile(_widget, context) {
      const maps = context.objects("cm");
      seen.push((await maps.get("x")).data, await maps.get("absent"));
      await maps.create({ metadata: { name: "new" } });
      await maps.update("x", (map) => (map.data.n = "2"));
      await maps.delete("old");
      await maps.delete("absent");
      seen.push((await maps.get("x")).data, namesOf(await maps.list()), namesOf(await maps.list("")));
      seen.push(await maps.update("absent", () => {}).catch((error) => error), await maps.get("..").catch(String));
    },
  });
  for (const object of [widget("a"), configMap("x", { n: "1" }), configMap("old"), configMap("far", {}, "shop")])
    server.create(object);
  await start();
  expect(errors).toEqual([]);
  expect(seen).toEqual([
    { n: "1" },
    undefined,
    { n: "2" },
    ["new", "x"],
    ["far", "new", "x"],
    expect.any(ObjectGoneError),
    expect.stringContaining("is not the name"),
  ]);
  expect(server.requests.some(({ verb }) => verb === "get")).toBe(asks);
  expect(server.get("configmaps", "x").metadata.ownerReferences).toBeUndefined();
});
