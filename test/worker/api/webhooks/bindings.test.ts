import { build } from "esbuild";
import { Miniflare } from "miniflare";
import { afterAll, beforeAll, expect, test } from "vitest";
import { bundleWorker } from "../../../../scripts/bundle-worker.js";
import { miniflareOptions } from "../../../../src/serve/miniflare-options.ts";
import { SimulatedApiServer } from "../../../../src/testing/index.ts";
import { eventually } from "../../../support/handles.ts";
import { configMap, names } from "../../../support/objects.ts";
import { apiClient, TEST_TOKEN } from "../../../support/worker.ts";

const secret = `whsec_${btoa("a secret of some length")}`;
const RECEIVER = `
  import { receive } from "./src/receiver/index.ts";
  const got = { fetched: [], queued: [] };
  export default {
    async fetch(request) {
      if (request.method === "GET") return Response.json(got);
      for (const { subject } of await receive(request, "${secret}")) got.fetched.push(new URL(request.url).pathname + " " + subject);
      return new Response(null, { status: 204 });
    },
    queue: ({ messages }) => void got.queued.push(...messages.map(({ body }) => body)),
  };`;

const k8s = new SimulatedApiServer();
let miniflare: Miniflare;
let api: ReturnType<typeof apiClient>;
const got = async () => (await (await miniflare.getWorker("receiver")).fetch("http://receiver/")).json();
const put = (path: string, body: object) => api("PUT", `/v1/clusters/${path}`, body);

beforeAll(async () => {
  const bundled = await build({
    stdin: { contents: RECEIVER, resolveDir: "." },
    bundle: true,
    format: "esm",
    write: false,
  });
  const options = miniflareOptions({
    script: await bundleWorker(),
    settings: { WATCHPOST_TOKEN: TEST_TOKEN },
    serviceBindings: { KUBE: k8s.handle, SPARE: k8s.handle },
    outbound: () => new Response("there is no network here", { status: 502 }),
  });
  const [{ config }] = options.workers;
  Object.assign(config.env, {
    RECEIVER: { type: "worker", worker: "receiver" },
    EVENTS: { type: "queue", name: "events" },
  });
  options.workers.push({
    config: {
      name: "receiver",
      compatibilityDate: config.compatibilityDate,
      manifest: {
        mainModule: "main.js",
        modules: { "main.js": { type: "esm", contents: bundled.outputFiles[0].text } },
      },
      triggers: [{ type: "queue", name: "events", maxBatchTimeout: 0 }],
    },
  });
  miniflare = new Miniflare(options);
  api = apiClient((await miniflare.ready).origin);
  await put("prod", { server: "http://kube.internal", binding: "KUBE" });
  await put("other", { server: "https://other.example.com" });
  await put("prod/watches/main", { resource: "configmaps" });
  await eventually(async () => expect((await api("GET", "/v1/clusters/prod")).body.status.phase).toBe("live"));
});
afterAll(() => miniflare?.dispose());

test("delivers to another Worker, signed, and to a Queue, without the objects that do not fit", async () => {
  const { body } = await put("prod/webhooks/worker", { binding: "RECEIVER", secret, watches: ["main"] });
  expect(body).toMatchObject({ binding: "RECEIVER", status: { origin: "binding:RECEIVER" } });
  await put("prod/webhooks/path", {
    binding: "RECEIVER",
    url: "http://receiver/hooks/k8s",
    secret,
    watches: ["main"],
    filter: "!has(object.data.big)",
  });
  await put("prod/webhooks/queue", { binding: "EVENTS", watches: ["main"] });
  k8s.apply(configMap("small", { data: { a: "1" } }));
  k8s.apply(configMap("large", { data: { big: "é".repeat(70_000) } }));
  await expect
    .poll(async () => (await got()).fetched.sort())
    .toEqual(["/ default/large", "/ default/small", "/hooks/k8s default/small"]);
  await expect.poll(async () => (await got()).queued).toHaveLength(2);
  const [large, small] = (await got()).queued.sort((a, b) => a.subject.localeCompare(b.subject));
  expect(small).toMatchObject({ type: "dev.watchpost.object.added", data: { object: { data: { a: "1" } } } });
  expect(large.data).toEqual({ cause: "watch", truncated: true });
});

test("keeps a body that is too large for a Queue as a dead letter", async () => {
  await put("prod/webhooks/body", { binding: "EVENTS", watches: ["main"], body: "{{ object.data }}" });
  k8s.apply(configMap("larger", { data: { big: "x".repeat(130_000) } }));
  const status = async () => (await api("GET", "/v1/clusters/prod/webhooks/body")).body.status;
  await expect.poll(status).toMatchObject({ deadLetters: 1, lastError: { reason: "TooLarge" } });
});

test.for([
  ["prod", { binding: "KUBE" }, /leads to a cluster/],
  ["other", { binding: "KUBE" }, /leads to a cluster/],
  ["other", { binding: "SPARE", url: "https://kube/%61pi//v1/namespaces" }, /could change a cluster/],
  [
    "other",
    { binding: "SPARE", url: "https://kube/k8s/clusters/a/apis/apps/v1/deployments" },
    /could change a cluster/,
  ],
  ["prod", { binding: "CLUSTERS" }, /is no service binding or Queue/],
  ["prod", { binding: "WATCHPOST_TOKEN" }, /is no service binding or Queue/],
  ["prod", { binding: "EVENTS", batch: 2 }, /^batch: must be 1 with a Queue/],
])("refuses a webhook of %s with %j", async ([cluster, settings, detail]) => {
  const { status, body } = await put(`${cluster}/webhooks/bad`, { watches: ["main"], ...settings });
  expect([status, body.detail]).toEqual([400, expect.stringMatching(detail)]);
});

test("refuses a cluster the binding of a webhook, and a token for one cluster any binding", async () => {
  await put("prod/webhooks/spare", { binding: "SPARE", alerts: ["*"] });
  expect((await put("third", { server: "http://kube.internal", binding: "SPARE" })).body.detail).toMatch(
    /is used by a webhook/,
  );
  const { token } = (await api("PUT", "/v1/tokens/team", { access: "write", clusters: ["other"] })).body;
  const settings = { binding: "EVENTS", watches: ["main"] };
  expect(
    (await api("PUT", "/v1/clusters/other/webhooks/theirs", settings, { authorization: `Bearer ${token}` })).status,
  ).toBe(403);
});

test("reaches a Worker and a Queue through relays in a burst", async () => {
  const burst = names(40).map((name) => `default/${k8s.apply(configMap(name, { data: { a: "1" } })).metadata.name}`);
  await expect
    .poll(async () => (await got()).fetched)
    .toEqual(expect.arrayContaining(burst.map((each) => `/ ${each}`)));
  await expect
    .poll(async () => (await got()).queued.map(({ subject }) => subject))
    .toEqual(expect.arrayContaining(burst));
  for (const name of ["worker", "queue"])
    expect((await api("GET", `/v1/clusters/prod/webhooks/${name}`)).body.status.failures).toBe(0);
});
