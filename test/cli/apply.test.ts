import { afterAll, beforeAll, expect, it, onTestFinished } from "vitest";
import { type FetchServer, serveFetch } from "../../src/serve/http-bridge.ts";
import { SimulatedApiServer } from "../../src/testing/index.ts";
import { startReceiver } from "../support/receiver.ts";
import { startTestWorker, type TestWorker } from "../support/worker.ts";
import { commandFor } from "./run.ts";

const kube = new SimulatedApiServer({ token: "cluster-token" });
let server: FetchServer;
let worker: TestWorker;
beforeAll(async () => {
  [server, worker] = await Promise.all([serveFetch(kube.handle), startTestWorker()]);
});
afterAll(() => worker.close().finally(server.close));

const file = (name: string) => `clusters:
  ${name}:
    server: ${server.url}
    token: \${TOKEN}
    watches:
      pods:
        resource: pods
      maps:
        resource: cm
    webhooks:
      hook:
        url: \${HOOK}
        watches: [pods]
`;

const apply = (input: string | Buffer, args: string[] = [], env = {}) =>
  commandFor(worker)(["apply", "-f", "-", ...args], {
    input,
    env: { TOKEN: "cluster-token\n", HOOK: `${server.url}/hook`, ...env },
  });
const names = async (path: string) => (await worker.api("GET", path)).body.items.map(({ name }) => name);

it("creates what a file names, and shows once a secret that verifies deliveries", async () => {
  const receiver = await startReceiver();
  onTestFinished(async () => {
    await worker.api("DELETE", "/v1/clusters/new");
    await receiver.close();
  });
  const first = await apply(file("new"), [], { HOOK: receiver.url });
  expect(first.stdout).toMatch(
    /^cluster new created\nwatch new\/pods created\nwatch new\/maps created\nwebhook new\/hook created\n/,
  );
  receiver.secret = /whsec_\S+/.exec(first.stdout)[0];

  const windows = Buffer.from(`\ufeff${file("new").replaceAll("\n", "\r\n")}`, "utf16le");
  expect(await apply(windows, [], { HOOK: receiver.url })).toMatchObject({
    code: 0,
    stdout: "cluster new unchanged\nwatch new/pods unchanged\nwatch new/maps unchanged\nwebhook new/hook unchanged\n",
  });
  kube.create({ kind: "Pod", metadata: { name: "web-0" } });
  await expect.poll(receiver.summary).toEqual(["added default/web-0"]);
});

it("names the settings that change, write-only ones too, and changes none in a dry run", async () => {
  await apply(file("edit"));
  const edited = file("edit").replace("resource: cm", "resource: cm\n        metadataOnly: true");
  const changes = async (...args: string[]) => {
    const { stdout } = await apply(edited, ["-o", "json", ...args], { HOOK: `${server.url}/moved` });
    return JSON.parse(stdout).items.map(({ action, changes }) => changes ?? action);
  };
  expect(await changes("--dry-run")).toEqual(["unchanged", "unchanged", ["metadataOnly"], ["url"]]);
  expect(await changes()).toEqual(["unchanged", "unchanged", ["metadataOnly"], ["url"]]);
  expect(await changes()).toEqual(Array(4).fill("unchanged"));
});

it("names the line of every mistake, and changes nothing", async () => {
  const text = `${file("bad").replace("resource: cm", "resources: cm")}        filter: object.(\n        types:\n          - added\n          - removed\n  absent:\n`;
  const { code, stdout, stderr } = await apply(text.replace("[pods]", "[podz]"));
  expect([code, stdout]).toEqual([1, ""]);
  expect(stderr.match(/^stdin:\d+: \S+ \w+ \w+/gm)).toEqual([
    "stdin:8: clusters.bad.watches.maps.resource: is required",
    "stdin:9: clusters.bad.watches.maps.resources: unknown field",
    "stdin:13: clusters.bad.webhooks.hook.watches.0: there is",
    expect.stringContaining("stdin:14: clusters.bad.webhooks.hook.filter:"),
    expect.stringContaining("stdin:17: clusters.bad.webhooks.hook.types.1:"),
    "stdin:18: clusters.absent: is not",
  ]);
  expect(await names("/v1/clusters")).not.toContain("bad");
});

