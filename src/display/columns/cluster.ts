import type * as k8s from "@kubernetes/client-node";
import type { KubeObject } from "../../kube/types.ts";
import { Age, isTrue, type Layout, type Layouts, layout, Name, NONE, type Read, since } from "./column.ts";

const RBAC = "rbac.authorization.k8s.io";
const ROLE = "node-role.kubernetes.io/";

const nodeStatus: Read<k8s.V1Node> = ({ spec, status }) => {
  const isKnown = status?.conditions?.some(({ type }) => type === "Ready");
  const word = isTrue(status?.conditions, "Ready") ? "Ready" : isKnown ? "NotReady" : "Unknown";
  return spec?.unschedulable ? `${word},SchedulingDisabled` : word;
};

const address =
  (type: string): Read<k8s.V1Node> =>
  ({ status }) =>
    status?.addresses?.find((each) => each.type === type)?.address ?? NONE;

/** For the kinds that the API server has no columns for. */
const plain: Layout<KubeObject> = {
  columns: { Name, "Created At": ({ metadata }) => `${metadata?.creationTimestamp ?? ""}` },
};

type Binding = k8s.V1RoleBinding | k8s.V1ClusterRoleBinding;

const subjects =
  (wanted: string): Read<Binding> =>
  (binding) =>
    binding.subjects
      ?.filter(({ kind }) => kind === wanted)
      .map(({ name, namespace = "" }) => (wanted === "ServiceAccount" ? `${namespace}/${name}` : name))
      .join(", ");

const binding: Layout<Binding> = {
  columns: { Name, Role: ({ roleRef }) => `${roleRef.kind}/${roleRef.name}`, Age },
  wide: { Users: subjects("User"), Groups: subjects("Group"), ServiceAccounts: subjects("ServiceAccount") },
};

/** The core API and events.k8s.io name the same fields differently. */
type Event = Partial<k8s.CoreV1Event> & Partial<k8s.EventsV1Event>;

const about = (event: Event): k8s.V1ObjectReference => event.involvedObject ?? event.regarding ?? {};
const firstSeen = (event: Event): unknown => event.firstTimestamp ?? event.deprecatedFirstTimestamp ?? event.eventTime;

const event: Layout<Event> = {
  columns: {
    "Last Seen": (each, now) =>
      since(
        each.series?.lastObservedTime ?? each.lastTimestamp ?? each.deprecatedLastTimestamp ?? firstSeen(each),
        now,
      ),
    Type: ({ type }) => type,
    Reason: ({ reason }) => reason,
    Object: (each) => [about(each).kind?.toLowerCase(), about(each).name].filter(Boolean).join("/"),
    Message: ({ message, note }) => (message ?? note)?.trim(),
  },
  wide: {
    Subobject: (each) => about(each).fieldPath,
    Source({ source, deprecatedSource, reportingComponent, reportingController, reportingInstance }) {
      const { component, host } = source ?? deprecatedSource ?? {};
      const instance = host || reportingInstance;
      return `${component || reportingComponent || reportingController || ""}${instance ? `, ${instance}` : ""}`;
    },
    "First Seen": (each, now) => since(firstSeen(each), now),
    Count: ({ series, count, deprecatedCount }) => series?.count ?? (count || deprecatedCount || 1),
    Name,
  },
  order: ["Last Seen", "Type", "Reason", "Object", "Subobject", "Source", "Message", "First Seen", "Count", "Name"],
};

export const cluster: Layouts = {
  "/Node": layout<k8s.V1Node>({
    status: nodeStatus,
    columns: {
      Name,
      Status: nodeStatus,
      Roles({ metadata }) {
        const roles = Object.entries(metadata?.labels ?? {}).flatMap(
          ([key, value]) =>
            (key.startsWith(ROLE) ? key.slice(ROLE.length) : key === "kubernetes.io/role" && value) || [],
        );
        return [...new Set(roles)].sort().join() || NONE;
      },
      Age,
      Version: ({ status }) => status?.nodeInfo?.kubeletVersion,
    },
    wide: {
      "Internal-IP": address("InternalIP"),
      "External-IP": address("ExternalIP"),
      "OS-Image": ({ status }) => status?.nodeInfo?.osImage || "<unknown>",
      "Kernel-Version": ({ status }) => status?.nodeInfo?.kernelVersion || "<unknown>",
      "Container-Runtime": ({ status }) => status?.nodeInfo?.containerRuntimeVersion || "<unknown>",
    },
  }),
  "/Namespace": layout<k8s.V1Namespace>({ columns: { Name, Status: ({ status }) => status?.phase, Age } }),
  "/ServiceAccount": layout<k8s.V1ServiceAccount>({
    columns: { Name, Secrets: ({ secrets }) => secrets?.length ?? 0, Age },
  }),
  "coordination.k8s.io/Lease": layout<k8s.V1Lease>({
    columns: { Name, Holder: ({ spec }) => spec?.holderIdentity, Age },
  }),
  "apiextensions.k8s.io/CustomResourceDefinition": plain,
  [`${RBAC}/ClusterRole`]: plain,
  [`${RBAC}/Role`]: plain,
  [`${RBAC}/ClusterRoleBinding`]: binding,
  [`${RBAC}/RoleBinding`]: binding,
  "/Event": event,
  "events.k8s.io/Event": event,
};
