import { expect } from "vitest";
import { eventually, item } from "../../../support/handles.ts";
import { configMap, deployment, kubeEvent, pod } from "../../../support/objects.ts";
import { addCluster, test } from "../../../support/scenario.ts";
import { startTestWorker } from "../../../support/worker.ts";

const routingKey = "0123456789abcdef".repeat(2);
const SERVICES = [{ format: "slack" }, { format: "teams" }, { format: "discord" }, { format: "pagerduty", routingKey }];
const quick = { ratePerSecond: 100 };
const slack = { format: "slack", ...quick };

async function bodies({ receiver }, count: number): Promise<string[]> {
  await eventually(() => expect(receiver.requests).toHaveLength(count));
  return receiver.requests.map(({ body }) => body.replaceAll("\u200b", ""));
}
const texts = async (hook, count: number) => (await bodies(hook, count)).map((body) => JSON.parse(body).text);

const web = (image: string, env: Record<string, string>) => {
  const containers = [{ name: "app", image, env: Object.entries(env).map(([name, value]) => ({ name, value })) }];
  return deployment("web", { spec: { template: { spec: { containers } } } });
};

test.for(SERVICES)("tells $format that a password changed, and not to what", async (service, { cluster, k8s }) => {
  k8s.apply(web("web:1", { DB_PASSWORD: "old-sesame" }));
  await cluster.watch({ resource: "deployments" });
  const hook = await cluster.webhook({ ...service, ...quick });
  k8s.apply(web("web:2", { DB_PASSWORD: "new-sesame" }));
  const [body] = await bodies(hook, 1);
  expect(body).not.toContain("sesame");
  expect(body).toContain("containers[app].image: web:1 → web:2");
  expect(body).toContain("env[DB_PASSWORD].value changed");
});

test("shows other values with showValues, and still no password", async ({ cluster, k8s }) => {
  k8s.apply(web("web:1", { DB_PASSWORD: "old-sesame", LOG_LEVEL: "info" }));
  await cluster.watch({ resource: "deployments" });
  const hook = await cluster.webhook({ ...slack, showValues: true });
  k8s.apply(web("web:1", { DB_PASSWORD: "new-sesame", LOG_LEVEL: "debug" }));
  const [text] = await texts(hook, 1);
  expect(text).toMatch(/env\[DB_PASSWORD\]\.value changed, \S+env\[LOG_LEVEL\]\.value: info → debug$/);
});

test("names the line of a file that changed", async ({ cluster, k8s }) => {
  const file = (host) => Array.from({ length: 30 }, (_, n) => (n === 15 ? `host=${host}` : `setting${n}=on`));
  k8s.apply(configMap("app", { data: { "app.conf": file("postgres").join("\n") } }));
  await cluster.watch({ resource: "configmaps" });
  const plain = await cluster.webhook(slack);
  k8s.apply(configMap("app", { data: { "app.conf": file("broken").join("\n") } }));
  expect((await texts(plain, 1))[0]).toMatch(/\ndata\["app\.conf"\] line 16 changed$/);
  await plain.patch({ showValues: true });
  expect((await plain.post("/test?subject=default/app")).body).toContain("line 16: host=postgres → host=broken");
});

test("keeps a probe's output out of an alert's details", async ({ worker, cluster, k8s }) => {
  const { metadata } = k8s.apply(pod("web"));
  const involvedObject = { apiVersion: "v1", kind: "Pod", ...metadata };
  const message = "Liveness probe failed: cannot log in with sesame";
  k8s.apply(kubeEvent("web.1", { involvedObject, type: "Warning", reason: "Unhealthy", message }));
  await Promise.all([cluster.watch(), cluster.watch({ resource: "events" }, "events")]);
  const hook = await cluster.webhook({ format: "pagerduty", routingKey, watches: [], alerts: ["*"] });
  await item(worker, `${cluster.path}/alerts/down`).put({ watch: "main", when: "true" });
  const [body] = await bodies(hook, 1);
  expect(body).toContain("Event Unhealthy");
  expect(body).not.toContain("sesame");
});

test.for([
  [{ text: "{{ object.metadata.name }} is down" }, ["web is down", "Resolved\nweb is down"]],
  [{ message: "object.metadata.name + ' is down'" }, ["web is down", "Resolved\nweb is down"]],
  [{ text: "web is {{ type }}" }, ["web is firing", "web is resolved"]],
  [{ text: "{{ event.type.endsWith('firing') ? 'down' : 'up' }}" }, ["down", "up"]],
])("tells firing from resolved under %j", async ([settings, expected], { worker, cluster, k8s }) => {
  const made = k8s.apply(pod("web"));
  await cluster.watch();
  const hook = await cluster.webhook({ ...slack, ...settings, watches: [], alerts: ["*"] });
  await item(worker, `${cluster.path}/alerts/down`).put({ watch: "main", when: "true" });
  await texts(hook, 1);
  k8s.delete(made);
  expect(await texts(hook, 2)).toEqual(expected);
});

