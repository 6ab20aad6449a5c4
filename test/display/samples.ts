/** Objects of each kind that has columns, in states that give those columns something to say. */

const TIME = "2020-01-31T10:00:00Z";
const labels = { app: "web" };
const container = (name: string, more = {}) => ({ name, image: `${name}:1`, ...more });
const template = (more = {}) => ({
  metadata: { labels },
  spec: { containers: [container("web"), container("proxy")], ...more },
});
const workload = { selector: { matchLabels: labels }, template: template() };
const job = { template: template({ restartPolicy: "Never" }) };
const holds = (...types: string[]) => types.map((type) => ({ type, status: "True" }));

const state = (name: string, state: object, more = {}) => ({
  ...container(name),
  ...{ imageID: "", ready: "running" in state, restartCount: 0, state, ...more },
});
const running = { running: {} };
const waiting = (reason: string) => ({ waiting: { reason } });
const ended = (exitCode: number, reason?: string) => ({ terminated: { exitCode, reason, finishedAt: TIME } });
const crashing = (name: string) => state(name, waiting("CrashLoopBackOff"), { restartCount: 4, lastState: ended(1) });
const pod = (status: object, spec = {}) => ({
  spec: { containers: [container("web")], ...spec },
  status: { phase: "Running", ...status },
});
const initialising = (...initContainerStatuses: { name: string }[]) =>
  pod(
    { phase: "Pending", initContainerStatuses, containerStatuses: [state("web", waiting("PodInitializing"))] },
    { initContainers: initContainerStatuses.map(({ name }) => container(name)) },
  );

const storage = { accessModes: ["ReadWriteMany", "ReadWriteOnce"], storageClassName: "fast" };
const binding = (kind: string) => ({
  roleRef: { apiGroup: "rbac.authorization.k8s.io", kind, name: "view" },
  subjects: [
    { kind: "User", name: "one" },
    { kind: "User", name: "two" },
    { kind: "Group", name: "team" },
    { kind: "ServiceAccount", name: "web", namespace: "shop" },
  ],
});
const utilization = (name: string) => ({
  type: "Resource",
  resource: { name, target: { type: "Utilization", averageUtilization: 80 } },
});

