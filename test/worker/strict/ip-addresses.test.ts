import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { SimulatedApiServer } from "../../../src/testing/index.ts";
import { item, watchHandle } from "../../support/handles.ts";
import { pod } from "../../support/objects.ts";
import { startTestWorker, type TestWorker } from "../../support/worker.ts";

const CANNOT_FETCH = /cannot fetch an IP address/;

/** Cloudflare's answer to a Worker that fetches an IP address. */
const refuse = () => new Response("error code: 1003", { status: 403, headers: { server: "cloudflare" } });

const k8s = new SimulatedApiServer();
let worker: TestWorker;
let clusters = 0;

// With a stand-in for its network the Worker lacks the binding that `serve` gives it, as on Cloudflare.
beforeAll(async () => {
  worker = await startTestWorker({
    settings: { WATCHPOST_ALLOW_PRIVATE_URLS: undefined },
    outbound: (request) => (new URL(request.url).hostname === "cluster.example" ? k8s.handle(request) : refuse()),
    serviceBindings: { TUNNEL: refuse },
  });
});
afterAll(() => worker.close());

async function register(settings: object) {
  const cluster = item(worker, `/v1/clusters/c${++clusters}`);
  const watch = watchHandle(worker, `${cluster.path}/watches/main`);
  await cluster.put(settings);
  await watch.put({ resource: "pods" });
  return { cluster, watch };
}

/** What the watch's status and the cluster's checks say. */
async function serverFailures(settings: object) {
  const { cluster, watch } = await register(settings);
  const { lastError } = await watch.reaches({ phase: "retrying" });
  return [lastError.message, (await cluster.get("/checks")).items[0].message];
}

/** What the webhook's status and a test event say. */
async function webhookFailures(url: string) {
  const { cluster, watch } = await register({ server: "https://cluster.example" });
  const hook = item(worker, `${cluster.path}/webhooks/hook`);
  await watch.reaches({ phase: "live" });
  await hook.put({ url, watches: ["main"], retrySeconds: [] });
  k8s.create(pod(`web-${clusters}`));
  const { lastError } = await hook.reaches({ deadLetters: 1 });
  return [lastError.message, (await hook.post("/test")).error.message];
}

describe.each(["203.0.113.7", "203.0.113.7:6443", "[2001:db8::7]"])("on Cloudflare, the address %s", (host) => {
  const explained = Array(2).fill(expect.stringMatching(CANNOT_FETCH));

  test("is named as the reason why a server fails", async () => {
    expect(await serverFailures({ server: `https://${host}` })).toEqual(explained);
  });

  test("is named as the reason why a webhook fails", async () => {
    expect(await webhookFailures(`https://${host}/hook`)).toEqual(explained);
  });
});

test("does not blame an IP address for the failure of a name, or of a request through a binding", async () => {
  const messages = [
    ...(await serverFailures({ server: "https://203.0.113.7.example" })),
    ...(await serverFailures({ server: "https://203.0.113.7", binding: "TUNNEL" })),
    ...(await webhookFailures("https://receiver.example/203.0.113.7")),
  ];
  expect(messages.filter((message) => CANNOT_FETCH.test(message))).toEqual([]);
});
