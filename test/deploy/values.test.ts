import { execFile } from "node:child_process";
import { cpSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { describe, expect, it } from "vitest";
import { parse, parseAllDocuments } from "yaml";
import { findChartProgram } from "../../scripts/tools.js";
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
    ["image: { tag: 1.10 }", "image.tag"],
    ["image: { tag: 12345678901234567890 }", "image.tag"],
    ["cluster: { name: no }", "cluster.name"],
    ["cluster: { name: null }", "cluster.name"],
    ["watches: { a: { resource: pods, namespaces: [no] } }", "watches.a.namespaces"],
    ["podAnnotations: { version: 1.10 }", "podAnnotations.version"],
    ["env: [{ name: V, value: 1.10 }]", "env.value"],
    ["env: [{ name: V, value: yes }]", "env.value"],
    ['prune: "false"', "prune"],
    ['allowPrivateUrls: "false"', "allowPrivateUrls"],
    ["host: null", "host"],
  ])("refuses %s, which cannot arrive as it was typed", async ([typed, name]) => {
    await expect(render(typed)).rejects.toThrow(new RegExp(`Error: .*${name}: .*(quotes|needs a value)`));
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
