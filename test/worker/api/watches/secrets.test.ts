import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { expect } from "vitest";
import { eventually } from "../../../support/handles.ts";
import { secret } from "../../../support/objects.ts";
import { test } from "../../../support/scenario.ts";

/** As `kubectl apply` leaves it. */
function applied(name, password) {
  const data = { password: btoa(password), user: btoa("same") };
  const annotations = { "kubectl.kubernetes.io/last-applied-configuration": JSON.stringify({ data }) };
  return secret(name, { metadata: { annotations }, data });
}

async function storedText({ dataDir }) {
  const entries = await readdir(join(dataDir, "state"), { recursive: true, withFileTypes: true });
  const files = entries.filter((entry) => entry.isFile()).map((entry) => join(entry.parentPath, entry.name));
  return (await Promise.all(files.map((file) => readFile(file, "latin1").catch(() => "")))).join();
}

const everythingRead = async (cluster, watch, hook) =>
  JSON.stringify([await watch.objects(), await cluster.events("include=oldObject,patch"), hook.receiver.events]);

test.for([false, true])(
  "keeps a Secret's value from every file, query, event and patch (metadataOnly: %s)",
  async (metadataOnly, { worker, cluster, k8s }) => {
    k8s.create(applied("login", "listed-password"));
    const watch = await cluster.watch({ resource: "secrets", metadataOnly });
    const hook = await cluster.webhook({ include: ["oldObject", "patch"] });
    k8s.update(applied("login", "watched-password"));
    k8s.delete(secret("login"));

    const [{ data }] = await hook.receives("updated login", "deleted login");
    if (!metadataOnly) {
      expect(data.object.data.password).not.toBe(data.oldObject.data.password);
      expect(data.object.data.user).toBe(data.oldObject.data.user);
    }
    const all = (await everythingRead(cluster, watch, hook)) + (await storedText(worker));
    expect(all.includes(data.object.metadata.uid)).toBe(true);
    expect(["listed-password", "watched-password"].filter((value) => all.includes(btoa(value)))).toEqual([]);
  },
);

test("turning redaction on scrubs the cache, history and waiting events", async ({ cluster, k8s }) => {
  const watch = await cluster.watch({ resource: "secrets", redactSecrets: false });
  const hook = await cluster.webhook({ paused: true, include: ["oldObject", "patch"] });
  k8s.create(applied("login", "first"));
  expect((await watch.caches(k8s.update(applied("login", "second")))).data.password).toBe(btoa("second"));

  await watch.patch({ redactSecrets: true });
  await hook.patch({ paused: false });

  await hook.receives("added login", "updated login");
  expect(await everythingRead(cluster, watch, hook)).not.toMatch(new RegExp(`${btoa("first")}|${btoa("second")}`));
  await watch.reaches({ phase: "live" });
  k8s.create(secret("later"));
  await cluster.records("added login", "updated login", "added later");
});

test("turning redaction off brings the values back with no event", async ({ cluster, k8s }) => {
  k8s.create(applied("login", "plain"));
  const watch = await cluster.watch({ resource: "secrets" });
  await watch.patch({ redactSecrets: false });
  await eventually(async () => expect((await watch.objects()).items[0].data.password).toBe(btoa("plain")));
  k8s.create(secret("later"));
  await cluster.records("added later");
});

test("scrubs at once while the cluster is down", async ({ cluster, k8s }) => {
  const watch = await cluster.watch({ resource: "secrets", redactSecrets: false });
  await watch.caches(k8s.create(applied("login", "exposed")));
  k8s.down();
  await watch.patch({ redactSecrets: true });
  expect(JSON.stringify([await watch.objects(), await cluster.events()])).not.toContain(btoa("exposed"));
});
