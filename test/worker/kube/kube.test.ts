import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { serveFetch } from "../../../src/serve/http-bridge.ts";
import { SimulatedApiServer } from "../../../src/testing/index.ts";
import { startTestWorker, type TestWorker } from "../../support/worker.ts";

const READ_TOKEN = "a-token-that-may-only-read";
const METADATA = { accept: "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json" };
const pod = (namespace, name, app, phase = "Running") => ({
  kind: "Pod",
  metadata: { namespace, name, labels: { app } },
  status: { phase },
});
const PODS = [pod("a", "db", "db"), pod("a", "web", "web"), pod("b", "web", "web", "Failed")];

let worker: TestWorker;
let clusters = 0;
beforeAll(async () => {
  worker = await startTestWorker({ settings: { WATCHPOST_READ_TOKEN: READ_TOKEN } });
});
afterAll(() => worker?.close());

/** A cluster with a watch on pods for each of `watches`, named w0, w1... */
async function watching(watches, objects = PODS) {
  const server = new SimulatedApiServer({ token: "token" });
  for (const object of objects) server.create(object);
  const bridge = await serveFetch(server.handle);
  const base = `/v1/clusters/c${++clusters}`;
  onTestFinished(() => worker.api("DELETE", base).then(bridge.close));
  await worker.api("PUT", base, { server: bridge.url, token: "token" });
  for (const [index, settings] of watches.entries()) {
    const path = `${base}/watches/w${index}`;
    await worker.api("PUT", path, { resource: "pods", ...settings });
    await expect.poll(async () => (await worker.api("GET", path)).body.status.synced).toBe(true);
  }
  const get = (path, headers) => worker.api("GET", `${base}/kube/api/v1${path}`, undefined, headers);
  /** The keys in an answer, or the code of its Status. */
  const ask = async (path, headers) => {
    const { body } = await get(path, headers);
    if (body.kind === "Status") return body.code;
    return (body.items ?? [body]).map(({ metadata }) => `${metadata.namespace}/${metadata.name}`).join(" ");
  };
  return { server, base, get, ask };
}

it("discovers Kubernetes' own groups before others, whatever their watches are called", async () => {
  const { server, base } = await watching([]);
  const groups = ["autoscaling", "batch", "networking.k8s.io", "crd.example.com"];
  for (const [index, group] of groups.toReversed().entries()) {
    server.install({ kind: "Policy", plural: "policies", group });
    await worker.api("PUT", `${base}/watches/w${index}`, { resource: `policies.${group}` });
  }
  const discovered = async () => (await worker.api("GET", `${base}/kube/apis`)).body.groups.map(({ name }) => name);
  await expect.poll(discovered).toEqual(groups);
});

