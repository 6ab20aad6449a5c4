import type { Resource } from "../kube/types.ts";

/** A resource to install, as a CustomResourceDefinition or an aggregated server would. */
export interface ResourceDefinition extends Partial<Resource> {
  kind: string;
  /** Whether it has a `status` subresource. Default true. */
  status?: boolean;
  /** Whether the server keeps `metadata.generation`. Default true. */
  generation?: boolean;
  /** What a field selector may name, besides the name and namespace. */
  selectableFields?: string[];
  /** Answer each list in one page. */
  ignoresLimit?: boolean;
  /** Set to false for objects and lists with no `uid` or `resourceVersion`, like those of `metrics.k8s.io`. */
  versioned?: boolean;
  /** Use the list format of built-in kinds, whose items lack `apiVersion` and `kind`. */
  builtIn?: boolean;
}

export type SimulatedResource = Required<ResourceDefinition>;

export function withDefaults(definition: ResourceDefinition): SimulatedResource {
  const singular = definition.kind.toLowerCase();
  return {
    group: "example.com",
    version: "v1",
    plural: `${singular}s`,
    singular,
    shortNames: [],
    categories: [],
    namespaced: true,
    watchable: definition.versioned ?? true,
    status: true,
    generation: definition.versioned ?? true,
    selectableFields: [],
    ignoresLimit: false,
    versioned: true,
    builtIn: false,
    ...definition,
  };
}

const under = (parent: string, keys: string): string[] => keys.split(" ").map((key) => `${parent}.${key}`);

const BUILT_IN: ResourceDefinition[] = [
  { kind: "ConfigMap", shortNames: ["cm"], status: false },
  {
    kind: "Event",
    shortNames: ["ev"],
    status: false,
    selectableFields: [
      ...under("involvedObject", "kind namespace name uid apiVersion resourceVersion fieldPath"),
      ...["reason", "reportingComponent", "source", "type"],
    ],
  },
  { kind: "Namespace", shortNames: ["ns"], namespaced: false, selectableFields: ["status.phase"] },
  { kind: "Node", shortNames: ["no"], namespaced: false, selectableFields: ["spec.unschedulable"] },
  {
    kind: "Pod",
    shortNames: ["po"],
    categories: ["all"],
    generation: true,
    selectableFields: [
      ...under("spec", "nodeName restartPolicy schedulerName serviceAccountName hostNetwork"),
      ...under("status", "phase podIP nominatedNodeName"),
    ],
  },
  { kind: "Secret", status: false, selectableFields: ["type"] },
  { kind: "Deployment", group: "apps", shortNames: ["deploy"], categories: ["all"], generation: true },
];

export const BUILT_IN_RESOURCES: readonly SimulatedResource[] = BUILT_IN.map((definition) =>
  withDefaults({ group: "", builtIn: true, generation: false, ...definition }),
);
