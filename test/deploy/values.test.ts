import { execFile } from "node:child_process";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { describe, expect, it } from "vitest";
import { parse, parseAllDocuments } from "yaml";
import { z } from "zod";
import { findChartProgram } from "../../scripts/tools.js";
import { parseConfig } from "../../src/cli/config/read.ts";
import { PRESETS, slackWebhook } from "../../src/preset/index.ts";
import { alertSettings } from "../../worker/settings/alert.ts";
import { clusterSettings } from "../../worker/settings/cluster.ts";
import { tokenSettings } from "../../worker/settings/token.ts";
import { watchSettings } from "../../worker/settings/watch.ts";
import { webhookSettings } from "../../worker/settings/webhook.ts";
import { temporaryFolder } from "../support/worker.ts";

const HELM = findChartProgram("helm");

/** The objects by kind, for values as someone typed them: for the chart itself, or in a parent chart's own file. */
async function render(typed: string, { inParent = false, args = [] } = {}) {
  const folder = await temporaryFolder();
  const values = join(folder, "values.yaml");
  writeFileSync(values, inParent ? `watchpost: { ${typed} }` : `{ ${typed} }`);
  if (inParent) {
    const dependencies = [{ name: "watchpost", version: "*" }];
    writeFileSync(
      join(folder, "Chart.yaml"),
      JSON.stringify({ apiVersion: "v2", name: "p", version: "1.0.0", dependencies }),
    );
    cpSync("deploy/chart", join(folder, "charts/watchpost"), { recursive: true });
  }
  const chart = inParent ? [folder] : ["deploy/chart", "-f", values];
  const { stdout } = await promisify(execFile)(HELM, ["template", "watchpost", ...chart, ...args]);
  const byKind = Object.fromEntries(parseAllDocuments(stdout).map((each) => [each.toJS().kind, each.toJS()]));
  const { metadata, spec: pod } = byKind.Deployment.spec.template;
  const config = parse(byKind.ConfigMap.data["watchpost.yaml"]);
  return { ...byKind, annotations: metadata.annotations, pod, container: pod.containers[0], config };
}

/** What a role names, as `PLURAL.GROUP`. */
const grants = ({ rules }) =>
  rules.flatMap(({ apiGroups, resources }) =>
    apiGroups.flatMap((group) => resources.map((each) => `${each}.${group}`)),
  );

describe("the chart's copies of what the code declares", () => {
  it("has the preset in files/preset.yaml", () => {
    const { watches, alerts } = parse(readFileSync("deploy/chart/files/preset.yaml", "utf8"));
    const { credentialGroups } = parse(readFileSync("deploy/chart/files/resources.yaml", "utf8"));
    const exclude = credentialGroups.map((group) => `*.${group}`);
    expect({ ...watches, all: { ...watches.all, exclude } }).toEqual(PRESETS.recommended.watches);
    expect(alerts.toSorted()).toEqual(Object.keys(PRESETS.recommended.alerts).toSorted());
  });

  it.for([
    ["cluster", clusterSettings],
    ["watch", watchSettings],
    ["alert", alertSettings],
    ["webhook", webhookSettings],
    ["token", tokenSettings],
  ])("has each %s field in values.schema.json, with its type", ([kind, settings]) => {
    const { definitions } = JSON.parse(readFileSync("deploy/chart/values.schema.json", "utf8"));
    const typesOf = ({ properties }) =>
      Object.fromEntries(Object.entries(properties).map(([field, { type }]) => [field, [type].flat()[0]]));
    const declared = z.toJSONSchema(settings, { io: "input", unrepresentable: "any" });
    expect(typesOf(definitions[kind])).toEqual(typesOf(declared));
  });
});