describe("which watch answers", () => {
  it.each([
    [
      { namespaces: ["a", "c"] },
      {
        "/pods": 403,
        "/namespaces/a/pods": "a/db a/web",
        "/namespaces/c/pods": "",
        "/namespaces/b/pods/web": 403,
        "/namespaces/a/pods/none": 404,
      },
    ],
    [
      { labelSelector: "app in (web,api)" },
      {
        "/pods": 403,
        "/pods?labelSelector=app": 403,
        "/pods?labelSelector=app=web": "a/web b/web",
        "/namespaces/a/pods/web": "a/web",
        "/namespaces/a/pods/db": 403,
      },
    ],
    [
      { fieldSelector: "status.phase!=Failed" },
      {
        "/pods": 403,
        "/pods?fieldSelector=status.phase=Running": "a/db a/web",
        "/pods?fieldSelector=status.phase!=Running": 403,
      },
    ],
    [
      { fieldSelector: "metadata.namespace!=b" },
      { "/namespaces/a/pods": "a/db a/web", "/namespaces/a/pods/none": 404, "/namespaces/b/pods": 403 },
    ],
    [
      { fieldSelector: "status.phase=Failed", drop: ["/status"] },
      { "/pods?fieldSelector=status.phase=Failed": "b/web" },
    ],
    [
      { drop: ["/status", "/metadata/labels/app"] },
      {
        "/pods?fieldSelector=status.phase=Running": 403,
        "/pods?labelSelector=app=db": 403,
        "/pods?labelSelector=application": "",
      },
    ],
    [{ metadataOnly: true }, { "/pods": 403, "/namespaces/a/pods/web": 403 }],
    [{}, { "/secrets": 403, "/namespaces/a/secrets/x": 403, "/namespaces/a/pods/web/log": 403, "/pods/web": 400 }],
  ])("answers only what the watch %j holds in full", async (settings, expected) => {
    const { ask } = await watching([settings]);
    const answers = await Promise.all(Object.keys(expected).map(async (path) => [path, await ask(path)]));
    expect(Object.fromEntries(answers)).toEqual(expected);
  });

  it("passes over a narrow watch for one that covers the request", async () => {
    const { ask } = await watching([{ labelSelector: "app=db" }, { metadataOnly: true }, { namespaces: ["a"] }]);
    expect(await ask("/namespaces/a/pods")).toBe("a/db a/web");
    expect(await ask("/pods?labelSelector=app=db")).toBe("a/db");
  });

  it("answers a request for metadata from a metadataOnly watch", async () => {
    const { get, ask } = await watching([{ metadataOnly: true }]);
    expect((await get("/namespaces/b/pods", METADATA)).body).toMatchObject({
      kind: "PartialObjectMetadataList",
      items: [{ apiVersion: "meta.k8s.io/v1", kind: "PartialObjectMetadata", metadata: { name: "web" } }],
    });
    expect(await ask("/pods?fieldSelector=status.phase=Running", METADATA)).toBe(403);
  });

  it.each([{ labelSelector: "app=db" }, { namespaces: ["a"] }, { metadataOnly: true }])(
    "refuses until a list has caught up with new settings, after %j",
    async (settings) => {
      const { server, base, get, ask } = await watching([settings]);
      server.down();
      await worker.api("PUT", `${base}/watches/w0`, { resource: "pods" });
      expect(await ask("/pods")).toBe(503);
      server.up();
      await expect.poll(() => ask("/pods")).toBe("a/db a/web b/web");
      expect((await get("/namespaces/b/pods/web")).body.status).toEqual({ phase: "Failed" });
    },
  );
});

describe("lists", () => {
  it("gives pages with limit and continue", async () => {
    const { get, ask } = await watching([{}]);
    const { body } = await get("/pods?limit=2&resourceVersion=0");
    expect(body).toMatchObject({ kind: "PodList", apiVersion: "v1", items: { length: 2 } });
    expect(await ask(`/pods?limit=2&continue=${body.metadata.continue}`)).toBe("b/web");
  });

  it("streams every page where there is no limit", async () => {
    const many = Array.from({ length: 1200 }, (_, n) => pod("a", `pod-${1000 + n}`, "web"));
    const { body, headers } = await (await watching([{}], many)).get("/pods");
    expect(body.items.map(({ metadata }) => metadata.name)).toEqual(many.map(({ metadata }) => metadata.name));
    expect(body.metadata).toEqual({ resourceVersion: expect.stringMatching(/^\d+$/) });
    expect(headers.get("content-encoding")).toBe("identity");
  });

  it("reads no further ahead than its client, and breaks off if the watch goes", async () => {
    const large = Array.from({ length: 64 }, (_, n) => ({
      ...pod("a", `pod-${n}`, "web"),
      filler: "x".repeat(2 ** 20),
    }));
    const { base } = await watching([{}], large);
    const response = await fetch(`${worker.url}${base}/kube/api/v1/pods`, {
      headers: { authorization: `Bearer ${READ_TOKEN}` },
    });
    expect(response.status).toBe(200);
    // Time enough to have read the whole list, had the first not waited for its client.
    expect((await worker.api("GET", `${base}/kube/api/v1/pods`)).body.items).toHaveLength(64);
    await worker.api("DELETE", `${base}/watches/w0`);
    await expect(response.text()).rejects.toThrow();
  });
});

