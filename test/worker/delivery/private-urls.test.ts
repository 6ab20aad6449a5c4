import { afterAll, beforeAll, expect, test } from "vitest";
import { serveFetch } from "../../../src/serve/http-bridge.ts";
import { SimulatedApiServer } from "../../../src/testing/index.ts";
import { eventually, item, watchHandle } from "../../support/handles.ts";
import { pod } from "../../support/objects.ts";
import { startTestWorker, type TestWorker } from "../../support/worker.ts";

const SETTING = "WATCHPOST_ALLOW_PRIVATE_URLS";
const HELD = { phase: "disabled", lastError: { reason: "PrivateUrl", message: expect.stringContaining(SETTING) } };

const k8s = new SimulatedApiServer();
const asked: URL[] = [];
const received: { url: string; subject: string }[] = [];
let worker: TestWorker;
let loopback: Awaited<ReturnType<typeof serveFetch>>;

const isHook = (path: string) => path.startsWith("/hooks/");

/** Takes the place of the Worker's network, and plays every API server and receiver. */
async function network(request: Request) {
  const url = new URL(request.url);
  asked.push(url);
  if (!isHook(url.pathname)) return k8s.handle(request);
  received.push({ url: url.pathname, subject: (await request.json()).subject });
  return new Response(null, { status: 204 });
}

const webhook = (name: string) => item(worker, `/v1/clusters/public/webhooks/${name}`);
const watchOf = (cluster: string) => watchHandle(worker, `/v1/clusters/${cluster}/watches/main`);
const subjectsAt = (name: string) => received.filter(({ url }) => url === `/hooks/${name}`).map((r) => r.subject);
const receivesWeb = (name: string) => eventually(() => expect(subjectsAt(name)).toEqual(["default/web"]));

beforeAll(async () => {
  loopback = await serveFetch(network);
  worker = await startTestWorker({ outbound: network });
  const servers = { public: "https://cluster.example", private: loopback.url, moved: loopback.url };
  for (const [name, server] of Object.entries(servers)) {
    await item(worker, `/v1/clusters/${name}`).put({ server });
    await watchOf(name).put({ resource: "pods" });
    await watchOf(name).reaches({ phase: "live" });
  }
  const origins = { public: "https://receiver.example", plain: "http://receiver.example" };
  for (const name of ["public", "plain", "private", "paused", "patched", "replaced", "deleted"]) {
    await webhook(name).put({ url: `${origins[name] ?? loopback.url}/hooks/${name}`, watches: ["main"] });
  }
  await worker.stop();
  asked.length = 0;
  await worker.restart({ settings: { [SETTING]: undefined } });
  k8s.create(pod("web"));
  await receivesWeb("public");
});

afterAll(() => Promise.all([worker.close(), loopback.close()]));

test.for(["private", "plain"])("holds a webhook with a %s URL from before, and says why", async (name) => {
  expect(await webhook(name).status()).toMatchObject({ ...HELD, pending: 1 });
  expect(await webhook(name).get("/explain?subject=default/web")).toMatchObject({ items: [{ outcome: "waiting" }] });
  expect(subjectsAt(name)).toEqual([]);
});

test("sends no test event to a held webhook, and says why", async () => {
  expect((await webhook("private").request("POST", "/test")).text).toContain(SETTING);
  expect(subjectsAt("private")).toEqual([]);
});

test("lets a held webhook be paused, and holds it still when the pause ends", async () => {
  expect(await webhook("paused").patch({ paused: true })).toMatchObject({ paused: true });
  expect(await webhook("paused").patch({ paused: false })).toMatchObject({ status: HELD });
  expect(subjectsAt("paused")).toEqual([]);
});

test("refuses to move a held webhook to another private URL", async () => {
  const { status, text } = await webhook("private").request("PATCH", "", { url: `${loopback.url}/hooks/elsewhere` });
  expect([status, text]).toEqual([400, expect.stringContaining(SETTING)]);
});

test.for([
  ["PATCH", "patched"],
  ["PUT", "replaced"],
])("sends what a webhook held once %s gives it a public URL", async ([method, name]) => {
  expect(await webhook(name).status()).toMatchObject(HELD);
  const url = `https://receiver.example/hooks/${name}-public`;
  expect((await webhook(name).request(method, "", { url, watches: ["main"] })).status).toBe(200);
  await receivesWeb(`${name}-public`);
  await webhook(name).reaches({ phase: "idle", lastError: null });
});

test("lets a held webhook be deleted", async () => {
  await webhook("deleted").delete();
  expect((await webhook("deleted").request("GET")).status).toBe(404);
});

test("holds the watches of a private server from before, says why, and asks it nothing", async () => {
  await worker.api("GET", "/v1/clusters/private/checks");
  expect(asked.filter(({ origin, pathname }) => origin === loopback.url && !isHook(pathname))).toEqual([]);
  await watchOf("private").reaches({ phase: "retrying", lastError: { message: expect.stringContaining(SETTING) } });
});

test("watches again once a private server is given a public URL", async () => {
  await item(worker, "/v1/clusters/moved").patch({ server: "https://cluster.example" });
  await watchOf("moved").reaches({ phase: "live", objects: 1, lastError: null });
});

test("goes on with all that it held once private URLs are allowed again", async () => {
  await worker.restart();
  await receivesWeb("private");
  await webhook("private").reaches({ phase: "idle", lastError: null });
  await watchOf("private").reaches({ phase: "live", objects: 1 });
});
