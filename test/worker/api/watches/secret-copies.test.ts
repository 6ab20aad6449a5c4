import { randomBytes } from "node:crypto";
import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { crc32, deflateRawSync, gzipSync } from "node:zlib";
import { expect } from "vitest";
import { stringify as toYaml } from "yaml";
import { eventually } from "../../../support/handles.ts";
import { configMap, secret } from "../../../support/objects.ts";
import { READ_TOKEN, test } from "../../../support/scenario.ts";
import { apiClient } from "../../../support/worker.ts";

/** Twelve characters, so that its base64 has no padding. Tests share their Worker's files, so each needs its own. */
const newPassword = () => `pw${randomBytes(5).toString("hex")}`;

const manifest = (password) => ({ apiVersion: "v1", ...secret("login", { data: { password: btoa(password) } }) });
const json = (password) => JSON.stringify(manifest(password));
const plainManifest = (password) => ({ apiVersion: "v1", ...secret("login", { stringData: { password } }) });

/** An archive of one file, as Go writes it: the sizes follow the content. */
function zip(text: string) {
  const u16 = (...values: number[]) => Buffer.from(Uint16Array.from(values).buffer);
  const u32 = (...values: number[]) => Buffer.from(Uint32Array.from(values).buffer);
  const [name, content] = [Buffer.from("original"), deflateRawSync(text)];
  const [method, sizes] = [u16(20, 8, 8, 0, 0), u32(crc32(text), content.length, text.length)];
  const header = [u32(0x04034b50), method, u32(0, 0, 0), u16(name.length, 0), name];
  const file = Buffer.concat([...header, content, u32(0x08074b50), sizes]);
  const entry = Buffer.concat([u32(0x02014b50), u16(20), method, sizes, u16(name.length, 0, 0, 0, 0), u32(0, 0), name]);
  return Buffer.concat([file, entry, u32(0x06054b50), u16(0, 0, 1, 1), u32(entry.length, file.length), u16(0)]);
}

type Copies = Record<string, (password: string) => string>;

/** These can be told with no look at the Secret's data, which may have changed since the copy was made. */
const MANIFESTS: Copies = {
  "metacontroller.k8s.io/last-applied-configuration": json,
  "example.com/last-applied": (password) => `password=${password}`,
  "kapp.k14s.io/original-diff": (password) => `- password: ${btoa(password)}`,
  "banzaicloud.com/last-applied": (password) => zip(json(password)).toString("base64"),
  "objectset.rio.cattle.io/applied": (password) => gzipSync(json(password)).toString("base64").replace(/=+$/, ""),
  "example.com/json": json,
  "example.com/indented-json": (password) => `\n${JSON.stringify(plainManifest(password), null, 2)}`,
  "example.com/yaml": (password) => toYaml(manifest(password)),
  "example.com/yaml-document": (password) => `---\n${toYaml(plainManifest(password))}`,
  "example.com/base64": (password) => btoa(json(password)),
  "example.com/base64-yaml": (password) => btoa(toYaml(manifest(password))),
  "example.com/gzip": (password) => gzipSync(json(password)).toString("base64"),
  "example.com/zip": (password) => zip(json(password)).toString("base64"),
};

const QUOTES: Copies = {
  "example.com/plain": (password) => password,
  "example.com/encoded": (password) => btoa(password),
  "example.com/url": (password) => `postgres://app:${password}@db.example/shop`,
  "example.com/settings": (password) => JSON.stringify({ database: { password } }),
};

async function storedText({ dataDir }) {
  const entries = await readdir(join(dataDir, "state"), { recursive: true, withFileTypes: true });
  const files = entries.filter((entry) => entry.isFile()).map((entry) => join(entry.parentPath, entry.name));
  return (await Promise.all(files.map((file) => readFile(file, "latin1").catch(() => "")))).join();
}

/** The routes that show a password to the read token. */
async function routesShowing(password, { worker, cluster }) {
  const read = apiClient(worker.url, READ_TOKEN);
  const ofCluster = [
    ...["", "/watches", "/watches/main/objects", "/events?include=oldObject,patch", "/kube/api/v1/secrets"],
    ...["/webhooks", "/webhooks/hook", "/webhooks/hook/dead-letters", "/webhooks/hook/explain?subject=default/login"],
  ];
  const showing = [];
  for (const path of [...ofCluster.map((tail) => cluster.path + tail), "/v1/objects?watch=main", "/metrics"]) {
    const { status, text } = await read("GET", path);
    expect([path, status]).toEqual([path, 200]);
    if (text.includes(password) || text.includes(btoa(password))) showing.push(path);
  }
  return showing;
}