describe.skipIf(!HELM && !process.env.WATCHPOST_REQUIRE_CLUSTER)("the chart's values", () => {
  it("writes a whole number in full, and as text, wherever text is wanted", async () => {
    const all = await render(`
      image: { repository: 20261231, tag: 20261231, pullSecrets: [{ name: 20261231 }] }, existingSecret: 20261231,
      cluster: { name: 20261231, settings: { historyBytes: 1073741824, renewToken: false } },
      watches: { a: { resource: pods, namespaces: [20261231] } },
      persistence: { size: 5368709120, storageClass: 20261231 },
      serviceMonitor: { enabled: true, tokenKey: 20261231, labels: { num: 20261231 } },
      prometheusRule: { enabled: true, labels: { num: 20261231 } },
      env: [{ name: NUM, value: 20261231 }], podAnnotations: { num: 20261231 }, nodeSelector: { num: 20261231 },
      tolerations: [{ key: 20261231, value: 20261231, tolerationSeconds: 30000000 }]`);
    const num = "20261231";
    expect(all).toMatchObject({
      container: { image: `${num}:${num}`, envFrom: [{ secretRef: { name: num } }] },
      annotations: { num },
      pod: {
        imagePullSecrets: [{ name: num }],
        nodeSelector: { num },
        tolerations: [{ key: num, value: num, tolerationSeconds: 30_000_000 }],
      },
      config: {
        clusters: { [num]: { historyBytes: 2 ** 30, renewToken: false, watches: { a: { namespaces: [num] } } } },
      },
      Role: { metadata: { namespace: num } },
      PersistentVolumeClaim: { spec: { storageClassName: num, resources: { requests: { storage: "5368709120" } } } },
      ServiceMonitor: {
        metadata: { labels: { num } },
        spec: { endpoints: [{ authorization: { credentials: { name: num, key: num } } }] },
      },
      PrometheusRule: { metadata: { labels: { num } } },
    });
    expect(all.container.args).toContain(`--name=${num}`);
    expect(all.container.env).toContainEqual({ name: "NUM", value: num });
    const other = await render("image: { tag: 0 }, persistence: { existingClaim: 20261231 }");
    expect([other.container.image, other.pod.volumes[0].persistentVolumeClaim.claimName]).toEqual(["watchpost:0", num]);
  });

  it.for([
    ["image: { tag: 1.10 }", "/image/tag", "got number"],
    ["image: { tag: 12345678901234567890 }", "/image/tag", "maximum"],
    ["cluster: { name: no }", "/cluster/name", "got boolean"],
    ["cluster: { name: null }", "/cluster", "missing property 'name'"],
    ["watches: { a: { resource: pods, namespaces: [no] } }", "/watches/a/namespaces/0", "got boolean"],
    ["podAnnotations: { version: 1.10 }", "/podAnnotations/version", "got number"],
    ["env: [{ name: V, value: 1.10 }]", "/env/0/value", "got number"],
    ["env: [{ name: V, value: yes }]", "/env/0/value", "got boolean"],
    ['prune: "false"', "/prune", "got string"],
    ['allowPrivateUrls: "false"', "/allowPrivateUrls", "got string"],
    ["host: null", "", "missing property 'host'"],
    ["watch: {}", "", "additional properties 'watch'"],
    ["watches: { a: { resource: pods, namespace: shop } }", "/watches/a", "additional properties 'namespace'"],
    ['watches: { a: { resource: "*.*" } }', "/watches/a/resource", "'*.*' does not match"],
    ["alerts: { a: { rule: crash-loop, forSeconds: 5m } }", "/alerts/a/forSeconds", "got string"],
    ["preset: recomended", "/preset", "value must be one of 'auto', 'recommended'"],
    ["slack: true", "/slack", "value must be false"],
    ["ingress: { enabled: true }", "/ingress/host", "'' does not match"],
  ])("refuses %s, and says where and why", async ([typed, path, reason]) => {
    await expect(render(typed)).rejects.toThrow(`at '${path}': ${reason}`);
  });

  it("takes what Helm and a parent chart add", async () => {
    const { config } = await render("enabled: true, global: { a: 1 }, x-shared: { a: 1 }", { inParent: true });
    expect(config.clusters.local.preset).toBe("recommended");
  });

  it.for([
    ["", "recommended"],
    ["preset: false", undefined],
    ["watches: { a: { resource: pods } }", undefined],
    ["watches: { a: { resource: pods } }, preset: recommended", "recommended"],
  ])("with { %s } has the preset %s, and rights to match", async ([typed, preset]) => {
    const { config, ClusterRole } = await render(typed);
    expect([config.clusters.local.preset, grants(ClusterRole).includes("*.apps")]).toEqual([preset, Boolean(preset)]);
  });

  it.for([
    ["null", false],
    ["false", true],
  ])("leaves an item of the preset out with %s, where being in a parent chart is %s", async ([off, inParent]) => {
    const typed = `alerts: { failed-job: ${off}, mine: ${off}, crash-loop: { rule: crash-loop, forSeconds: 60 } }`;
    const { ConfigMap } = await render(typed, { inParent });
    const [{ alerts }] = parseConfig("watchpost.yaml", ConfigMap.data["watchpost.yaml"], {}).clusters;
    const { "failed-job": _, ...others } = PRESETS.recommended.alerts;
    expect(Object.fromEntries(alerts.map(({ name, settings }) => [name, settings]))).toEqual({
      ...others,
      "crash-loop": { rule: "crash-loop", forSeconds: 60 },
    });
  });

  it("grants a watch of * what its include and exclude leave", async () => {
    const { Role } = await render(`watches: {
      a: { resource: "*", namespaces: [shop], include: [leases], exclude: [ConfigMaps, "*.batch"] } }`);
    const asked = [
      "pods.",
      "*.apps",
      "leases.coordination.k8s.io",
      "secrets.",
      "events.",
      "configmaps.",
      "*.batch",
      "*.",
    ];
    expect(asked.filter((each) => grants(Role).includes(each))).toEqual(asked.slice(0, 3));
  });

  it("keeps groups with credentials from the set and its rights, unless extraRules grant them", async () => {
    const served = ["dex.coreos.com/v1", "route.openshift.io/v1", "a.io/v1/Secret", "b.io/v1", "c.io/v1/SealedSecret"];
    const rule = "{ apiGroups: [route.openshift.io], resources: [routes], verbs: [list, watch] }";
    const { config, ClusterRole } = await render(`rbac: { excludeGroups: [b.io], extraRules: [${rule}] }`, {
      args: ["--api-versions", served.join()],
    });
    const withheld = ["*.a.io", "*.b.io", "*.dex.coreos.com"];
    expect(config.clusters.local.watches.all.exclude).toEqual(withheld);
    const granted = ["*.c.io", "routes.route.openshift.io"];
    const asked = [...withheld, "*.route.openshift.io", ...granted];
    expect(asked.filter((each) => grants(ClusterRole).includes(each))).toEqual(granted);
  });

  it("has a section of tokens only if it is given one, since prune would revoke the others", async () => {
    const [without, empty] = await Promise.all([render("prune: true"), render("tokens: { a: false }")]);
    expect([without.config.tokens, empty.config.tokens]).toEqual([undefined, {}]);
  });

  it("makes the webhook slack from a key of the Secret, under the fields that the values give it", async () => {
    const { config, container } = await render(
      "slack: { enabled: true, urlKey: OPS }, webhooks: { slack: { health: false } }",
    );
    expect(config.clusters.local.webhooks.slack).toEqual({ ...slackWebhook(`\${OPS}`), health: false });
    expect(container.env).toContainEqual({
      name: "OPS",
      valueFrom: { secretKeyRef: { name: "watchpost", key: "OPS" } },
    });
  });

  it.for([
    ["tlsSecret: cert }", "https://w.example.com", [{ hosts: ["w.example.com"], secretName: "cert" }]],
    ["tls: false }", "http://w.example.com", undefined],
    ['tls: false }, env: [{ name: WATCHPOST_PUBLIC_URL, value: "https://x.test" }]', "https://x.test", undefined],
  ])("has one public URL for an Ingress with %s", async ([typed, value, tls]) => {
    const { Ingress, container } = await render(`ingress: { enabled: true, host: w.example.com, ${typed}`);
    const urls = container.env.filter(({ name }) => name === "WATCHPOST_PUBLIC_URL");
    expect([urls.map((each) => each.value), Ingress.spec.tls]).toEqual([[value], tls]);
  });

  it("leaves the ids to OpenShift, whether a parent chart sets them to null or not", async () => {
    const args = ["--api-versions", "security.openshift.io/v1"];
    for (const typed of ["podSecurityContext: { runAsUser: null, runAsGroup: null, fsGroup: null }", ""]) {
      const { pod } = await render(typed, { inParent: true, args });
      expect(pod.securityContext).toEqual({ runAsNonRoot: true, seccompProfile: { type: "RuntimeDefault" } });
    }
  });

  it("elsewhere gives the volume a group, and takes the ids that it is given", async () => {
    const contextFor = async (typed: string) => (await render(typed, { inParent: true })).pod.securityContext;
    const unset = await contextFor("podSecurityContext: { runAsUser: null }");
    expect([unset.runAsUser, unset.fsGroup]).toEqual([undefined, 1000]);
    const ids = { runAsUser: 1_000_680_000, fsGroup: 0 };
    expect(await contextFor(`podSecurityContext: ${JSON.stringify(ids)}`)).toMatchObject(ids);
  });

  it.for([
    ["null", false],
    ["false", false],
    ["false", true],
  ])("turns each default off with %s, where being in a parent chart is %s", async ([off, inParent]) => {
    const typed = `
      podSecurityContext: { runAsNonRoot: OFF, fsGroup: OFF, seccompProfile: OFF }, image: { pullPolicy: OFF },
      resources: { requests: { cpu: OFF }, limits: OFF }, allowPrivateUrls: OFF, rbac: { extraRules: OFF },
      watches: { a: OFF }, webhooks: { a: OFF }, serviceMonitor: OFF, env: OFF, nodeSelector: { a: null }`;
    const { pod, container, config } = await render(typed.replaceAll("OFF", off), { inParent });
    expect([pod.securityContext, pod.nodeSelector, container.resources, container.imagePullPolicy]).toEqual([
      {},
      {},
      { requests: { memory: "384Mi" } },
      undefined,
    ]);
    expect(container.args).not.toContain("--allow-private-urls");
    expect(config.clusters.local).toEqual({ watches: {}, alerts: {}, webhooks: {} });
  });
});