it("answers an access review, with the read token too", async () => {
  const { base } = await watching([{ namespaces: ["a"] }]);
  const path = `${base}/kube/apis/authorization.k8s.io/v1/selfsubjectaccessreviews`;
  const ask = (body, headers) => worker.api("POST", path, body, { authorization: `Bearer ${READ_TOKEN}`, ...headers });
  const answers = [{}, { namespace: "" }, { verb: "delete" }, { subresource: "log" }, { group: "apps" }].map((more) =>
    ask({ spec: { resourceAttributes: { verb: "watch", resource: "pods", namespace: "a", ...more } } }),
  );
  expect((await Promise.all(answers)).map(({ body }) => body.status.allowed)).toEqual([
    true,
    false,
    false,
    false,
    false,
  ]);
  expect((await ask("k8s\0\x12\x7f", { "content-type": "application/vnd.kubernetes.protobuf" })).body).toMatchObject({
    code: 400,
    message: expect.stringContaining("protobuf"),
  });
});

describe("refusals", () => {
  const basic = (password) => ({ authorization: `Basic ${btoa(`anyone:${password}`)}` });

  it("are Status objects, from the front door too", async () => {
    const { base } = await watching([{}]);
    for (const [method, query, headers, code, reason, message] of [
      ["GET", "", { authorization: "" }, 401, "Unauthorized", "token is needed"],
      ["GET", "", basic("wrong"), 401, "Unauthorized", "token is wrong"],
      ["GET", "", { authorization: "Basic !!" }, 401, "Unauthorized", "token is needed"],
      ["POST", "", basic(READ_TOKEN), 403, "Forbidden", "only read"],
      ["POST", "", {}, 405, "MethodNotAllowed", "read-only"],
      ["GET", "?watch=1&sendInitialEvents=true", {}, 400, "BadRequest", "NotOlderThan"],
      ["GET", "?labelSelector=a in b", {}, 400, "BadRequest", "labelSelector"],
      ["GET", "?limit=-1", {}, 400, "BadRequest", "limit"],
      ["GET", "?continue=x", {}, 400, "BadRequest", "continue"],
      ["GET", "?resourceVersionMatch=Exact", {}, 400, "BadRequest", "needs a resourceVersion"],
    ]) {
      const answer = await worker.api(method, `${base}/kube/api/v1/pods${query}`, undefined, headers);
      expect([answer.status, answer.headers.get("content-type")]).toEqual([code, "application/json"]);
      expect(answer.body).toMatchObject({ kind: "Status", status: "Failure", code, reason });
      expect(answer.body.message).toContain(message);
    }
  });

  it("have the same code for HEAD", async () => {
    const { base } = await watching([{}]);
    const head = async (path) => (await worker.api("HEAD", `${base}/kube/api/v1${path}`)).status;
    expect([await head("/namespaces/a/pods/none"), await head("/secrets")]).toEqual([404, 403]);
  });

  it("carry a warning where a client could take them for an empty list", async () => {
    const { server, base, get } = await watching([{ namespaces: ["a"] }]);
    const warning = async (path) => (await get(path)).headers.get("warning");
    expect(await warning("/events")).toBe('299 - "no watch follows \\"events\\" in v1. Add one."');
    expect(await warning("/caf%C3%A9%E2%82%AC")).toContain("caf??");
    expect(await warning("/pods")).toContain("has only the namespaces a");
    expect(await warning("/namespaces/a/pods/none")).toBeNull();
    server.down();
    await worker.api("PUT", `${base}/watches/w0`, { resource: "pods" });
    expect(await warning("/pods")).toContain("no complete list yet");
  });

  it("take the token as a password under /kube/ alone, and never ask for one", async () => {
    const { base, ask } = await watching([{}]);
    expect(await ask("/namespaces/b/pods?watch=false", basic(READ_TOKEN))).toBe("b/web");
    for (const path of [`${base}/watches`, `${base}/watches/kube`, "/v1/clusters/kube", `${base}/kubernetes`]) {
      const { status, headers } = await worker.api("GET", path, undefined, basic(worker.token));
      expect([status, headers.get("www-authenticate")]).toEqual([401, 'Bearer realm="watchpost"']);
    }
  });

  it("are described with the routes in OpenAPI", async () => {
    const { paths } = (await worker.api("GET", "/openapi.json")).body;
    const routes = Object.keys(paths).filter((path) => path.includes("/kube/"));
    expect(routes).toHaveLength(30);
    for (const { get, post } of routes.map((path) => paths[path])) {
      expect(JSON.stringify((get ?? post).responses.default)).toContain("KubernetesStatus");
    }
  });
});