test("says that a deleted alert was closed, whatever the template", async ({ worker, cluster, k8s }) => {
  k8s.apply(pod("web"));
  await cluster.watch();
  const hook = await cluster.webhook({ ...slack, text: "web is {{ type }}", watches: [], alerts: ["*"] });
  const alert = item(worker, `${cluster.path}/alerts/down`);
  await alert.put({ watch: "main", when: "true" });
  await texts(hook, 1);
  await alert.delete();
  expect((await texts(hook, 2))[1]).toMatch(/^Closed down: Pod default\/web in .*, since the alert was deleted$/);
});

test("does not let a template call an object deleted that is only no longer watched", async ({ cluster, k8s }) => {
  k8s.apply(pod("shop/web"));
  const watch = await cluster.watch();
  const hook = await cluster.webhook({ ...slack, text: "web was {{ type }}" });
  await watch.patch({ namespaces: ["bank"] });
  expect(await texts(hook, 1)).toEqual(["No longer watched\nweb was deleted"]);
});

test.for([{}, { text: "a pod" }, { message: "'a pod'" }])(
  "says that a replayed message is old, with %j",
  async (settings, { cluster, k8s }) => {
    await cluster.watch();
    const hook = await cluster.webhook({ ...slack, ...settings });
    const since = new Date(Date.now() - 1).toISOString();
    k8s.apply(pod("web"));
    const [{ time }] = await cluster.records("added web");
    await hook.reaches({ delivered: 1 });
    await hook.request("POST", "/replay", { since });
    const [first, again] = await texts(hook, 2);
    expect(again).toBe(`Replay of an old event, from ${time.slice(0, 10)} ${time.slice(11, 16)} UTC\n${first}`);
  },
);

test("links to the change or the alert in the dashboard", async ({ onTestFinished }) => {
  const worker = await startTestWorker({ settings: { WATCHPOST_PUBLIC_URL: "https://watchpost.example.com" } });
  const cluster = await addCluster(worker);
  onTestFinished(() => cluster.close().finally(worker.close));
  await cluster.watch();
  const hooks = await Promise.all(
    SERVICES.map((service) => cluster.webhook({ ...service, ...quick, alerts: ["*"] }, service.format)),
  );
  cluster.k8s.apply(pod("web"));
  const [{ sequence }] = await cluster.records("added web");
  await Promise.all(hooks.map((hook) => bodies(hook, 1)));
  await item(worker, `${cluster.path}/alerts/down`).put({ watch: "main", when: "true" });

  const page = `https://watchpost.example.com/#/${cluster.name}`;
  const change = `${page}/objects?watch=main&open=history&of=main&subject=default%2Fweb&event=${sequence}`;
  const sent = await Promise.all(hooks.map((hook) => bodies(hook, 2)));
  const [{ instance }] = (await cluster.get("/instances")).items;
  for (const [index, link] of [change, `${page}/now?alert=down&instance=${instance}`].entries()) {
    const [toSlack, toTeams, toDiscord, toPagerDuty] = sent.map((each) => JSON.parse(each[index]));
    expect(toSlack.text).toContain(`\n<${link}|Open in Watchpost>`);
    expect(toTeams.attachments[0].content.body[0].text).toContain(`\n[Open in Watchpost](${link})`);
    expect(toDiscord.content).toContain(`\n[Open in Watchpost](${link})`);
    expect(toDiscord.allowed_mentions).toEqual({ parse: [] });
    expect(toPagerDuty.links).toEqual([{ href: link, text: "Open in Watchpost" }]);
  }
});

test("names a public URL that is not valid, and sends messages with no link", async ({ onTestFinished }) => {
  const worker = await startTestWorker({ settings: { WATCHPOST_PUBLIC_URL: "watchpost.example.com" } });
  const cluster = await addCluster(worker);
  onTestFinished(() => cluster.close().finally(worker.close));
  const hook = await cluster.webhook(slack);
  await hook.post("/test");
  expect(await texts(hook, 1)).toEqual([`Test message from Watchpost for ${cluster.name}`]);
  await eventually(() => expect(worker.logs.join()).toContain("WATCHPOST_PUBLIC_URL must be a full URL"));
});