/** By the path of their collection, then by name. A `status` is written through its subresource. */
export const SAMPLES: Record<string, Record<string, { metadata?: object; [field: string]: unknown }>> = {
  "/api/v1/namespaces/default/pods": {
    well: pod(
      { podIP: "10.1.0.1", conditions: holds("Ready", "example.com/lb"), containerStatuses: [state("web", running)] },
      { nodeName: "node-1", readinessGates: [{ conditionType: "example.com/lb" }] },
    ),
    "oom-killed": pod({ containerStatuses: [state("web", ended(137, "OOMKilled"))] }),
    crashing: pod({ containerStatuses: [crashing("web")] }),
    exited: pod({ containerStatuses: [state("web", ended(3))] }),
    completed: pod({ phase: "Succeeded", containerStatuses: [state("web", ended(0, "Completed"))] }),
    "half-done": pod(
      { containerStatuses: [state("web", ended(0, "Completed")), state("proxy", running)] },
      { containers: template().spec.containers },
    ),
    evicted: pod({ phase: "Failed", reason: "Evicted" }),
    gated: { spec: { containers: [container("web")], schedulingGates: [{ name: "quota" }] } },
    "init-crashing": initialising(crashing("setup")),
    "init-failed": initialising(state("setup", ended(1, "Error"))),
    "init-second": initialising(state("first", ended(0)), state("second", running)),
    sidecar: pod(
      {
        conditions: holds("Initialized"),
        initContainerStatuses: [state("mesh", running, { started: true, restartCount: 2 })],
        containerStatuses: [state("web", running)],
      },
      { initContainers: [container("mesh", { restartPolicy: "Always" })] },
    ),
  },
  "/api/v1/nodes": {
    "node-1": {
      metadata: { labels: { "node-role.kubernetes.io/worker": "", "kubernetes.io/role": "edge" } },
      spec: { unschedulable: true },
      status: {
        conditions: holds("Ready"),
        addresses: [{ type: "InternalIP", address: "10.2.0.1" }],
        nodeInfo: { kubeletVersion: "v1.34.0", osImage: "Linux", kernelVersion: "6.1" },
      },
    },
    "node-2": { status: { conditions: [{ type: "Ready", status: "Unknown" }] } },
    "node-3": {},
  },
  "/api/v1/namespaces": { shop: {} },
  "/api/v1/namespaces/default/configmaps": { two: { data: { a: "" }, binaryData: { b: "AA==" } } },
  "/api/v1/namespaces/default/secrets": { one: { stringData: { a: "b" } } },
  "/api/v1/namespaces/default/serviceaccounts": { web: { secrets: [{ name: "one" }] } },
  "/api/v1/namespaces/default/services": {
    headless: { spec: { clusterIP: "None", selector: { tier: "a", app: "web" } } },
    outside: { spec: { type: "ExternalName", externalName: "db.example.com" } },
    pending: { spec: { type: "LoadBalancer", ports: [{ port: 80 }] } },
    balanced: {
      spec: { type: "LoadBalancer", ports: [{ port: 53, protocol: "UDP" }], externalIPs: ["192.0.2.9"] },
      status: { loadBalancer: { ingress: [{ hostname: "lb.example.com" }, { ip: "192.0.2.1" }] } },
    },
  },
  "/api/v1/namespaces/default/endpoints": {
    none: {},
    many: { subsets: [{ addresses: [1, 2, 3, 4].map((n) => ({ ip: `10.1.0.${n}` })), ports: [{ port: 80 }] }] },
  },
  "/api/v1/namespaces/default/events": {
    pulled: {
      involvedObject: { kind: "Pod", namespace: "default", name: "well", fieldPath: "spec.containers{web}" },
      ...{ type: "Normal", reason: "Pulled", message: " Pulled it. ", count: 3, firstTimestamp: TIME },
      source: { component: "kubelet", host: "node-1" },
    },
  },
  "/apis/events.k8s.io/v1/namespaces/default/events": {
    failed: {
      ...{ eventTime: "2020-01-31T10:00:00.000000Z", type: "Warning", reason: "Failed", action: "Bind", note: "No." },
      ...{ reportingController: "example.com/scheduler", reportingInstance: "one" },
      regarding: { kind: "Pod", namespace: "default", name: "gated" },
    },
  },
  "/api/v1/persistentvolumes": {
    disk: {
      spec: {
        ...storage,
        capacity: { storage: "1Gi" },
        hostPath: { path: "/x" },
        claimRef: { namespace: "a", name: "b" },
      },
      status: { phase: "Bound" },
    },
  },
  "/api/v1/namespaces/default/persistentvolumeclaims": {
    pending: { spec: { ...storage, resources: { requests: { storage: "1Gi" } } } },
    bound: {
      spec: { ...storage, volumeName: "disk", resources: { requests: { storage: "1Gi" } } },
      status: { phase: "Bound", accessModes: ["ReadWriteOnce"], capacity: { storage: "2Gi" } },
    },
  },
  "/api/v1/namespaces/default/replicationcontrollers": { web: { spec: { template: template() } } },
  "/apis/apps/v1/namespaces/default/deployments": {
    web: {
      spec: {
        ...{ ...workload, replicas: 5 },
        selector: { matchLabels: labels, matchExpressions: [{ key: "a", operator: "NotIn", values: ["y", "x"] }] },
      },
      status: { replicas: 5, updatedReplicas: 4, readyReplicas: 3, availableReplicas: 2 },
    },
  },
  "/apis/apps/v1/namespaces/default/replicasets": {
    web: { spec: { ...workload, replicas: 3 }, status: { replicas: 2, readyReplicas: 1 } },
  },
  "/apis/apps/v1/namespaces/default/statefulsets": { web: { spec: workload } },
  "/apis/apps/v1/namespaces/default/daemonsets": {
    web: {
      spec: { ...workload, template: template({ nodeSelector: { disk: "ssd" } }) },
      status: { desiredNumberScheduled: 5, currentNumberScheduled: 4, numberReady: 3, numberAvailable: 2 },
    },
  },
  "/apis/batch/v1/namespaces/default/jobs": {
    parallel: { spec: { ...job, parallelism: 3 }, status: { startTime: TIME, succeeded: 1 } },
    suspended: { spec: { ...job, suspend: true }, status: { conditions: holds("Suspended") } },
  },
  "/apis/batch/v1/namespaces/default/cronjobs": {
    nightly: { spec: { schedule: "0 3 * * *", jobTemplate: { spec: job } }, status: { lastScheduleTime: TIME } },
  },
  "/apis/autoscaling/v2/namespaces/default/horizontalpodautoscalers": {
    web: {
      spec: {
        scaleTargetRef: { apiVersion: "apps/v1", kind: "Deployment", name: "web" },
        ...{ maxReplicas: 9, metrics: ["cpu", "memory", "ephemeral-storage"].map(utilization) },
      },
      status: {
        ...{ currentReplicas: 5, desiredReplicas: 5 },
        currentMetrics: [{ type: "Resource", resource: { name: "cpu", current: { averageUtilization: 12 } } }],
      },
    },
  },
  "/apis/policy/v1/namespaces/default/poddisruptionbudgets": { web: { spec: { minAvailable: "50%" } } },
  "/apis/coordination.k8s.io/v1/namespaces/default/leases": { leader: { spec: { holderIdentity: "web-0" } } },
  "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices": {
    none: { addressType: "IPv4" },
    web: { addressType: "IPv4", endpoints: [{ addresses: ["10.1.0.1"] }], ports: [{ name: "http", port: 80 }] },
  },
  "/apis/networking.k8s.io/v1/namespaces/default/ingresses": {
    web: {
      spec: { tls: [{}], rules: [..."abcd"].map((name) => ({ host: `${name}.example.com` })) },
      status: { loadBalancer: { ingress: [{ ip: "192.0.2.1" }] } },
    },
  },
  "/apis/networking.k8s.io/v1/namespaces/default/networkpolicies": { all: { spec: { podSelector: {} } } },
  "/apis/storage.k8s.io/v1/storageclasses": {
    fast: {
      metadata: { annotations: { "storageclass.kubernetes.io/is-default-class": "true" } },
      provisioner: "example.com/disk",
    },
  },
  "/apis/rbac.authorization.k8s.io/v1/namespaces/default/roles": { view: {} },
  "/apis/rbac.authorization.k8s.io/v1/namespaces/default/rolebindings": { team: binding("Role") },
  "/apis/rbac.authorization.k8s.io/v1/clusterroles": { nothing: {} },
  "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings": { team: binding("ClusterRole") },
  "/apis/apiextensions.k8s.io/v1/customresourcedefinitions": {
    "gadgets.example.com": {
      spec: {
        ...{ group: "example.com", scope: "Cluster", names: { plural: "gadgets", kind: "Gadget" } },
        versions: [
          {
            ...{ name: "v1", served: true, storage: true },
            schema: { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } },
            subresources: { status: {} },
            additionalPrinterColumns: [
              ["string", '.conditions[?(@.type=="Ready")].status'],
              ["string", ".conditions[?(@.type != 'Ready')].type"],
              ["string", ".conditions[*].type"],
              ["string", ".conditions[-1].type"],
              ["string", ".conditions"],
              ["string", ".metadata.labels.example\\.com/tier"],
              ["string", ".metadata.labels['plain']"],
              ["string", ".size"],
              ["string", ".absent"],
              ["string", ".status..address"],
              ["string", "..address"],
              ["string", ".status..ports[1]"],
              ["string", ".conditions[1,0].type"],
              ["string", ".conditions[0, 9].type"],
              ["string", ".conditions[0:2:1].type"],
              ["string", ".conditions[::0].type"],
              ["string", ".conditions[1:9].type"],
              ["string", ".conditions[-2:].type"],
              ["string", ".conditions[].type"],
              ["string", ".metadata.labels['absent','plain']"],
              ["string", ".metadata['labels.plain']"],
              ["string", ".status.peers[?(@.want==@.have)].address"],
              ["string", ".status.peers[?(@.have > 1)].address"],
              ["string", ".status.peers[?(@.have=='1')].address"],
              ["string", ".status.peers[?(@.ports)].address"],
              ["string", ".status.peers[?(@.ports[0]==80)].address"],
              ["string", ".status.peers[?(@.note=='a)\\'b')].address"],
              ["string", ".status.peers[::2].ports"],
              ["string", ".status.peers.*.address"],
              ["string", ".status .peers[0] .address"],
              ["integer", ".size"],
              ["number", ".size"],
              ["boolean", ".on"],
              ["date", ".since"],
            ].map(([type, jsonPath], index) => ({ name: `Column ${index}`, type, jsonPath, priority: index % 2 })),
          },
        ],
      },
    },
  },
  "/apis/example.com/v1/gadgets": {
    door: {
      ...{ apiVersion: "example.com/v1", kind: "Gadget", size: 2.5, on: false, since: TIME },
      metadata: { labels: { "example.com/tier": "gold", plain: "yes" } },
      conditions: holds("Synced", "Ready", "Healthy"),
      status: {
        peers: [
          { address: "10.0.0.1", want: 2, have: 1 },
          { address: "10.0.0.2", want: 2, have: 2, ports: [80, 443], note: "a)'b" },
        ],
      },
    },
  },
};
