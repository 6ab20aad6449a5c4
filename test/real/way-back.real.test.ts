import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, it } from "vitest";
import { parseAllDocuments } from "yaml";
import { commandFor } from "../cli/run.ts";
import { eventually, item, now } from "../support/handles.ts";
import { type Cluster, describeReal, startCluster } from "../support/real-cluster.ts";
import { startTestWorker, type TestWorker, temporaryFolder } from "../support/worker.ts";
import { widgetsOf } from "./widgets.ts";

const POD = { containers: [{ name: "app", image: "app:1", envFrom: [{ secretRef: { name: "db" } }] }] };
const template = (app: string, spec = {}) => ({ metadata: { labels: { app } }, spec: { ...POD, ...spec } });
const workload = (app: string) => ({ selector: { matchLabels: { app } }, template: template(app) });
const CLAIM = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } };
const JOB = { template: template("job", { restartPolicy: "Never" }) };
const RBAC = "rbac.authorization.k8s.io";

/** What someone would write for a namespace, as `[apiVersion, kind, name, content]`. */
const SHOP = [
  [
    "v1",
    "ConfigMap",
    "config",
    {
      data: {
        on: "yes",
        octal: "010",
        "0X1F": "0o14",
        odd: "0_x1",
        blank: " \n",
        indented: " a\nb",
        text: "a\n  b\n",
        bell: "\u0007",
      },
    },
  ],
  ["v1", "Secret", "db", { stringData: { password: "hunter2hunter2" } }],
  ["v1", "ServiceAccount", "api", { automountServiceAccountToken: false }],
  [`${RBAC}/v1`, "Role", "read", { rules: [{ apiGroups: [""], resources: ["pods"], verbs: ["get"] }] }],
  [
    `${RBAC}/v1`,
    "RoleBinding",
    "read",
    { roleRef: { apiGroup: RBAC, kind: "Role", name: "read" }, subjects: [{ kind: "ServiceAccount", name: "api" }] },
  ],
  ["v1", "Service", "api", { spec: { type: "NodePort", selector: { app: "api" }, ports: [{ port: 80 }] } }],
  ["v1", "Service", "db", { spec: { clusterIP: "None", selector: { app: "db" } } }],
  ["v1", "Service", "outside", { spec: { ports: [{ port: 5432 }] } }],
  ["v1", "Endpoints", "outside", { subsets: [{ addresses: [{ ip: "192.0.2.1" }], ports: [{ port: 5432 }] }] }],
  ["v1", "PersistentVolumeClaim", "data", { spec: CLAIM }],
  ["v1", "LimitRange", "limits", { spec: { limits: [{ type: "Container", default: { cpu: "100m" } }] } }],
  ["v1", "Pod", "debug", { spec: POD }],
  ["apps/v1", "Deployment", "api", { spec: { replicas: 2, ...workload("api") } }],
  [
    "apps/v1",
    "StatefulSet",
    "db",
    {
      spec: { serviceName: "db", ...workload("db"), volumeClaimTemplates: [{ metadata: { name: "d" }, spec: CLAIM }] },
    },
  ],
  ["apps/v1", "DaemonSet", "logs", { spec: workload("logs") }],
  ["batch/v1", "Job", "migrate", { spec: JOB }],
  ["batch/v1", "CronJob", "report", { spec: { schedule: "0 0 29 2 *", jobTemplate: { spec: JOB } } }],
  [
    "autoscaling/v2",
    "HorizontalPodAutoscaler",
    "api",
    { spec: { maxReplicas: 4, scaleTargetRef: { apiVersion: "apps/v1", kind: "Deployment", name: "api" } } },
  ],
  ["policy/v1", "PodDisruptionBudget", "api", { spec: { minAvailable: 1, selector: { matchLabels: { app: "api" } } } }],
  ["networking.k8s.io/v1", "NetworkPolicy", "closed", { spec: { podSelector: {} } }],
  [
    "networking.k8s.io/v1",
    "Ingress",
    "api",
    { spec: { defaultBackend: { service: { name: "api", port: { number: 80 } } } } },
  ],
  ["example.com/v1", "Widget", "w", { spec: { size: 3 } }],
  ["v1", "ResourceQuota", "quota", { spec: { hard: { pods: "50", services: "9", configmaps: "9" } } }],
] as const;

