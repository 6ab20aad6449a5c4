/** Deployments that differ as a company's do: in size, labels, settings, probes, volumes and sidecars. */
import { createHash } from "node:crypto";
import type { V1Container, V1Deployment } from "@kubernetes/client-node";
import { seededRandom } from "../../src/testing/seeded-random.ts";

export const NAMESPACES = ["shop", "payments", "search", "platform"];

const SUBJECTS = ["cart", "catalog", "checkout", "ledger", "invoice", "ranking", "session", "media", "mail", "stock"];
const ROLES = ["api", "worker", "gateway", "indexer", "scheduler", "web", "exporter"];
const REPLICAS = [1, 2, 2, 2, 3, 3, 3, 4, 6, 8];
const REGISTRY = "registry.example.com";

export const sha256 = (text: string) => createHash("sha256").update(text).digest("hex");

const PROXY: V1Container = {
  name: "proxy",
  image: `${REGISTRY}/platform/envoy:v1.33.2`,
  args: ["--config-path", "/etc/envoy/envoy.yaml", "--log-level", "warn", "--drain-time-s", "20"],
  ports: [{ name: "admin", containerPort: 9901 }],
  env: [{ name: "POD_IP", valueFrom: { fieldRef: { fieldPath: "status.podIP" } } }],
  resources: { requests: { cpu: "50m", memory: "64Mi" }, limits: { memory: "128Mi" } },
  readinessProbe: { httpGet: { path: "/ready", port: 9901 }, periodSeconds: 5 },
};

function choicesFrom(seed: number) {
  const random = seededRandom(seed);
  return {
    oneOf: <T>(values: T[]) => values[Math.floor(random() * values.length)] as T,
    someOf: <T>(values: T[]) => values.filter(() => random() < 0.5),
    maybe: <T>(chance: number, value: T) => (random() < chance ? value : undefined),
  };
}
type Choices = ReturnType<typeof choicesFrom>;

function mainContainer({ oneOf, someOf, maybe }: Choices, name: string, image: string): V1Container {
  const port = oneOf([3000, 8000, 8080, 8443, 9090]);
  const probe = (path: string) => ({ httpGet: { path, port }, periodSeconds: oneOf([5, 10, 15]) });
  const memory = oneOf(["128Mi", "256Mi", "512Mi", "1Gi", "2Gi"]);
  return {
    name,
    image,
    args: maybe(0.4, ["serve", `--port=${port}`, `--workers=${oneOf([2, 4, 8, 16])}`]),
    ports: [{ name: "http", containerPort: port }],
    env: someOf([
      { name: "LOG_LEVEL", value: oneOf(["debug", "info", "warn"]) },
      { name: "OTEL_SERVICE_NAME", value: name },
      { name: "OTEL_EXPORTER_OTLP_ENDPOINT", value: "http://collector.platform.svc:4317" },
      { name: "UPSTREAM_URL", value: `http://${oneOf(SUBJECTS)}-api.${oneOf(NAMESPACES)}.svc:8080` },
      { name: "REDIS_URL", value: `redis://cache-${oneOf(SUBJECTS)}:6379/${oneOf([0, 1, 2])}` },
      { name: "KAFKA_TOPIC", value: `${oneOf(SUBJECTS)}.changes.v${oneOf([1, 2, 3])}` },
      { name: "CLIENT_ID", value: sha256(name).slice(0, 24) },
      { name: "DATABASE_URL", valueFrom: { secretKeyRef: { name: `${name}-database`, key: "url" } } },
      { name: "POD_NAME", valueFrom: { fieldRef: { fieldPath: "metadata.name" } } },
    ]),
    resources: { requests: { cpu: oneOf(["50m", "100m", "250m", "500m", "1"]), memory }, limits: { memory } },
    readinessProbe: maybe(0.85, probe(oneOf(["/ready", "/readyz", "/health"]))),
    livenessProbe: maybe(0.6, probe(oneOf(["/live", "/healthz"]))),
    securityContext: maybe(0.5, { allowPrivilegeEscalation: false, capabilities: { drop: ["ALL"] } }),
    volumeMounts: [{ name: "config", mountPath: `/etc/${name}`, readOnly: true }],
  };
}

/** The Deployment of this number. From one release to the next, only its version, image and checksum change. */
export function deployment(index: number, release: number): V1Deployment {
  const choices = choicesFrom(index + 1);
  const { oneOf, maybe } = choices;
  const round = Math.floor(index / (SUBJECTS.length * ROLES.length));
  const name = `${SUBJECTS[index % SUBJECTS.length]}-${ROLES[index % ROLES.length]}${round || ""}`;
  const namespace = oneOf(NAMESPACES);
  const version = `${oneOf([0, 1, 2, 5])}.${oneOf([3, 12, 27, 41]) + release}.${oneOf([0, 1, 4])}`;
  const image = `${REGISTRY}/${namespace}/${name}:${version}-${sha256(name + version).slice(0, 7)}`;
  const selector = { matchLabels: { "app.kubernetes.io/name": name } };
  const labels = {
    ...selector.matchLabels,
    "app.kubernetes.io/version": version,
    ...maybe(0.6, { "app.kubernetes.io/managed-by": "Helm", "helm.sh/chart": `${name}-${version}` }),
    ...maybe(0.5, { team: `${namespace}-${oneOf(["core", "growth", "infra"])}` }),
  };
  const annotations = {
    ...maybe(0.5, { "checksum/config": sha256(image) }),
    ...maybe(0.5, { "prometheus.io/scrape": "true", "prometheus.io/path": "/metrics" }),
  };
  const spread = { maxSkew: 1, topologyKey: "topology.kubernetes.io/zone", whenUnsatisfiable: "ScheduleAnyway" };
  return {
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: { name, namespace, labels },
    spec: {
      replicas: oneOf(REPLICAS),
      selector,
      strategy: maybe(0.3, { rollingUpdate: { maxSurge: 1, maxUnavailable: 0 } }),
      template: {
        metadata: { labels, annotations },
        spec: {
          containers: [mainContainer(choices, name, image), ...(maybe(0.3, [PROXY]) ?? [])],
          volumes: [{ name: "config", configMap: { name: `${name}-config` } }],
          nodeSelector: maybe(0.3, { "example.com/pool": oneOf(["general", "memory", "spot"]) }),
          topologySpreadConstraints: maybe(0.3, [{ ...spread, labelSelector: selector }]),
          securityContext: maybe(0.5, { runAsNonRoot: true, runAsUser: oneOf([1000, 10_001, 65_532]) }),
          terminationGracePeriodSeconds: oneOf([30, 30, 45, 60]),
        },
      },
    },
  };
}
