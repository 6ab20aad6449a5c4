import { expect } from "vitest";
import { pod } from "../../support/objects.ts";
import { test } from "../../support/scenario.ts";

test("reports watches and webhooks as Prometheus text", async ({ worker, cluster, k8s }) => {
  await cluster.watch();
  const [hook, held] = [await cluster.webhook({ retrySeconds: [] }), await cluster.webhook({ paused: true }, "held")];
  hook.rejects("bad");
  for (const name of ["good", "bad"]) k8s.create(pod(name));
  await hook.reaches({ delivered: 1, deadLetters: 1 });
  await held.reaches({ pending: 2 });

  const { text, headers } = await worker.api("GET", "/metrics");
  expect(headers.get("content-type")).toMatch(/^text\/plain/);
  const lines = text.trimEnd().split("\n");
  expect(lines.filter((line) => !/^(# (HELP|TYPE) \w+ .+|\w+\{(\w+="[^"]*",?)+\} [\d.]+)$/.test(line))).toEqual([]);
  expect(new Set(lines).size).toBe(lines.length);
  expect(lines.map((line) => line.replace(`cluster="${cluster.name}",`, ""))).toEqual(
    expect.arrayContaining([
      'watchpost_watch_live{watch="main"} 1',
      'watchpost_objects{watch="main"} 2',
      'watchpost_events_total{watch="main",type="added"} 2',
      'watchpost_webhook_delivered_total{webhook="hook"} 1',
      'watchpost_webhook_failures_total{webhook="hook"} 1',
      'watchpost_webhook_dead_letters{webhook="hook"} 1',
      'watchpost_webhook_backlog{webhook="held"} 2',
    ]),
  );
});

test("describes in OpenAPI every field that it answers with", async ({ worker, cluster, k8s }) => {
  const [watch, hook] = [await cluster.watch(), await cluster.webhook()];
  k8s.create(pod("web"));
  const [event] = await hook.receives("added web");
  const document = await (await fetch(`${worker.url}/openapi.json`)).json();
  const { schemas } = document.components;
  const undescribed = (value, { properties }) =>
    Object.entries(properties && value ? value : {}).flatMap(([key, child]) =>
      properties[key] ? undescribed(child, properties[key]) : key,
    );

  expect(document.openapi).toMatch(/^3\./);
  const answers = { Cluster: await cluster.get(), Watch: await watch.get(), Webhook: await hook.get(), Event: event };
  for (const [name, answer] of Object.entries(answers)) {
    expect(Object.keys(answer)).toEqual(expect.arrayContaining(schemas[name].required));
    expect(undescribed(answer, schemas[name])).toEqual([]);
  }
  for (const [, name] of JSON.stringify(document).matchAll(/"#\/components\/schemas\/(\w+)"/g)) {
    expect(schemas).toHaveProperty(name);
  }
});

test("lists each cluster as it reads alone", async ({ worker, cluster }) => {
  expect((await worker.api("GET", "/v1/clusters")).body.items).toContainEqual(await cluster.get());
});

test("checks the connection when asked, and says what fails", async ({ cluster, k8s }) => {
  const failures = async () => (await cluster.get("/checks")).items.filter(({ ok }) => !ok);
  expect(await failures()).toEqual([]);
  k8s.setToken("another");
  expect(await failures()).toContainEqual(expect.objectContaining({ reason: "Unauthorized" }));
});
