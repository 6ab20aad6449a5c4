import { expect } from "vitest";
import { parse } from "yaml";
import { item } from "../support/handles.ts";
import { CLUSTER_TOKEN, testAlone as test } from "../support/scenario.ts";
import { commandFor } from "./run.ts";

test("exports a file that applies as unchanged, with variables for the credentials", async ({ worker, cluster }) => {
  const watchpost = commandFor(worker);
  await cluster.watch({ resource: "*", namespaces: ["no"] });
  const body = { text: `$\{HOME} and $$\{HOME}`, on: "yes", none: null };
  const { receiver } = await cluster.webhook({
    body,
    headers: { "X-Api-Key": "hidden" },
    alerts: ["a"],
    retrySeconds: null,
  });
  await item(worker, `${cluster.path}/alerts/a`).put({ watch: "main", when: "false", forSeconds: 5 });
  await worker.api("PUT", "/v1/tokens/team", { namespaces: ["shop"] });
  const { stdout } = await watchpost(["export"]);
  const prefix = cluster.name.toUpperCase();
  const env = { TOKEN: CLUSTER_TOKEN, HOOK_URL: receiver.url, HOOK_SECRET: receiver.secret, HOOK_X_API_KEY: "hidden" };
  for (const [name, value] of Object.entries(env))
    expect([stdout.includes(`#   ${prefix}_${name}\n`), stdout.includes(value)]).toEqual([true, false]);
  expect(parse(stdout).clusters[cluster.name].alerts).toEqual({ a: { watch: "main", when: "false", forSeconds: 5 } });

  const named = Object.fromEntries(Object.entries(env).map(([name, value]) => [`${prefix}_${name}`, value]));
  for (const input of [stdout, (await watchpost(["export", "-o", "json"])).stdout]) {
    const applied = await watchpost(["apply", "-f", "-", "--prune", "-o", "json"], { input, env: named });
    expect(
      JSON.parse(applied.stdout).items.map(({ action }) => action),
      applied.stderr,
    ).toEqual(Array(5).fill("unchanged"));
  }
});

test("deletes what status names, and nothing for a name that is not whole", async ({ worker, cluster }) => {
  const watchpost = (...args: string[]) => commandFor(worker)(["delete", ...args]);
  await Promise.all([cluster.watch(), cluster.webhook()]);
  expect((await watchpost("webhook", `${cluster.name}/hook`)).stdout).toBe(`webhook ${cluster.name}/hook deleted\n`);
  expect((await watchpost("webhook", "hook")).stderr).toMatch(/there is no webhook "hook"/);
  for (const name of [`${cluster.name}/`, "..", "a/b/c"])
    expect((await watchpost("watch", name)).stderr).toMatch(/as CLUSTER\/NAME/);
  expect((await watchpost("watch", "main")).code).toBe(0);
  expect(await cluster.status()).toMatchObject({ watches: 0, webhooks: 0 });
});

test("refuses a file whose alert or webhook names nothing, or that prunes what an alert judges", async ({
  worker,
  cluster,
}) => {
  const apply = (content: object) =>
    commandFor(worker)(["apply", "--prune", "-f", "-"], {
      input: JSON.stringify({ clusters: { [cluster.name]: content } }),
    });
  await cluster.watch();
  await item(worker, `${cluster.path}/alerts/a`).put({ watch: "main", when: "false" });
  expect((await apply({ alerts: { b: { watch: "mian", when: "true" } } })).stderr).toMatch(
    /alerts\.b\.watch: there is no watch "mian"/,
  );
  expect((await apply({ webhooks: { w: { url: "https://example.com", alerts: ["b"] } } })).stderr).toMatch(
    /there is no alert "b"\. The alerts: a/,
  );
  expect((await apply({ watches: {} })).stderr).toMatch(/would delete the watch "main", which the alert "a" follows/);
  expect((await apply({ watches: {}, alerts: {} })).stdout).toMatch(/alert .*\/a deleted\nwatch .*\/main deleted/);
});
