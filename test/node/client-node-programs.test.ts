/** What real programs and their tests do with the drop-in. */
import * as k8s from "@kubernetes/client-node";
import * as version0 from "client-node-0";
import * as version1 from "client-node-1";
import { getGlobalDispatcher, MockAgent, setGlobalDispatcher } from "undici";
import { beforeEach, describe, expect, it, onTestFinished, vi } from "vitest";
import { ListWatch, makeInformer, Watch } from "../../src/node/client-node/index.ts";
import { fromKubeconfig } from "../../src/node/index.ts";
import { serveFetch } from "../../src/serve/http-bridge.ts";
import { SimulatedApiServer } from "../../src/testing/index.ts";
import { namesOf } from "../informer/stage.ts";
import { pod } from "../support/objects.ts";
import { runBeside } from "./program-folder.ts";

function configOf(library, cluster) {
  const config = new library.KubeConfig();
  config.loadFromClusterAndUser({ name: "c", ...cluster }, { name: "u", token: "t" });
  return config;
}

async function setUp(library = k8s) {
  const server = new SimulatedApiServer();
  const { url, close } = await serveFetch(server.handle);
  onTestFinished(close);
  const config = configOf(library, { server: url, skipTLSVerify: true });
  return { server, config, api: config.makeApiClient(library.CoreV1Api) };
}

const following = (informer) => {
  onTestFinished(informer.stop);
  return informer;
};

describe.each([
  ["1", version1],
  ["2", k8s],
])("with client-node %s", (_, library) => {
  const name = library === k8s ? "@kubernetes/client-node" : "client-node-1";
  beforeEach(() => runBeside(name));

  it("runs its cache example", async () => {
    const { server, config, api } = await setUp(library);
    server.create(pod("listed"));
    const cache = following(new ListWatch("/api/v1/pods", new Watch(config), () => api.listPodForAllNamespaces()));
    await expect.poll(() => server.openWatches).toHaveLength(1);
    server.create(pod("watched"));
    await expect.poll(() => namesOf(cache.list("default"))).toEqual(["listed", "watched"]);
  });

  it("gives a Watch each event, then its end, an abort or a refusal", async () => {
    const { server, config } = await setUp(library);
    const seen = [];
    const watch = (path) =>
      new Watch(config).watch(
        path,
        { resourceVersion: 0 },
        (type, { metadata }) => seen.push(`${type} ${metadata.name}`),
        (error) => seen.push(error && (error.statusCode ?? error.name)),
      );
    await watch("/api/v1/pods");
    server.delete(server.create(pod("a")));
    await expect.poll(() => seen).toHaveLength(2);
    server.endWatches();
    await expect.poll(() => seen).toHaveLength(3);
    (await watch("/api/v1/pods")).abort();
    await watch("/api/v1/nothing");
    expect(seen).toEqual(["ADDED a", "DELETED a", null, "AbortError", 404]);
  });

  it("keeps the fields that client-node does not know in a typed write", async () => {
    const { server, config, api } = await setUp(library);
    const { spec } = server.create(
      pod("a", { spec: { future: 1, containers: [{ name: "a", future: { on: true } }] } }),
    );
    const informer = following(makeInformer(config, "/api/v1/pods", () => api.listPodForAllNamespaces()));
    await informer.start();
    await api.replaceNamespacedPod({ namespace: "default", name: "a", body: structuredClone(informer.list()[0]) });
    expect(server.get("pods", "a").spec).toEqual(spec);
  });

  it("keeps every renamed field of every kind in a typed write", async () => {
    const { ObjectSerializer } = await import(`${name}/dist/gen/models/ObjectSerializer.js`);
    /** A value of a type, in the wire's form, with only what leads to renamed fields. */
    const sample = (type, path = []) => {
      const [, inList, inMap] = /^Array<(.+)>$|^\{.*\]: (.+); \}$/.exec(type) ?? [];
      const element = (inList ?? inMap) && sample(inList ?? inMap, path);
      if (inList ?? inMap) return element && (inList ? [element] : { key: element });
      const attributes = path.filter((each) => each === type).length < 2 ? library[type]?.attributeTypeMap : [];
      const fields = (attributes ?? []).map(({ name, baseName, type: inner }) => {
        const leaf = inner.startsWith("Array") ? [] : library[inner] || inner.startsWith("{") ? {} : "kept";
        return [baseName, name === baseName ? sample(inner, [...path, type]) : leaf];
      });
      return fields.some(([, value]) => value) ? Object.fromEntries(fields.filter(([, value]) => value)) : undefined;
    };
    const kinds = Object.keys(library).filter((type) => library[`${type}List`] && sample(type));
    expect(kinds).toEqual(
      expect.arrayContaining(["V1NetworkPolicy", "V1LimitRange", "V1CustomResourceDefinition", "V1ResourceSlice"]),
    );
    for (const type of kinds) {
      const [, version, kind] = /V(\d(?:(?:alpha|beta)\d)?)(.+)/.exec(type);
      const wire = { apiVersion: `group/v${version}`, kind, metadata: { name: "a" }, ...sample(type) };
      // As on the wire, only the list says what its items are.
      const { apiVersion, kind: _, ...item } = wire;
      const items = [ObjectSerializer.deserialize(item, type)];
      const list = async () => ({ apiVersion, kind: `${kind}List`, metadata: {}, items });
      const cache = following(new ListWatch("/", { watch() {} }, list));
      await cache.start();
      expect(cache.get("a")).toStrictEqual(wire);
      const copies = [structuredClone(cache.get("a")), JSON.parse(JSON.stringify(wire))];
      for (const object of [cache.get("a"), ...copies]) expect(ObjectSerializer.serialize(object, type)).toEqual(wire);
    }
  });
});

