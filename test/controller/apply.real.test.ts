import { describe, expect, it, onTestFinished } from "vitest";
import { createController } from "../../src/index.ts";
import { collection } from "../real/stage.ts";
import { useWidgets } from "../real/widgets.ts";
import { describeReal } from "../support/real-cluster.ts";

const MAPS = "/api/v1/namespaces/default/configmaps";
const map = (name, data = {}) => ({ apiVersion: "v1", kind: "ConfigMap", metadata: { name }, data });
const WRITES = [
  ["apply", (context, name) => context.apply(map(name, { a: "1" }))],
  ["owned().apply", (context, name) => context.owned("cm").apply(name, (map) => (map.data = { a: "1" }))],
];

describeReal("context.apply", () => {
  const shared = useWidgets();

  /** A controller of one new widget. `inside` runs a function as its next reconcile. */
  async function control(options = {}) {
    const name = crypto.randomUUID();
    const patches = [];
    const fetch = (url, init) => {
      if (init.method === "PATCH") patches.push(url);
      return shared.cluster.connection.fetch(url, init);
    };
    const jobs = [];
    const controller = createController({
      connection: { ...shared.cluster.connection, fetch },
      resource: "widgets",
      fieldSelector: `metadata.name=${name}`,
      reconcile: (_, context) => jobs.shift()?.(context),
      ...options,
    });
    onTestFinished(controller.stop);
    await shared.widgets.create(name);
    await controller.start();
    const inside = (work) =>
      new Promise((resolve, reject) => {
        jobs.push((context) => work(context).then(resolve, reject));
        controller.enqueue(name, "default");
      });
    return { name, patches, inside, apply: (object) => inside((context) => context.apply(object)) };
  }

  it.each([[["jobs"]], [[]]])("applies a Job once, though the server rewrites it (owns %j)", async (owns) => {
    const { name, apply, patches } = await control({ owns });
    const containers = [{ name: "a", image: "a", env: [], resources: { limits: { cpu: 0.5 } } }];
    const job = {
      apiVersion: "batch/v1",
      kind: "Job",
      metadata: { name },
      spec: { template: { spec: { restartPolicy: "Never", containers } } },
    };
    await apply(job);
    await shared.cluster.kubectl("label", "job", name, "team=shop");
    expect((await apply(job)).spec.template.spec.containers[0].resources.limits.cpu).toBe("500m");
    expect(patches).toEqual([expect.stringContaining("fieldManager=watchpost")]);
  });

  it("removes what it stops giving, undoes changes to the rest, and keeps the fields of others", async () => {
    const { apply } = await control();
    await apply(map("drift", { a: "1", b: "1" }));
    await collection(shared.cluster, MAPS).patch("drift", { data: { theirs: "1" } });
    expect((await apply(map("drift", { a: "1" }))).data).toEqual({ a: "1", theirs: "1" });
    for (const a of ["2", null]) {
      await collection(shared.cluster, MAPS).patch("drift", { data: { a } });
      expect((await apply(map("drift", { a: "1" }))).data).toEqual({ a: "1", theirs: "1" });
    }
    await collection(shared.cluster, MAPS).delete("drift");
    expect((await apply(map("drift", { a: "1" }))).data).toEqual({ a: "1" });
  });

  it("undoes a change to a Secret that was given as stringData, and an addition to a selector", async () => {
    const { inside } = await control();
    const secret = { apiVersion: "v1", kind: "Secret", metadata: { name: "s" }, stringData: { a: "right" } };
    const service = {
      apiVersion: "v1",
      kind: "Service",
      metadata: { name: "s" },
      spec: { selector: { a: "b" }, ports: [{ port: 80 }] },
    };
    const both = () => inside((context) => Promise.all([context.apply(secret), context.apply(service)]));
    await both();
    await shared.cluster.kubectl("patch", "secret", "s", "-p", '{"stringData":{"a":"wrong"}}');
    await shared.cluster.kubectl("patch", "service", "s", "-p", '{"spec":{"selector":{"c":"d"}}}');
    const [{ data }, { spec }] = await both();
    expect([atob(data.a), spec.selector]).toEqual(["right", { a: "b" }]);
  });

  it("removes a key of stringData that is no longer given", async () => {
    const { apply } = await control();
    const secret = (stringData) => ({ apiVersion: "v1", kind: "Secret", metadata: { name: "keys" }, stringData });
    await apply(secret({ a: "é", b: "1" }));
    expect((await apply(secret({ a: "é" }))).data).toEqual({ a: Buffer.from("é").toString("base64") });
  });

  it("shows what it applied to each stream that selects it, and to no other", async () => {
    const owns = [
      { resource: "cm", labelSelector: "app=a" },
      { resource: "configmaps", labelSelector: "app=b" },
    ];
    const { inside } = await control({ owns });
    const seen = await inside(async (context) => {
      const seen = new Set();
      for (let n = 0; n < 20; n++) {
        const name = `selected-${n}`;
        await context.apply({ ...map(name), metadata: { name, labels: { app: "a" } } });
        seen.add(owns.map(({ resource }) => !!context.owned(resource).get(name)).join());
      }
      return [...seen];
    });
    expect(seen).toEqual(["true,false"]);
  });

  it.each(WRITES)(
    "%s leaves an orphan alone, though the reconcile began before its owner's deletion",
    async (_, write) => {
      const { name, inside } = await control({ owns: ["cm"] });
      const { metadata } = await inside(async (context) => {
        await write(context, name);
        await shared.cluster.request("DELETE", `${shared.widgets.path}/${name}`, { propagationPolicy: "Orphan" });
        // As the garbage collector does.
        await collection(shared.cluster, MAPS).patch(name, { metadata: { ownerReferences: null } });
        await expect.poll(() => context.owned("cm").list()).toEqual([]);
        return write(context, name);
      });
      expect(metadata.ownerReferences).toBeUndefined();
    },
  );

  describe.each(WRITES)("%s", (_, write) => {
    const maps = () => collection(shared.cluster, MAPS);
    const namesake = (name) => ({ apiVersion: "other.org/v1", kind: "Widget", name, uid: "other" });

    it("refuses a child of an owner with the same kind and name in another group", async () => {
      const { name, inside } = await control({ owns: ["cm"] });
      await maps().create(name, {}, { ownerReferences: [{ ...namesake(name), controller: true }] });
      const refusal = inside(async (context) => {
        await expect.poll(() => context.objects("cm").get(name)).toBeDefined();
        return write(context, name);
      });
      await expect(refusal).rejects.toThrow(`is controlled by Widget ${name} of other.org/v1`);
    });

    it("makes a child that was there hold up its owner's foreground deletion", async () => {
      const { name, inside } = await control({ owns: ["cm"] });
      const { metadata } = await inside(async (context) => {
        const own = { apiVersion: "example.com/v1", kind: "Widget", name, uid: context.get().metadata.uid };
        await maps().create(name, {}, { ownerReferences: [namesake(name), { ...own, controller: true }] });
        return write(context, name);
      });
      expect(metadata.ownerReferences).toMatchObject([namesake(name), { controller: true, blockOwnerDeletion: true }]);
    });

    it("does not hold up a foreground deletion with a child that it makes during it", async () => {
      const { name, inside } = await control({ owns: ["cm"] });
      const blocks = (child) =>
        inside(async (context) => (await write(context, child)).metadata.ownerReferences[0].blockOwnerDeletion);
      await blocks(name);
      await inside(async (context) => {
        await shared.cluster.request("DELETE", `${shared.widgets.path}/${name}`, { propagationPolicy: "Foreground" });
        await expect.poll(() => context.get().metadata.deletionTimestamp).toBeDefined();
      });
      expect([await blocks(name), await blocks(`${name}-late`), await blocks(`${name}-late`)]).toEqual([
        true,
        false,
        false,
      ]);
    });
  });

  it("refuses an object of another kind or version than its resource", async () => {
    const { inside } = await control();
    const older = { apiVersion: "autoscaling/v1", kind: "HorizontalPodAutoscaler", metadata: { name: "a" } };
    await expect(inside((context) => context.objects("hpa").create(older))).rejects.toThrow("is autoscaling/v2");
    await expect(inside((context) => context.objects("secrets").apply(map("a")))).rejects.toThrow("is v1 Secret");
  });

  it("refuses another owner's object, and one that it could not own", async () => {
    const [first, second] = [await control(), await control()];
    await first.apply(map("taken"));
    await expect(second.apply(map("taken"))).rejects.toThrow(`default/taken is controlled by Widget ${first.name}`);
    const namespace = { apiVersion: "v1", kind: "Namespace", metadata: { name: "n" } };
    for (const object of [namespace, { ...map("a"), metadata: { name: "a", namespace: "kube-system" } }]) {
      await expect(second.apply(object)).rejects.toThrow("can own objects only in its namespace");
    }
    await expect(second.apply({ metadata: { name: "a" } })).rejects.toThrow("needs apiVersion, kind and metadata.name");
  });

  it("takes over what owned().apply made", async () => {
    const { inside, apply, patches } = await control({ owns: ["cm"] });
    const made = await inside((context) => context.owned("cm").apply("older", (map) => (map.data = { a: "1" })));
    const { data, metadata } = await apply(map("older", { a: "2" }));
    expect([data, metadata.ownerReferences, patches.length]).toEqual([{ a: "2" }, made.metadata.ownerReferences, 1]);
    expect(made.metadata.managedFields[0].manager).toBe("watchpost");
  });

  it("applies and creates with no owner through objects(), under its field manager", async () => {
    const { inside } = await control({ fieldManager: "mine" });
    const written = await inside(async (context) => [
      await context.objects("ns").apply({ metadata: { name: "free", labels: { a: "b" } } }),
      await context.objects("cm").create({ metadata: { generateName: "free-" }, data: { a: "b" } }),
    ]);
    for (const { metadata } of written) {
      expect([metadata.ownerReferences, metadata.managedFields[0].manager]).toEqual([undefined, "mine"]);
    }
  });
});