it("prunes only the sections that a file has, and never a watch that a webhook follows", async () => {
  await apply(file("kept") + file("pruned").replace("clusters:\n", ""));
  const only = (name: string) => `clusters:\n  pruned:\n    watches:\n      ${name}\n`;
  expect((await apply(only("maps: {resource: cm}"), ["--prune"])).stderr).toContain(
    'stdin:3: clusters.pruned.watches: --prune would delete the watch "pods", which the webhook "hook" follows',
  );
  expect((await apply(only(""), ["--prune"])).stdout).toBe("");
  const pods = only("pods: {resource: pods}");
  expect((await apply(pods)).stdout).not.toContain("deleted");
  expect((await apply(pods, ["--prune", "--dry-run"])).stdout).toContain("watch pruned/maps deleted (dry run)");
  expect((await apply(`${pods}    webhooks: {}\n`, ["--prune"])).stdout).toBe(
    "watch pruned/pods unchanged\nwebhook pruned/hook deleted\nwatch pruned/maps deleted\n",
  );
  expect(await names("/v1/clusters/pruned/watches")).toEqual(["pods"]);
  expect(await names("/v1/clusters/kept/watches")).toEqual(["maps", "pods"]);
  expect((await worker.api("GET", "/v1/clusters/pruned")).body.server).toBe(server.url);
});

it("saves a watch that cannot start, and warns of it", async () => {
  const { code, stderr } = await apply(file("warn").replace("resource: cm", "resource: widgets"));
  expect(code).toBe(0);
  expect(stderr).toMatch(/warning: watch warn\/maps is not live: .*"widgets".*CRD/);
});

it("applies a preset under the file's own items, once, and finds its watches by their resources", async () => {
  const text = `clusters:
  preset:
    server: ${server.url}
    token: \${TOKEN}
    preset: recommended
    alerts:
      crash-loop: { rule: crash-loop, forSeconds: 60 }
      failed-job: null
      big: { watch: cm, when: "false" }
    webhooks:
      hook: { url: "\${HOOK}", watches: [configmaps] }
`;
  kube.install({ kind: "Route", group: "route.openshift.io" });
  const first = await apply(text, ["--prune"]);
  expect([first.code, first.stderr]).toEqual([0, ""]);
  const { items } = (await worker.api("GET", "/v1/clusters/preset/alerts")).body;
  const byName = Object.fromEntries(items.map((alert) => [alert.name, alert]));
  expect(Object.keys(byName)).toHaveLength(11);
  expect(byName).not.toHaveProperty("failed-job");
  expect(byName).toMatchObject({
    "crash-loop": { forSeconds: 60, resolveSeconds: 300, status: { watches: ["all.pods"] } },
    big: { status: { watches: ["all.configmaps"] } },
  });
  expect((await worker.api("GET", "/v1/clusters/preset/webhooks/hook")).body.watches).toEqual(["all.configmaps"]);
  const { skipped } = (await worker.api("GET", "/v1/clusters/preset/watches/all")).body.status;
  expect(skipped.map(({ resource }) => resource)).toEqual(["routes.route.openshift.io", "secrets"]);
  expect((await commandFor(worker)(["get", "secrets", "-c", "preset"])).stderr).toContain("That kind is skipped");
  expect((await apply(text, ["--prune"])).stdout).toMatch(/^(.* unchanged\n){14}$/);
  const fewer = await apply(text.replace(/big: .*/, "oom-kill: null"));
  expect(fewer.stdout.match(/.* deleted/g), "without --prune").toEqual(["alert preset/oom-kill deleted"]);

  for (const [right, wrong, error] of [
    [
      "preset: recommended",
      "preset: full",
      ":5: clusters.preset.preset: there is no such preset. The presets: recommended",
    ],
    ["preset: recommended", "preset:", "The presets: recommended"],
    [
      "rule: crash-loop",
      "rule: crash",
      ":7: clusters.preset.alerts.crash-loop.rule: must be one of crash-loop, oom-kill",
    ],
    ["failed-job: null", "failed-job:", "failed-job.watch: is required"],
    ["[configmaps]", "[configmapz]", 'there is no watch "configmapz"'],
  ]) {
    expect((await apply(text.replace(right, wrong))).stderr).toContain(error);
  }
});
