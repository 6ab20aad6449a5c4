import { readdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { expect, it, onTestFinished } from "vitest";
import { describeReal } from "../support/real-cluster.ts";
import { spawnServe, temporaryFolder } from "../support/worker.ts";
import { configMapsIn, setStage, useClusterAndWorker } from "./stage.ts";
import { widgetsOf } from "./widgets.ts";

describeReal("watching a real cluster with a read-only token", () => {
  const shared = useClusterAndWorker();

  it("sends an object's addition, update and deletion, and nothing for what was there", async () => {
    const maps = await configMapsIn(shared.cluster, "life");
    await maps.create("before");
    const stage = await setStage(shared, "life");
    const receiver = await stage.webhook({ include: ["oldObject", "patch"] });
    await stage.watch({ resource: "cm" });

    const { metadata } = await maps.create("a", { data: { size: "1" } });
    await maps.patch("a", { data: { size: "2" } });
    await maps.delete("a");

    await expect.poll(receiver.summary).toEqual(["added life/a", "updated life/a", "deleted life/a"]);
    const object = { apiVersion: "v1", kind: "ConfigMap", metadata: { uid: metadata.uid } };
    expect(receiver.events.map(({ data }) => data)).toMatchObject([
      { cause: "watch", object: { ...object, data: { size: "1" } } },
      { cause: "watch", object: { ...object, data: { size: "2" } }, oldObject: { data: { size: "1" } } },
      { cause: "watch", object, gone: true },
    ]);
    expect(receiver.events[1].data.patch).toContainEqual({ op: "replace", path: "/data/size", value: "2" });
    expect(receiver.events[0].data.object.metadata).not.toHaveProperty("managedFields");
    expect(await stage.cached()).toContain("before");
  });

  it("sends nothing to a server whose certificate it cannot verify", async () => {
    const worker = await spawnServe({ env: { NODE_EXTRA_CA_CERTS: undefined } });
    onTestFinished(worker.close);
    const stage = await setStage({ ...shared, worker }, "untrusted");
    await stage.write("PUT", "/watches/main", { resource: "configmaps" });

    await expect.poll(stage.status).toMatchObject({ phase: "retrying", synced: false });
    expect((await stage.status()).lastError.message).toMatch(/certificate/);
    expect(await shared.cluster.auditLog({ user: "system:serviceaccount:default:untrusted" })).toEqual([]);
  });

  it("follows a CRD that is missing, installed, deleted and installed again", async () => {
    const widgets = widgetsOf(shared.cluster, "coming.example.com");
    const stage = await setStage(shared, "crd");
    const receiver = await stage.webhook();
    await stage.write("PUT", "/watches/main", { resource: widgets.resource });
    await expect.poll(stage.status).toMatchObject({ phase: "retrying", lastError: { reason: "ResourceNotFound" } });
    expect((await stage.read("/watches/main/objects")).status).toBe(503);

    await widgets.install();
    await stage.untilLive();
    await widgets.create("first");
    await widgets.uninstall();
    await expect.poll(stage.status).toMatchObject({ phase: "retrying", objects: 0 });
    await widgets.install();
    await widgets.create("second");

    await expect
      .poll(() => receiver.summary().toSorted())
      .toEqual(["added default/first", "added default/second", "deleted default/first"]);
    await stage.untilLive();
    expect(await stage.cached()).toEqual(["second"]);
  });

  it("keeps every digit of a 64-bit integer", async () => {
    const widgets = widgetsOf(shared.cluster, "digits.example.com");
    await widgets.install();
    await widgets.create("big");
    await widgets.patch("big", '{"spec":{"listed":9007199254740993}}');
    const stage = await setStage(shared, "digits");
    await stage.watch({ resource: widgets.resource });
    const receiver = await stage.webhook({ include: ["patch"] });
    await widgets.patch("big", '{"spec":{"watched":-9223372036854775807}}');

    await expect.poll(receiver.summary).toEqual(["updated default/big"]);
    const paths = [
      "/watches/main/objects?fieldSelector=spec.listed=9007199254740993",
      "/watches/main/objects/default/big",
    ];
    const answers = await Promise.all([...paths, "/events"].map(stage.read));
    for (const text of [receiver.requests[0].body, ...answers.map((answer) => answer.text)]) {
      expect(text).toContain('{"listed":9007199254740993,"watched":-9223372036854775807}');
    }
    expect(receiver.requests[0].body).toContain('"value":-9223372036854775807');
  });

  it("needs only a Role in each of two namespaces", async () => {
    const [east, west, other] = await Promise.all(
      ["east", "west", "other"].map((n) => configMapsIn(shared.cluster, n)),
    );
    await east.create("old");
    const stage = await setStage(shared, "roles", ["east", "west"]);
    await stage.watch({ resource: "configmaps", namespaces: ["east", "west"] });
    const receiver = await stage.webhook();
    for (const maps of [other, east, west]) await maps.create("new");

    await expect.poll(() => receiver.summary().toSorted()).toEqual(["added east/new", "added west/new"]);
    expect(await stage.cached()).toEqual(["new", "old", "new"]);
    expect((await stage.requests()).filter(({ code }) => code === 403)).toEqual([]);

    await stage.write("PUT", "/watches/all", { resource: "configmaps" });
    await expect.poll(() => stage.statusOf("/watches/all")).toMatchObject({ lastError: { reason: "Forbidden" } });
  });

  it("keeps metadata alone with metadataOnly, from a list and from the stream", async () => {
    const maps = await configMapsIn(shared.cluster, "light");
    await maps.create("listed", { data: { heavy: "content" } });
    const stage = await setStage(shared, "light");
    await stage.watch({ resource: "configmaps", namespaces: ["light"], metadataOnly: true });
    const receiver = await stage.webhook();
    await maps.create("watched", { data: { heavy: "content" } });

    await expect.poll(receiver.summary).toEqual(["added light/watched"]);
    const light = (name) => ({ apiVersion: "v1", kind: "ConfigMap", metadata: expect.objectContaining({ name }) });
    expect(receiver.events[0].data.object).toEqual(light("watched"));
    expect((await stage.read("/watches/main/objects")).body.items).toEqual([light("listed"), light("watched")]);

    await stage.write("PATCH", "/watches/main", { metadataOnly: false });
    await expect
      .poll(async () => (await stage.read("/watches/main/objects")).body.items)
      .toMatchObject([{ data: { heavy: "content" } }, { data: { heavy: "content" } }]);
    expect((await stage.read("/events")).body.items).toHaveLength(1);
  });

  it("reports what a narrower watch loses as out of scope, and what a wider one gains as existing", async () => {
    const [near, far] = await Promise.all(["near", "far"].map((name) => configMapsIn(shared.cluster, name)));
    await near.create("web", {}, { labels: { app: "web" } });
    await near.create("db", {}, { labels: { app: "db" } });
    await far.create("web", {}, { labels: { app: "web" } });
    const stage = await setStage(shared, "scope");
    const wide = { resource: "configmaps", namespaces: ["near", "far"] };
    await stage.watch(wide);
    const receiver = await stage.webhook();

    await stage.watch({ ...wide, namespaces: ["near"], labelSelector: "app=web" });
    await expect.poll(() => receiver.summary().toSorted()).toEqual(["deleted far/web", "deleted near/db"]);
    for (const { data } of receiver.events) expect([data.cause, data.gone]).toEqual(["scope", undefined]);
    expect(await stage.cached()).toEqual(["web"]);

    await stage.watch(wide);
    await expect.poll(stage.cached).toEqual(["web", "db", "web"]);
    await far.patch("web", { data: { back: "yes" } });
    await expect.poll(() => receiver.summary().slice(2)).toEqual(["updated far/web"]);
  });

  async function applySecret(namespace, password) {
    const file = join(await temporaryFolder(), "secret.json");
    const secret = { apiVersion: "v1", kind: "Secret", metadata: { name: "login" }, stringData: { password } };
    await writeFile(file, JSON.stringify(secret));
    await shared.cluster.kubectl("apply", "--validate=false", "-n", namespace, "-f", file);
  }

  /** Every row of every database in the data folder, and with `raw` every byte of it. */
  async function stored({ raw = false } = {}) {
    const entries = await readdir(join(shared.worker.dataDir, "state"), { recursive: true, withFileTypes: true });
    const files = entries.filter((entry) => entry.isFile()).map((entry) => join(entry.parentPath, entry.name));
    if (raw) return (await Promise.all(files.map((file) => readFile(file, "latin1")))).join();
    await shared.worker.stop();
    const values = files
      .filter((file) => file.endsWith(".sqlite"))
      .flatMap((file) => {
        const db = new DatabaseSync(file, { readBigInts: true });
        const tables = db.prepare("SELECT name FROM sqlite_schema WHERE type = 'table'").all();
        const rows = tables.flatMap(({ name }) => db.prepare(`SELECT * FROM "${name}"`).all());
        db.close();
        return rows.flatMap(Object.values);
      });
    await shared.worker.restart();
    return values.map((value) => (value instanceof Uint8Array ? Buffer.from(value).toString() : value)).join();
  }

  async function expectHidden(passwords, stage, receiver, storage) {
    const answers = await Promise.all(["/watches/main/objects", "/events?include=oldObject,patch"].map(stage.read));
    const places = [storage, receiver.requests.at(-1).body, ...answers.map(({ text }) => text)];
    // Each place does hold the Secret, so it is its value that is missing.
    expect(places.map((text) => text.includes('"password":"redacted:'))).toEqual([true, true, true, true]);
    for (const value of passwords.flatMap((password) => [password, btoa(password)])) {
      expect(places.map((text) => text.includes(value))).toEqual([false, false, false, false]);
    }
  }

  it("keeps the value of an applied Secret out of every file, query, event and patch", async () => {
    await configMapsIn(shared.cluster, "vault");
    await applySecret("vault", "the-listed-password");
    const stage = await setStage(shared, "vault");
    await stage.watch({ resource: "secrets", namespaces: ["vault"] });
    const receiver = await stage.webhook({ include: ["oldObject", "patch"] });
    await applySecret("vault", "the-watched-password");

    await expect.poll(receiver.summary).toEqual(["updated vault/login"]);
    expect(receiver.events[0].data.patch).toContainEqual(expect.objectContaining({ path: "/data/password" }));
    await expectHidden(["the-listed-password", "the-watched-password"], stage, receiver, await stored({ raw: true }));
  });

  it("scrubs rows, history and waiting events when redaction is turned on later", async () => {
    await configMapsIn(shared.cluster, "late");
    await applySecret("late", "an-early-password");
    const stage = await setStage(shared, "late");
    await stage.watch({ resource: "secrets", namespaces: ["late"], redactSecrets: false });
    const receiver = await stage.webhook({ include: ["oldObject", "patch"], paused: true });
    await applySecret("late", "a-later-password");
    await expect.poll(async () => (await stage.read("/events")).text).toContain(btoa("a-later-password"));
    expect((await stored()).includes("an-early-password")).toBe(true);

    await stage.write("PATCH", "/watches/main", { redactSecrets: true });
    await stage.write("PATCH", "/webhooks/main", { paused: false });
    await stage.untilLive();
    await stage.untilDelivered();

    expect(receiver.summary()).toEqual(["updated late/login"]);
    await expectHidden(["an-early-password", "a-later-password"], stage, receiver, await stored());
  });
});