test.for([
  ["a copy of its manifest", MANIFESTS, {}],
  ["a copy of an earlier manifest", MANIFESTS, { changed: true }],
  ["a copy of its manifest, with metadataOnly", MANIFESTS, { metadataOnly: true }],
  ["a value in other text", QUOTES, {}],
])(
  "keeps from every file, query and event a Secret's annotation that holds %s",
  async ([, copies, { changed = false, metadataOnly = false }], { worker, cluster, k8s }) => {
    const traces = [];
    const writeAll = () =>
      Object.entries(copies as Copies).map(([annotation, copy], index) => {
        const password = newPassword();
        const text = copy(password);
        traces.push({ annotation, forms: [password, btoa(password), text] });
        const data = { password: btoa(changed ? newPassword() : password) };
        return k8s.apply(secret(`s${index}`, { metadata: { annotations: { [annotation]: text } }, data }));
      });
    writeAll();
    const watch = await cluster.watch({ resource: "secrets", metadataOnly });
    const hook = await cluster.webhook({ include: ["oldObject", "patch"], batch: 50 });
    const listed = await watch.objects();
    const written = writeAll();
    for (const object of written) k8s.delete(object);
    const deletions = () => hook.receiver.summary().filter((summary) => summary.startsWith("deleted"));
    await eventually(() => expect(deletions()).toHaveLength(written.length));

    const read = JSON.stringify([listed, await cluster.events("include=oldObject,patch"), hook.receiver.events]);
    const all = read + (await storedText(worker));
    expect(read).toContain(written[0].metadata.uid);
    const leaked = traces.filter(({ forms }) => forms.some((form) => all.includes(form)));
    expect([...new Set(leaked.map(({ annotation }) => annotation))]).toEqual([]);
  },
);

test.for([false, true])(
  "keeps a Secret's harmless annotations (metadataOnly: %s)",
  async (metadataOnly, { cluster, k8s }) => {
    const annotations = {
      "cert-manager.io/alt-names": "shop.example,www.shop.example",
      "kubernetes.io/service-account.uid": "6f1c0b9e-3f0a-4c55-9d1e-0a8b7c6d5e4f",
      "kubernetes.io/description": "kind: the password of the shop's database, as data for the admin",
      "reloader.stakater.com/match": "true",
      "example.com/checksum": "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08",
      "example.com/owner": '{"team":"payments","pager":["a","b"]}',
      "example.com/note": btoa("nothing to hide in this one"),
      "example.com/empty": "",
    };
    const data = { password: btoa(newPassword()), user: btoa("admin"), enabled: btoa("true"), unset: "" };
    const watch = await cluster.watch({ resource: "secrets", metadataOnly });
    const cached = await watch.caches(k8s.create(secret("login", { metadata: { annotations }, data })));
    expect(cached.metadata.annotations).toEqual(annotations);
  },
);

test("keeps the copies in a ConfigMap, and in a Secret that is not redacted", async ({ cluster, k8s }) => {
  const password = newPassword();
  const annotations = Object.fromEntries(Object.entries(MANIFESTS).map(([name, copy]) => [name, copy(password)]));
  const content = { metadata: { annotations }, data: { password: btoa(password) } };
  const maps = await cluster.watch({ resource: "configmaps" }, "maps");
  const secrets = await cluster.watch({ resource: "secrets", redactSecrets: false });

  expect(await maps.caches(k8s.create(configMap("login", content)))).toMatchObject(content);
  expect(await secrets.caches(k8s.create(secret("login", content)))).toMatchObject(content);
});

const QUOTING_FAILURE = "object.data[object.data.password]";

test.for([
  ["filter", { filter: `${QUOTING_FAILURE} == ""` }],
  ["once key", { once: { seconds: 60, key: QUOTING_FAILURE } }],
  ["message", { format: "slack", message: QUOTING_FAILURE }],
])(
  "shows on no route the value that a %s failed on before redaction was turned on",
  async ([, settings], { worker, cluster, k8s }) => {
    const password = newPassword();
    const watch = await cluster.watch({ resource: "secrets", redactSecrets: false });
    const hook = await cluster.webhook(settings);
    k8s.create(manifest(password));
    await hook.reaches({ lastFilterError: expect.any(String), pending: 0 });

    await watch.patch({ redactSecrets: true });
    await watch.reaches({ phase: "live" });
    expect(await routesShowing(password, { worker, cluster })).toEqual([]);
  },
);

test("shows on no route a value from before the watch was made again with redaction", async ({
  worker,
  cluster,
  k8s,
}) => {
  const password = newPassword();
  const watch = await cluster.watch({ resource: "secrets", redactSecrets: false });
  const hook = await cluster.webhook({ filter: `${QUOTING_FAILURE} == ""` });
  // What it has yet to deliver keeps the deleted watch's history.
  await cluster.webhook({ paused: true }, "paused");
  k8s.create(manifest(password));
  await hook.reaches({ lastFilterError: expect.any(String), pending: 0 });

  await watch.delete();
  await cluster.watch({ resource: "secrets" });
  expect(await routesShowing(password, { worker, cluster })).toEqual([]);
});
