import { beforeEach, describe, expect, it } from "vitest";
import { clientOf, names, summary, take } from "./client.ts";

const SYSTEM =
  "sendInitialEvents=true&resourceVersionMatch=NotOlderThan&allowWatchBookmarks=true&fieldSelector=metadata.name%3Dkube-system";
const metadataAs = (kind) => ({ accept: `application/json;as=${kind};g=meta.k8s.io;v=v1` });

/**
 * What the simulator and kube-apiserver must both do. `target()` gives a `connection` to a server with the custom
 * resource `widgets.example.com`, `passTime(ms)`, and `expireHistory()`.
 */
export function conformance(target) {
  let serial = 0;
  let api: ReturnType<typeof clientOf>;
  let namespace: string;
  let maps: string;
  let widgets: string;
  const createMap = (name, metadata = {}) =>
    api.ok("POST", maps, { metadata: { name, ...metadata }, data: { n: "0" } });
  const createMaps = async (...all) => {
    for (const name of all) await createMap(name);
  };
  const createWidget = (name, fields = {}) =>
    api.ok("POST", widgets, { apiVersion: "example.com/v1", kind: "Widget", metadata: { name }, ...fields });
  const versionOf = async (path) => (await api.ok("GET", path)).metadata.resourceVersion;

  beforeEach(async () => {
    api = clientOf(target().connection);
    namespace = `case-${++serial}`;
    await api.ok("POST", "/api/v1/namespaces", { metadata: { name: namespace } });
    maps = `/api/v1/namespaces/${namespace}/configmaps`;
    widgets = `/apis/example.com/v1/namespaces/${namespace}/widgets`;
  });

  describe("discovery", () => {
    it("gives a version, and kube-system a UID", async () => {
      expect((await api.ok("GET", "/version")).gitVersion).toMatch(/^v1\.\d+\./);
      expect((await api.ok("GET", "/api/v1/namespaces/kube-system")).metadata.uid).toMatch(/^[-0-9a-f]{36}$/);
    });

    it("lists groups and resources in the legacy form", async () => {
      expect(await api.ok("GET", "/api")).toMatchObject({ kind: "APIVersions", versions: ["v1"] });
      const version = { groupVersion: "apps/v1", version: "v1" };
      const apps = { name: "apps", versions: [version], preferredVersion: version };
      expect((await api.ok("GET", "/apis")).groups).toContainEqual(apps);
      expect(await api.ok("GET", "/apis/apps")).toEqual({ kind: "APIGroup", apiVersion: "v1", ...apps });
      const { resources } = await api.ok("GET", "/api/v1");
      expect(resources.filter(({ name }) => /^pods(\/status)?$/.test(name))).toMatchObject([
        { singularName: "pod", kind: "Pod", namespaced: true, shortNames: ["po"], categories: ["all"] },
        { singularName: "", verbs: ["get", "patch", "update"] },
      ]);
      expect((await api.ok("GET", "/apis/example.com/v1")).resources[0].verbs).toContain("watch");
    });

    it.each([
      ["/api", undefined, { resource: "nodes", scope: "Cluster", singularResource: "node", shortNames: ["no"] }],
      ["/apis", "apps", { resource: "deployments", scope: "Namespaced", responseKind: { kind: "Deployment" } }],
    ])("answers %s in the aggregated form when asked", async (path, group, expected) => {
      // Before Kubernetes 1.30 it is v2beta1, with the same shape.
      const forms = ["v2", "v2beta1"].map(
        (v) => `application/json;g=apidiscovery.k8s.io;v=${v};as=APIGroupDiscoveryList`,
      );
      const { body, headers } = await api.call("GET", path, undefined, { accept: `${forms},application/json` });
      expect(forms).toContain(headers.get("content-type"));
      const [version] = body.items.find(({ metadata }) => metadata.name === group).versions;
      expect(version).toMatchObject({ version: "v1", freshness: "Current" });
      expect(version.resources.find(({ resource }) => resource === expected.resource)).toMatchObject(expected);
    });
  });

  describe("refusals", () => {
    it("answers a wrong token with 401", async () => {
      const { code, body } = await api.call("GET", maps, undefined, { authorization: "Bearer wrong" });
      expect([code, body]).toMatchObject([401, { kind: "Status", status: "Failure", reason: "Unauthorized" }]);
    });

    it.each([
      ["/absent", 404],
      ["?labelSelector=a%20in", 400],
      ["?fieldSelector=data.n%3D1", 400],
      ["?limit=many", 400],
      ["?continue=nonsense", 400],
      ["?resourceVersionMatch=Exact", 422],
      ["?resourceVersionMatch=Exact&resourceVersion=0", 422],
      ["?resourceVersionMatch=Roughly&resourceVersion=1", 422],
      ["?resourceVersionMatch=NotOlderThan&resourceVersion=99999999", 504],
      ["?watch=true&sendInitialEvents=true", 422],
      ["?watch=true&resourceVersion=1&resourceVersionMatch=NotOlderThan", 422],
    ])("answers configmaps%s with %i", async (suffix, code) => {
      expect(await api.call("GET", maps + suffix)).toMatchObject({ code, body: { kind: "Status", code } });
    });

    it.each(["/api/v1/gadgets", "/apis/absent.example.com/v1", "/apis/absent.example.com/v1/gadgets"])(
      "does not find %s",
      async (path) => expect((await api.call("GET", path)).code).toBe(404),
    );
  });

  describe("lists", () => {
    it("leaves apiVersion and kind off built-in items", async () => {
      await createMap("a");
      const list = await api.ok("GET", maps);
      expect(Object.keys(list)).toEqual(["kind", "apiVersion", "metadata", "items"]);
      expect(Object.keys(list.items[0])).toEqual(["metadata", "data"]);
    });

    it("puts metadata after the items of a custom resource", async () => {
      await createWidget("a");
      const list = await api.ok("GET", widgets);
      expect(Object.keys(list)).toEqual(["apiVersion", "items", "kind", "metadata"]);
      expect(list).toMatchObject({ kind: "WidgetList", items: [{ kind: "Widget" }], metadata: { continue: "" } });
    });

    it("shows every page as of the first", async () => {
      await createMaps("c", "a", "d", "b");
      const first = await api.ok("GET", `${maps}?limit=2`);
      await api.ok("DELETE", `${maps}/c`);
      await api.ok("PATCH", `${maps}/d`, { data: { n: "1" } });
      await createMap("e");
      const next = `${maps}?limit=2&continue=${encodeURIComponent(first.metadata.continue)}`;
      const second = await api.ok("GET", next);
      expect(names([...first.items, ...second.items])).toEqual(["a", "b", "c", "d"]);
      expect(second.items[1].data.n).toBe("0");
      expect(second.metadata).toEqual({ resourceVersion: first.metadata.resourceVersion });
      expect((await api.call("GET", `${next}&resourceVersion=${first.metadata.resourceVersion}`)).code).toBe(400);
    });

    it("lists the past with Exact", async () => {
      const { resourceVersion } = (await createMap("a")).metadata;
      await createMap("b");
      const list = await api.ok("GET", `${maps}?resourceVersion=${resourceVersion}&resourceVersionMatch=Exact`);
      expect([names(list.items), list.metadata.resourceVersion]).toEqual([["a"], resourceVersion]);
    });

    it("ignores the limit at version 0", async () => {
      await createMaps("a", "b");
      await expect.poll(async () => (await api.ok("GET", `${maps}?limit=1&resourceVersion=0`)).items).toHaveLength(2);
    });

    it("gives metadata alone on get, list and watch", async () => {
      const from = await versionOf(maps);
      const { metadata } = await createMap("a");
      const partial = { kind: "PartialObjectMetadata", apiVersion: "meta.k8s.io/v1", metadata };
      const single = metadataAs(partial.kind);
      expect(await api.ok("GET", `${maps}/a`, undefined, single)).toEqual(partial);
      expect((await api.ok("GET", maps, undefined, metadataAs("PartialObjectMetadataList"))).items).toEqual([partial]);
      expect((await take(await api.watch(maps, `resourceVersion=${from}`, single), 1))[0].object).toEqual(partial);
      expect((await api.call("GET", maps, undefined, single)).code).toBe(406);
    });
  });

  describe("writes", () => {
    it("refuses a name that is taken, missing, or not the URL's", async () => {
      await createMap("a");
      const taken = await api.call("POST", maps, { metadata: { name: "a" } });
      expect(taken.body).toMatchObject({
        code: 409,
        reason: "AlreadyExists",
        message: 'configmaps "a" already exists',
      });
      expect((await api.call("POST", maps, { metadata: {} })).code).toBe(422);
      expect((await api.call("PUT", `${maps}/a`, { metadata: { name: "b" } })).code).toBe(400);
      expect((await api.call("PUT", `${maps}/b`, { metadata: { name: "b" } })).code).toBe(404);
      expect((await api.ok("POST", maps, { metadata: { generateName: "x-" } })).metadata.name).toMatch(/^x-\w{5}$/);
    });

    it("keeps the version when a write changes nothing", async () => {
      const created = await createMap("a");
      expect(await api.ok("PUT", `${maps}/a`, created)).toEqual(created);
      expect(await api.ok("PATCH", `${maps}/a`, { data: { n: "0" }, metadata: { labels: {} } })).toEqual(created);
    });

    it("answers a stale resourceVersion with 409", async () => {
      const stale = await createMap("a");
      const { resourceVersion } = stale.metadata;
      await api.ok("PATCH", `${maps}/a`, { data: { n: "1" } });
      for (const [method, body] of [
        ["PUT", stale],
        ["PATCH", { metadata: { resourceVersion }, data: { n: "2" } }],
        ["DELETE", { preconditions: { resourceVersion } }],
      ]) {
        expect((await api.call(method, `${maps}/a`, body)).body).toMatchObject({ code: 409, reason: "Conflict" });
      }
    });

    it("refuses a write that names an earlier object's UID, but for a status patch with no version", async () => {
      const { uid, resourceVersion } = (await createWidget("a")).metadata;
      await api.ok("DELETE", `${widgets}/a`);
      const current = await createWidget("a");
      const codes = [];
      for (const [method, suffix, body] of [
        ["PUT", "", { ...current, metadata: { ...current.metadata, uid } }],
        ["DELETE", "", { preconditions: { uid } }],
        ["PATCH", "", { metadata: { uid, resourceVersion }, spec: { n: 1 } }],
        ["PATCH", "", { metadata: { uid }, spec: { n: 1 } }],
        ["PATCH", "/status", { metadata: { uid, resourceVersion }, status: { n: 1 } }],
        ["PATCH", "/status", { metadata: { uid }, status: { n: 1 } }],
      ]) {
        codes.push((await api.call(method, `${widgets}/a${suffix}`, body)).code);
      }
      expect(codes).toEqual([409, 409, 409, 422, 409, 200]);
    });

    it("checks the UID in a patch of a built-in object's status", async () => {
      const patch = { metadata: { uid: "other" }, status: { phase: "Active" } };
      expect((await api.call("PATCH", `/api/v1/namespaces/${namespace}/status`, patch)).code).toBe(422);
    });

    it("needs a resourceVersion to replace a custom resource only", async () => {
      const widget = await createWidget("a");
      await createMap("a");
      expect((await api.call("PUT", `${widgets}/a`, { ...widget, metadata: { name: "a" } })).code).toBe(422);
      expect((await api.call("PUT", `${maps}/a`, { metadata: { name: "a" } })).code).toBe(200);
    });

    it("writes status apart, and raises the generation for neither status nor labels", async () => {
      const brief = ({ metadata, spec, status }) => [metadata.generation, spec.n, status?.n];
      const both = (n) => ({ spec: { n }, status: { n } });
      expect(brief(await createWidget("a", both(1)))).toEqual([1, 1, undefined]);
      expect(brief(await api.ok("PATCH", `${widgets}/a/status`, both(2)))).toEqual([1, 1, 2]);
      expect(brief(await api.ok("PATCH", `${widgets}/a`, both(3)))).toEqual([2, 3, 2]);
      expect(brief(await api.ok("PATCH", `${widgets}/a`, { metadata: { labels: { a: "b" } } }))).toEqual([2, 3, 2]);
      expect((await createMap("a")).metadata.generation).toBeUndefined();
    });

    it("holds a deletion until the last finalizer goes", async () => {
      const finalizers = ["example.com/hold"];
      const created = await createWidget("a", { metadata: { name: "a", finalizers } });
      const events = await api.watch(widgets, `resourceVersion=${created.metadata.resourceVersion}`);
      const marked = await api.ok("DELETE", `${widgets}/a`);
      expect(marked.metadata).toMatchObject({ generation: 2, deletionTimestamp: expect.stringMatching(/:\d\dZ$/) });
      const more = { metadata: { finalizers: [...finalizers, "example.com/late"] } };
      expect((await api.call("PATCH", `${widgets}/a`, more)).code).toBe(422);
      const last = await api.ok("PATCH", `${widgets}/a`, { metadata: { finalizers: null } });
      expect(last.metadata.resourceVersion).toBe(marked.metadata.resourceVersion);
      expect((await api.call("GET", `${widgets}/a`)).code).toBe(404);
      expect(await take(events, 2)).toMatchObject([
        { type: "MODIFIED" },
        { type: "DELETED", object: { metadata: { finalizers } } },
      ]);
    });

    it("keeps every digit of a 64-bit integer", async () => {
      await createWidget("a", { spec: { big: JSON.rawJSON("9007199254740993") } });
      await api.ok("PATCH", `${widgets}/a`, { spec: { other: 1 } });
      expect((await api.call("GET", widgets)).text).toContain('"big":9007199254740993');
    });
  });

  describe("watches", () => {
    it("reports past and live changes in order, with apiVersion and kind", async () => {
      const from = await versionOf(maps);
      await createMap("a");
      const stream = await api.watch(maps, `resourceVersion=${from}`);
      await api.ok("PATCH", `${maps}/a`, { data: { n: "1" } });
      expect(await api.ok("DELETE", `${maps}/a`)).toMatchObject({ kind: "Status", status: "Success" });
      const events = await take(stream, 3);
      expect(summary(events)).toEqual(["ADDED a", "MODIFIED a", "DELETED a"]);
      const [, modified, deleted] = events.map(({ object }) => object);
      expect(deleted).toMatchObject({ apiVersion: "v1", kind: "ConfigMap", data: { n: "1" } });
      expect(BigInt(deleted.metadata.resourceVersion)).toBeGreaterThan(BigInt(modified.metadata.resourceVersion));
    });

    it("begins with an ADDED for each object when given no version", async () => {
      await createMaps("a", "b");
      expect(summary(await take(await api.watch(maps, ""), 2)).sort()).toEqual(["ADDED a", "ADDED b"]);
    });

    it("reports entering a selector as ADDED, and leaving it as DELETED with the old content", async () => {
      const { resourceVersion } = (await createMap("a")).metadata;
      const events = await api.watch(maps, `resourceVersion=${resourceVersion}&labelSelector=app%3Dweb`);
      await api.ok("PATCH", `${maps}/a`, { metadata: { labels: { app: "web" } } });
      const left = await api.ok("PATCH", `${maps}/a`, { metadata: { labels: { app: "db" } } });
      const metadata = { labels: { app: "web" }, resourceVersion: left.metadata.resourceVersion };
      expect(await take(events, 2)).toMatchObject([{ type: "ADDED" }, { type: "DELETED", object: { metadata } }]);
    });

    it("sends a bookmark shortly before the timeout, then ends", async () => {
      const { resourceVersion } = (await createMap("a")).metadata;
      const stream = await api.watch(maps, `resourceVersion=${resourceVersion}&allowWatchBookmarks=1&timeoutSeconds=5`);
      await createMap("b");
      await target().passTime(5000);
      const events = await take(stream);
      expect([...new Set(summary(events))]).toEqual(["ADDED b", "BOOKMARK"]);
      expect(events.at(-1).object).toMatchObject({ kind: "ConfigMap", apiVersion: "v1" });
    });

    it("stays silent from a future version", async () => {
      const events = await api.watch(maps, "resourceVersion=99999999&timeoutSeconds=1");
      await createMap("a");
      await target().passTime(1000);
      expect(await take(events)).toEqual([]);
    });

    it("answers an expired version with an ERROR event of code 410", async () => {
      const { resourceVersion } = (await createMap("a")).metadata;
      await createMaps("b", "c");
      await target().expireHistory();
      expect(await take(await api.watch(maps, `resourceVersion=${resourceVersion}`))).toMatchObject([
        { type: "ERROR", object: { kind: "Status", code: 410, reason: "Expired" } },
      ]);
    });
  });
}

/** For each way that a real server can treat a streaming list, a check that `connection` does so. */
export const streamingLists = {
  async works(connection) {
    const events = await take(await clientOf(connection).watch("/api/v1/namespaces", SYSTEM), 2);
    expect(summary(events)).toEqual(["ADDED kube-system", "BOOKMARK"]);
    expect(events[1].object.metadata.annotations).toEqual({ "k8s.io/initial-events-end": "true" });
  },
  async "error-event"(connection) {
    const events = await take(await clientOf(connection).watch("/api/v1/namespaces", SYSTEM));
    expect(events).toMatchObject([{ type: "ERROR", object: { code: 500, reason: "InternalError" } }]);
  },
  async unprocessable(connection) {
    const { code, body } = await clientOf(connection).call("GET", `/api/v1/namespaces?watch=true&${SYSTEM}`);
    expect([code, body.reason]).toEqual([422, "Invalid"]);
  },
};
