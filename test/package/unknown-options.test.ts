import { expect, it } from "vitest";
import { createController, createInformer } from "../../src/index.ts";
import { ListWatch } from "../../src/node/client-node/index.ts";
import { fromCluster, fromKubeconfig } from "../../src/node/index.ts";
import { SimulatedApiServer } from "../../src/testing/index.ts";
import { setUp } from "../controller/stage.ts";
import { widget } from "../support/objects.ts";

const server = new SimulatedApiServer();
const { connection } = server;
const informer = (options) => createInformer({ connection, resource: "pods", ...options });
const controller = (options) => createController({ connection, resource: "pods", reconcile() {}, ...options });

it.each([
  ["labelSelectors", () => informer({ labelSelectors: "a=b" })],
  ["tokn", () => informer({ connection: { ...connection, tokn: "a" } })],
  ["catchup", () => informer({ signal: AbortSignal.abort() }).start({ catchup: true })],
  ["leaderElect", () => controller({ leaderElect: true })],
  ["caFile", () => controller({ connection: { ...connection, caFile: "a" } })],
  ["selector", () => controller({ owns: [{ resource: "cm", selector: "a" }] })],
  ["filter", () => controller({ watches: [{ resource: "cm", map() {}, filter() {} }] })],
  ["leaseDuration", () => controller({ leaderElection: { name: "a", namespace: "b", leaseDuration: 1 } })],
  ["timeout", () => controller({ finalizer: { name: "a", cleanup() {}, timeout: 1 } })],
  ["contxt", () => fromKubeconfig({ file: "absent", contxt: "a" })],
  ["rot", () => fromCluster({ rot: "a" })],
  ["delay", () => new ListWatch("/", { watch() {} }, () => {}, false, "", "", { delay() {} })],
  ["bookmark", () => new SimulatedApiServer({ bookmark: false })],
  ["namespace", () => server.install({ kind: "Widget", namespace: false })],
  ["time", () => server.fail("list", { type: "refuse" }, { time: 2 })],
  ["after", () => server.fail("list", { type: "hang", after: 2 })],
  ["resources", () => server.fail({ resources: "pods" }, { type: "refuse" })],
  ["namespaces", () => server.dropWatches({ namespaces: "shop" })],
])("refuses the option %s", (name, call) => expect(call).toThrow(`"${name}" is not an option of`));

it.each([
  ["lists", () => server.fail("lists", { type: "refuse" })],
  ["refused", () => server.fail("list", { type: "refused" })],
  ["fails", () => server.configure({ streamingList: "fails" })],
])("refuses the value %s", (value, call) => expect(call).toThrow(`"${value}" is not`));

it("keeps a finalizer whose cleanup misspells requeueAfter, and says so", async () => {
  const { server, errors, start } = setUp({ finalizer: { name: "a", cleanup: () => ({ requeueAfterMs: 1000 }) } });
  server.delete(server.create(widget("a", { metadata: { finalizers: ["a"] } })));
  await start();
  expect(server.get("widgets", "a")).toBeDefined();
  expect(errors[0].message).toContain('"requeueAfterMs" is not an option of');
});
