import { once } from "node:events";
import { request } from "node:http";
import { text } from "node:stream/consumers";
import { expect } from "vitest";
import { collectSamples, listClusters, queryFleet } from "../../../worker/fleet/index.ts";
import { eventually } from "../../support/handles.ts";
import { pod } from "../../support/objects.ts";
import { test, testAlone } from "../../support/scenario.ts";

const CHUNKED = { "transfer-encoding": "chunked" };

/** Sends what `fetch` will not: a body with any method, whole or in chunks. */
async function send(worker, method, path, body, headers = { "content-length": Buffer.byteLength(body) }) {
  const options = { method, agent: false, headers: { authorization: `Bearer ${worker.token}`, ...headers } };
  const [response] = await once(request(worker.url + path, options).end(body), "response");
  return { status: response.statusCode, text: await text(response) };
}

/** Every documented method and path, for the watch `main`, the webhook `hook` and an object that does not exist. */
async function operations(worker, cluster) {
  const names = { cluster: cluster.name, watch: "main", webhook: "hook", resource: "pods" };
  const { paths } = (await worker.api("GET", "/openapi.json")).body;
  return Object.entries({ "/openapi.json": { get: {} }, ...paths }).flatMap(([template, methods]) => {
    const path = template.replace(/\{(\w+)\}/g, (_, name) => names[name] ?? "absent");
    return Object.keys(methods).map((method) => [method.toUpperCase(), path]);
  });
}

test("refuses an unknown parameter by name on every route but Kubernetes', and does nothing", async ({
  worker,
  cluster,
}) => {
  const [watch, hook] = [await cluster.watch(), await cluster.webhook()];
  for (const [method, path] of await operations(worker, cluster)) {
    // The agent's route takes no token of the API.
    if (path.includes("/kube/") || path.endsWith("/agent")) continue;
    const { status, body } = await worker.api(method, `${path}?nmespace=bank`, /^P[UA]/.test(method) ? {} : undefined);
    expect([method, path, status, body.detail]).toEqual([method, path, 400, expect.stringMatching(/^nmespace: unkn/)]);
  }
  await watch.reaches({ phase: "live" });
  expect(hook.receiver.requests).toEqual([]);
});

test.for([
  [
    "GET",
    "/events?nmespace=bank",
    /^nmespace: unknown parameter. This route takes after, last, watch, except, alert, instance, since, until, namespace, subject, search, causes, user, order, include, existing, where, countBy, masked, limit$/,
  ],
  ["GET", "/events?nmespace=&constructor", /^nmespace: unknown.*; constructor: unknown/],
  ["PUT", "/watches/main?dryrun=true", /^dryrun: unknown.*dryRun/],
  ["GET", "/watches/main?dryRun=true", /^dryRun: unknown.*takes none/],
  ["GET", "/watches/main/objects?namespace=a&namespace=b", /^namespace: .*once/],
  ["GET", "/webhooks/hook/explain?subject=a&subject=b", /^subject: .*once/],
])("says what is wrong with the query of %s %s", async ([method, path, detail], { cluster }) => {
  await cluster.watch();
  await cluster.webhook();
  const { status, body } = await cluster.request(method, path, method === "PUT" ? { resource: "pods" } : undefined);
  expect([status, body.detail]).toEqual([400, expect.stringMatching(detail)]);
});

test("ignores a parameter that starts with an underscore, and any that /kube/ does not know", async ({ cluster }) => {
  await cluster.watch();
  for (const path of ["?_=1&_=2", "/events?__proto__=1", "/kube/api?timeout=32s", "/kube/api/v1/pods?a=1&a=2"]) {
    expect([path, (await cluster.request("GET", path)).status]).toEqual([path, 200]);
  }
});

test("joins a repeated list or selector, and takes an empty parameter as left out", async ({ cluster, k8s }) => {
  await cluster.watch();
  await cluster.watch({}, "other");
  for (const name of ["a", "b", "c"]) k8s.create(pod(name));
  await eventually(async () => expect(await cluster.events("watch=main&watch=&watch=other&limit=")).toHaveLength(6));
  const query = "fieldSelector=metadata.name!=a&fieldSelector=metadata.name!=b";
  expect((await cluster.get(`/watches/main/objects?${query}`)).items).toMatchObject([{ metadata: { name: "c" } }]);
});

testAlone("answers HEAD as it does GET, on every route", async ({ worker, cluster }) => {
  await cluster.watch();
  await cluster.webhook();
  const summary = ({ status, headers }) => [status, headers.get("content-type")];
  for (const [, path] of (await operations(worker, cluster)).filter(([method]) => method === "GET")) {
    const [get, head] = [await worker.api("GET", path), await worker.api("HEAD", path)];
    expect([path, ...summary(head), head.text]).toEqual([path, ...summary(get), ""]);
  }
});

