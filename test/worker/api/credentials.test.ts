import { expect } from "vitest";
import { eventually } from "../../support/handles.ts";
import { pod } from "../../support/objects.ts";
import { CLUSTER_TOKEN, test } from "../../support/scenario.ts";

test("keeps write-only fields that a PUT leaves out", async ({ cluster, k8s }) => {
  await cluster.patch({ headers: { "x-gate": "cluster-gate" } });
  await cluster.put({ server: cluster.server });
  await cluster.watch();
  const hook = await cluster.webhook({ headers: { "x-gate": "hook-gate" } });
  await hook.put({ watches: ["main"] });
  k8s.create(pod("web"));

  await hook.receives("added web");
  expect(hook.receiver.requests[0]).toMatchObject({ path: "/hook", headers: { "x-gate": "hook-gate" } });
  expect(k8s.requests.at(-1).headers).toMatchObject({ "x-gate": "cluster-gate" });
});

test.for(["PUT", "PATCH"])("wants credentials again when a %s changes the origin", async (method, { cluster }) => {
  const seen = [];
  const elsewhere = await cluster.serve(({ headers }) => {
    seen.push(Object.fromEntries(headers));
    return new Response(null, { status: 204 });
  });
  await cluster.patch({ headers: { "x-gate": "cluster-gate" } });
  const hook = await cluster.webhook({ headers: { "x-gate": "hook-gate" } });
  const refusal = async (each, body) => (await each.request(method, "", body)).body.detail;

  expect(await refusal(cluster, { server: elsewhere })).toMatch(/^token: must be given again/);
  expect(await refusal(cluster, { server: elsewhere, token: "new" })).toMatch(/^headers: must be given again/);
  expect(await refusal(hook, { url: elsewhere, watches: ["main"] })).toMatch(/^headers: must be given again/);
  expect(await refusal(hook, { url: `${hook.receiver.url}/2`, watches: ["main"] })).toBeUndefined();
  expect(await refusal(hook, { url: elsewhere, watches: ["main"], headers: { "x-new": "1" } })).toBeUndefined();

  await hook.post("/test");
  expect(seen).toMatchObject([{ "x-new": "1" }]);
  expect(seen[0]).not.toHaveProperty("x-gate");
});

test("takes a token that was pasted with a line break", async ({ worker, cluster, k8s }) => {
  k8s.setToken("pasted-token");
  await cluster.patch({ token: "pasted-token\r\n" });
  await cluster.watch();
  expect(worker.logs.join()).not.toContain("pasted-token");
});

test("shows no credential in a read, a log line or an error", async ({ worker, cluster, k8s }) => {
  await cluster.patch({ headers: { "x-gate": "hush-cluster-header" } });
  const watch = await cluster.watch();
  const hook = await cluster.webhook({ headers: { authorization: "hush-hook-header" }, retrySeconds: [0] });
  await hook.patch({ url: `${hook.receiver.url}/hush-path?key=hush-query` });
  const texts = [];
  const read = async (method, path, body) => texts.push((await worker.api(method, path, body)).text);

  const echo = ({ path, headers }) => ({ status: 500, body: `${path} ${headers.authorization}` });
  for (const [index, answer] of [echo, () => "reset"].entries()) {
    hook.receiver.answer = answer;
    k8s.create(pod(`web-${index}`));
    await hook.reaches({ deadLetters: index + 1 });
    await read("POST", `${hook.path}/test`);
  }
  const message = `refused ${CLUSTER_TOKEN} and hush-cluster-header`;
  k8s.fail({}, { type: "status", status: 403, message }, { times: Infinity });
  k8s.dropWatches();
  await watch.reaches({ lastError: { reason: "Forbidden" } });

  await read("PUT", cluster.path, '{"token": hush-broken-json}');
  await read("PATCH", cluster.path, { token: "hush two words" });
  await read("PATCH", cluster.path, { server: cluster.server.replace("//", "//me:hush-password@") });
  await read("PATCH", hook.path, { secret: "hush-secret", url: "hush-url", headers: { a: "hush\nline" } });
  await read("PATCH", `${hook.path}?dryRun=true`, {});
  await read("PATCH", `${cluster.path}?dryRun=true`, {});
  const { path } = cluster;
  for (const each of ["/v1/clusters", "/metrics", path, `${path}/checks`, `${path}/watches`, `${path}/webhooks`]) {
    await read("GET", each);
  }
  for (const tail of ["", "/dead-letters", "/explain?subject=default/web-1"]) await read("GET", hook.path + tail);
  await eventually(() => expect(cluster.logs().join()).toContain("Forbidden"));

  const credentials = ["hush", CLUSTER_TOKEN, hook.receiver.secret.slice(6), worker.token];
  expect([...texts, ...worker.logs].filter((text) => credentials.some((each) => text.includes(each)))).toEqual([]);
});

test("does not follow a cluster's redirect with the token", async ({ cluster, k8s }) => {
  const server = await cluster.serve(({ url }) => Response.redirect(cluster.server + new URL(url).pathname, 307));
  await cluster.put({ server, token: CLUSTER_TOKEN });
  await (await cluster.addWatch()).reaches({ phase: "retrying" });
  expect(k8s.requests).toEqual([]);
});