it("names client-node 0.x at once", () => {
  const config = configOf(version0, { server: "https://127.0.0.1" });
  expect(() => makeInformer(config, "/api/v1/pods", () => {})).toThrow("@kubernetes/client-node 0.x");
});

it("refuses a client-node whose writes it cannot reach, and names the remedy", () => {
  const config = configOf(version1, { server: "https://cluster.invalid" });
  expect(() => makeInformer(config, "/api/v1/pods", () => {})).toThrow("@watchpost/informer");
  expect(() => fromKubeconfig(config)).toThrow("@watchpost/informer");
  expect(() => new ListWatch("/api/v1/pods", new version1.Watch(config), () => {}, false)).toThrow(
    "@watchpost/informer",
  );
});

it("follows all namespaces for an empty one, and one object under /watch", async () => {
  const { server, config, api } = await setUp();
  for (const name of ["shop", "pay"]) server.create({ kind: "Namespace", metadata: { name } });
  const pods = following(makeInformer(config, "/api/v1/namespaces//pods", () => api.listPodForAllNamespaces()));
  const shop = following(makeInformer(config, "/api/v1/watch/namespaces/shop", () => api.listNamespace()));
  await Promise.all([pods.start(), shop.start()]);
  for (const name of ["pay", "shop"]) server.patch("namespaces", name, { metadata: { labels: { a: "b" } } });
  server.create(pod("a", { metadata: { namespace: "pay" } }));
  await expect
    .poll(() => [pods.list(), shop.list()])
    .toEqual([server.list("pods"), [server.get("namespaces", "shop")]]);
});

it("watches through undici's global dispatcher", async () => {
  const [before, agent] = [getGlobalDispatcher(), new MockAgent()];
  agent.disableNetConnect();
  setGlobalDispatcher(agent);
  onTestFinished(() => setGlobalDispatcher(before));
  const object = { apiVersion: "v1", ...pod("a", { metadata: { resourceVersion: "2" } }) };
  const origin = agent.get("https://cluster.invalid");
  origin
    .intercept({ path: /watch=true/, headers: { authorization: "Bearer t" } })
    .reply(200, `${JSON.stringify({ type: "ADDED", object })}\n`);
  const list = async () => ({ kind: "PodList", metadata: { resourceVersion: "1" }, items: [] });
  const informer = following(makeInformer(configOf(k8s, { server: "https://cluster.invalid" }), "/api/v1/pods", list));
  informer.on("error", () => {});
  await informer.start();
  await expect.poll(() => informer.list()).toEqual([object]);
});

it("lets a subclass replace a method", async () => {
  class Odd extends ListWatch {
    list(namespace) {
      return super.list(namespace).slice(1);
    }
  }
  const cache = following(new Odd("/", { watch() {} }, async () => ({ metadata: {}, items: [pod("a"), pod("b")] })));
  await cache.start();
  expect(namesOf(cache.list())).toEqual(["b"]);
});

it("drives a test's double of Watch", async () => {
  const controller = new AbortController();
  const watch = vi.fn(async () => controller);
  const versioned = (name, resourceVersion) => pod(name, { metadata: { resourceVersion } });
  const list = vi.fn(async () => ({ metadata: { resourceVersion: "5" }, items: [versioned("a", "5")] }));
  const cache = following(new ListWatch("/some/path", { watch }, list, true, "a=b", "c=d"));
  await expect.poll(() => watch.mock.calls).toHaveLength(1);
  const [path, query, onEvent] = watch.mock.calls[0];
  onEvent("ADDED", versioned("b", "6"));
  expect([path, query]).toEqual(["/some/path", { resourceVersion: "5", labelSelector: "a=b", fieldSelector: "c=d" }]);
  expect([namesOf(cache.list()), cache.latestResourceVersion()]).toEqual([["a", "b"], "6"]);
  onEvent("ERROR", { code: 410 });
  await expect.poll(() => [namesOf(cache.list()), controller.signal.aborted]).toEqual([["a"], true]);
});