test("holds no event stream open for HEAD", async ({ cluster }) => {
  for (let count = 0; count < 130; count++) {
    expect((await cluster.request("HEAD", "/events", undefined, { accept: "text/event-stream" })).status).toBe(200);
  }
});

testAlone("ignores the body of a GET or HEAD, on every route", async ({ worker, cluster }) => {
  await cluster.watch();
  await cluster.webhook();
  for (const [, path] of (await operations(worker, cluster)).filter(([method]) => method === "GET")) {
    const { status } = await worker.api("GET", path);
    for (const method of ["GET", "HEAD"]) {
      for (const headers of [undefined, CHUNKED]) {
        expect([method, path, (await send(worker, method, path, "{}", headers)).status]).toEqual([
          method,
          path,
          status,
        ]);
      }
    }
  }
});

test("ignores the body of a POST or DELETE", async ({ worker, cluster }) => {
  const hook = await cluster.webhook();
  expect((await send(worker, "POST", `${hook.path}/test`, "no JSON", CHUNKED)).status).toBe(200);
  expect((await send(worker, "DELETE", hook.path, "no JSON")).status).toBe(204);
});

test("limits a body that comes in chunks", async ({ worker, cluster }) => {
  const body = '{"resource":"pods"}'.padEnd(256 * 1024);
  expect((await send(worker, "PUT", `${cluster.path}/watches/main`, `${body} `, CHUNKED)).status).toBe(413);
  expect((await send(worker, "PUT", `${cluster.path}/watches/main`, body, CHUNKED)).status).toBe(201);
});

const ACCENTED = JSON.stringify({ resource: "pods", drop: ["/café"] });

test.for([
  ["UTF-8", Buffer.from(ACCENTED)],
  ["UTF-8 with a byte order mark", Buffer.from(`\ufeff${ACCENTED}`)],
])("reads a body in %s", async ([, body], { worker, cluster }) => {
  expect(JSON.parse((await send(worker, "PUT", `${cluster.path}/watches/main`, body)).text).drop).toEqual(["/café"]);
});

test.for([
  ["Latin-1", Buffer.from(ACCENTED, "latin1")],
  ["UTF-16", Buffer.from(`\ufeff${ACCENTED}`, "utf16le")],
  ["big-endian UTF-16", Buffer.from(`\ufeff${ACCENTED}`, "utf16le").swap16()],
])("refuses a body in %s rather than store a changed value", async ([, body], { worker, cluster }) => {
  const answer = await send(worker, "PUT", `${cluster.path}/watches/main`, body);
  expect(answer).toEqual({ status: 400, text: expect.stringContaining("UTF-8") });
});

test("names the methods that a path takes", async ({ worker, cluster }) => {
  for (const [method, path, allow] of [
    ["POST", "/metrics", "GET, HEAD"],
    ["POST", `${cluster.path}/`, "GET, HEAD, PUT, PATCH, DELETE"],
    ["HEAD", `${cluster.path}/webhooks/hook/test`, "POST"],
  ]) {
    const { status, headers } = await worker.api(method, path);
    expect([status, headers.get("allow"), headers.get("content-type")]).toEqual([
      405,
      allow,
      "application/problem+json",
    ]);
  }
});

testAlone("calls a cluster stale in a fleet query while its watch is not live", async ({ worker, cluster, k8s }) => {
  const watch = await cluster.watch({ namespaces: ["a"] }, "widened");
  const stale = async () => (await worker.api("GET", "/v1/objects?watch=widened")).body.stale;
  expect(await stale()).toEqual([]);
  for (const verb of ["list", "watch"]) k8s.fail(verb, { type: "hang" }, { times: Infinity });
  await watch.patch({ namespaces: ["a", "b"] });
  await watch.reaches({ phase: "syncing", synced: true });
  expect(await stale()).toMatchObject([{ cluster: cluster.name }]);
});

test("names a cluster whose object fails, and still asks the others", async () => {
  const broken = new Proxy({}, { get: () => () => Promise.reject(new Error("reset")) });
  const page = { items: ["{}"], metadata: {}, status: { phase: "live" } };
  const answers = { view: '{"name":"b"}', samples: [], hasWatch: true, objects: page };
  const healthy = new Proxy({}, { get: (_, method) => async () => answers[method] });
  const env = {
    DIRECTORY: { getByName: () => ({ names: () => ["a", "b"] }) },
    CLUSTERS: { getByName: (name) => (name === "a" ? broken : healthy) },
  };
  const grant = { access: "read" };
  expect(await listClusters(env, grant)).toMatchObject([{ name: "a", status: { phase: "unknown" } }, { name: "b" }]);
  expect(await collectSamples(env, grant)).toEqual([{ metric: "cluster_up", labels: { cluster: "a" }, value: 0 }]);
  expect(await queryFleet(env, grant, "main", { limit: 10 })).toMatchObject({
    items: ['{"cluster":"b","object":{}}'],
    unavailable: [{ cluster: "a", detail: "reset" }],
  });
});