describeReal("the way back, under real controllers", () => {
  let [cluster, worker, folder]: [Cluster, TestWorker, string] = [];
  let files = 0;
  const watchpost = (...args: string[]) => commandFor(worker)(args);
  const prod = () => item(worker, "/v1/clusters/prod");
  const kubectlWith = (verb: string, text: string) => {
    const file = join(folder, `${++files}.yaml`);
    writeFileSync(file, text);
    return cluster.kubectl(verb, "-f", file);
  };
  const listOf = (namespace: string, objects: readonly (readonly [string, string, string, object])[]) =>
    JSON.stringify({
      apiVersion: "v1",
      kind: "List",
      items: objects.map(([apiVersion, kind, name, rest]) => ({
        apiVersion,
        kind,
        metadata: { name, namespace },
        ...rest,
      })),
    });
  const read = async (...args: string[]) => JSON.parse(await cluster.kubectl("get", ...args, "-o", "json"));
  const recorded = (resource: string, namespace: string, name: string, has: object) =>
    eventually(async () =>
      expect(await prod().get(`/watches/${resource}/objects/${namespace}/${name}`)).toMatchObject(has),
    );
  const documentsIn = (yaml: string) =>
    parseAllDocuments(yaml, { version: "1.1" }).flatMap((each) => each.toJS() ?? []);

  beforeAll(async () => {
    [cluster, worker, folder] = await Promise.all([
      startCluster({ controllers: true }),
      startTestWorker(),
      temporaryFolder(),
    ]);
    await widgetsOf(cluster, "example.com").install();
    await prod().put({ server: cluster.server, token: cluster.adminToken });
    const all = item(worker, "/v1/clusters/prod/watches/all");
    await all.put({ resource: "*" });
    await all.reaches({ phase: "live", synced: true });
  });
  afterAll(() => Promise.all([cluster?.close(), worker?.close()]));

  it.concurrent("brings back a deleted namespace with twenty kinds, and names what it cannot", async () => {
    await cluster.kubectl("create", "namespace", "shop");
    await cluster.kubectl("label", "namespace", "shop", "team=a");
    await kubectlWith("create", listOf("shop", SHOP));
    const written = SHOP.filter(([, kind]) => kind !== "Secret").map(([, kind, name]) => `${kind}/${name}`);
    /** Each object without what differs in a new one. */
    const state = async () =>
      (await read("-n", "shop", ...written)).items.map(({ metadata, status: _, ...content }) => ({
        name: metadata.name,
        content: JSON.stringify(content).replace(
          /"clusterIPs?":\[?"[\d.]+"\]?|"nodePort":\d+|kube-api-access-\w+|[\da-f-]{36}/g,
          "",
        ),
      }));
    await recorded("pods", "shop", "db-0", {});
    await recorded("resourcequotas", "shop", "quota", { status: { hard: { pods: "50" } } });
    const before = await state();
    await cluster.kubectl("delete", "namespace", "shop");

    const { code, stdout, stderr } = await watchpost("manifests", "-n", "shop", "--before-deletion");
    expect(code, stderr).toBe(0);
    const names = documentsIn(stdout).map(({ kind, metadata }) => `${kind}/${metadata.name}`);
    expect(names.toSorted()).toEqual([...written, "Namespace/shop", "PersistentVolumeClaim/d-db-0"].sort());
    expect(stdout).not.toMatch(
      /uid|resourceVersion|ownerReferences|finalizers|nodePort|clusterIP: 10|kube-api-access|^status/m,
    );
    expect(stderr).toMatch(/not recorded, so not brought back: Secret shop\/db\./);
    expect(stderr).toMatch(/Service shop\/api: .* node ports\. They were \d+/);
    expect(stderr).toContain("does not record secrets");

    await kubectlWith("apply", stdout);
    expect(await state()).toEqual(before);
    expect((await read("namespace", "shop")).metadata.labels.team).toBe("a");
    await eventually(async () => {
      const pods = (await read("pods", "-n", "shop")).items.map(({ metadata }) => metadata.name.split("-")[0]);
      expect(pods.sort()).toEqual(["api", "api", "db", "debug", "migrate"]);
    });
    // Now that all of it is live, the same manifests change nothing.
    const again = await watchpost("manifests", "-n", "shop");
    await kubectlWith("apply", again.stdout);
    expect(await state()).toEqual(before);
  });

  it.concurrent.for(["apply", "create"])(
    "rolls back an object from kubectl %s, with what was added to it",
    async (verb) => {
      const namespace = `rollback-${verb}`;
      const inIt = (...args: string[]) => cluster.kubectl("-n", namespace, ...args);
      await cluster.kubectl("create", "namespace", namespace);
      const chosen = SHOP.filter(([, kind]) => ["ConfigMap", "Deployment", "Widget"].includes(kind));
      await kubectlWith(verb, listOf(namespace, chosen));
      await recorded("widgets", namespace, "w", {});
      await recorded("deployments", namespace, "api", { status: { replicas: 2 } });
      const state = async () =>
        (await read("-n", namespace, "cm/config", "deploy/api", "widget/w")).items.map(({ spec, data, metadata }) => ({
          spec,
          data,
          labels: metadata.labels,
        }));
      const [before, moment] = [await state(), await now()];
      await inIt("patch", "cm", "config", "-p", '{"data": {"on": "no", "added": "1"}}');
      await inIt("patch", "widget", "w", "--type=merge", "-p", '{"spec": {"size": 4, "colour": "red"}}');
      await inIt("set", "env", "deploy/api", "BROKEN=1");
      await inIt("set", "image", "deploy/api", "app=app:2");
      await inIt("label", "deploy/api", "edited=yes");
      await recorded("deployments", namespace, "api", { metadata: { labels: { edited: "yes" } } });

      const diff = await watchpost("diff", "-n", namespace, "--from", moment);
      expect(diff.stdout.split("\n")).toEqual([
        `ConfigMap ${namespace}/config  updated`,
        "    data.added: (none) → 1",
        "    data.on: yes → no",
        `Deployment ${namespace}/api  updated`,
        "    spec.template.spec.containers[app].image: app:1 → app:2",
        "    spec.template.spec.containers[app].env[BROKEN].name: (none) → BROKEN",
        "    spec.template.spec.containers[app].env[BROKEN].value: (none) → 1",
        "    metadata.labels.edited: (none) → yes",
        `Widget ${namespace}/w  updated`,
        "    spec.colour: (none) → red",
        "    spec.size: 3 → 4",
        "",
      ]);
      await kubectlWith("apply", (await watchpost("manifests", "-n", namespace, "--at", moment)).stdout);
      expect(await state()).toEqual(before);
      await eventually(async () =>
        expect((await prod().get(`/diff?namespace=${namespace}&from=${moment}`)).items).toEqual([]),
      );
    },
  );

  it.concurrent("leaves the replicas of a live workload to its autoscaler", async () => {
    await cluster.kubectl("create", "namespace", "scaled");
    const autoscaler = SHOP.find(([, kind]) => kind === "HorizontalPodAutoscaler");
    const own = listOf("scaled", [["apps/v1", "Deployment", "api", { spec: workload("api") }], autoscaler]);
    await kubectlWith("apply", own);
    await recorded("hpa", "scaled", "api", {});
    await recorded("deployments", "scaled", "api", {});
    const moment = await now();
    await cluster.kubectl("-n", "scaled", "scale", "deploy/api", "--replicas=3");
    await recorded("deployments", "scaled", "api", { spec: { replicas: 3 } });
    await kubectlWith("apply", (await watchpost("manifests", "deploy", "scaled/api", "--at", moment)).stdout);
    await kubectlWith("apply", own);
    expect((await read("-n", "scaled", "deploy/api")).spec.replicas).toBe(3);
  });

  it.concurrent("undoes a deletion with the command that why prints", async () => {
    await cluster.kubectl("create", "namespace", "undo");
    const mounting = {
      spec: { containers: [{ ...POD.containers[0], envFrom: [{ configMapRef: { name: "config" } }] }] },
    };
    await kubectlWith("create", listOf("undo", [SHOP[0], ["v1", "Pod", "app", mounting]]));
    await recorded("pods", "undo", "app", {});
    await cluster.kubectl("-n", "undo", "delete", "cm", "config");
    const [, command] = await eventually(async () => {
      const { stdout } = await watchpost("why", "pods", "undo/app");
      return (
        /To undo it: watchpost (manifests configmaps undo\/config --at \d+) \| kubectl apply -f -/.exec(stdout) ??
        expect.fail(stdout)
      );
    });
    const { stdout } = await watchpost(...command.split(" "));
    expect((await watchpost("manifests", "cm", "undo/config", "--before-deletion")).stdout).toBe(stdout);
    await kubectlWith("apply", stdout);
    expect((await read("-n", "undo", "cm", "config")).data).toEqual(SHOP[0][3].data);
  });
});
