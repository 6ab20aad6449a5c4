/** Each kind's columns and status, as kubectl shows them. `/kube/`, the command and the dashboard all go by these. */

import type { KubeClient } from "../../kube/client.ts";
import { isRecord, valueAt } from "../../kube/json.ts";
import type { KubeObject, Resource } from "../../kube/types.ts";
import { cluster } from "./cluster.ts";
import { Age, type Cell, type Column, type Layout, type Layouts, Name, type Read } from "./column.ts";
import { customColumn, type PrinterColumn, readDefinition } from "./custom.ts";
import { network } from "./network.ts";
import { pod } from "./pod.ts";
import { storage } from "./storage.ts";
import { workloads } from "./workloads.ts";

export { duration } from "./column.ts";
export type { Column, PrinterColumn };

type Kind = Pick<Resource, "group" | "version" | "kind">;

const LONGEST_STATUS = 60;

const LAYOUTS: Layouts = { "/Pod": pod, ...workloads, ...network, ...storage, ...cluster };

function layoutOf({ group, kind, version }: Kind): Layout<never> | undefined {
  return LAYOUTS[`${group}/${kind}`] ?? LAYOUTS[`${group}/${kind}/${version}`];
}

function safely(read: Read<never>): Column["cell"] {
  return (object, now) => {
    try {
      const value: unknown = read(object as never, now) ?? "";
      return typeof value === "object" ? JSON.stringify(value) : (value as Cell);
    } catch {
      return "<unknown>";
    }
  };
}

function kindOf({ apiVersion, kind }: KubeObject): Kind {
  const [version = "", group = ""] = String(apiVersion).split("/").reverse();
  return { group, version, kind: String(kind) };
}

/** A kind that has no columns of its own gets its name and age. */
export function columnsOf(kind: Kind, printerColumns: PrinterColumn[] = []): Column[] {
  const fallback: Layout<never> = { columns: printerColumns.length > 0 ? { Name } : { Name, Age } };
  return [...columnsIn(layoutOf(kind) ?? fallback), ...printerColumns.map(customColumn)];
}

function columnsIn({ columns, wide = {}, order = [] }: Layout<never>): Column[] {
  const all = Object.entries({ ...columns, ...wide }).sort(([a], [b]) => order.indexOf(a) - order.indexOf(b));
  return all.map(([name, read]) => ({
    ...{ name, type: "string", format: name === "Name" ? "name" : "", description: "" },
    ...{ priority: Number(name in wide), cell: safely(read) },
  }));
}

/** For people: metadata alone would show as zeros, and a kind with no columns of its own should still say how it is. */
export function shownColumns(
  sample: KubeObject,
  { metadataOnly, printerColumns = [] }: { metadataOnly?: boolean; printerColumns?: PrinterColumn[] },
): Column[] {
  const kind = kindOf(sample);
  if (!metadataOnly && (layoutOf(kind) || printerColumns.length > 0)) return columnsOf(kind, printerColumns);
  return columnsIn({ columns: { Name, Status: statusOf, Age } });
}

/** Whether a resource's columns are to be found in a CRD, if it has one. */
export function needsDefinition(resource: Kind): boolean {
  // The group of a CRD always holds a dot.
  return resource.group.includes(".") && !layoutOf(resource);
}

export async function fetchPrinterColumns(
  client: KubeClient,
  resource: Resource,
  signal: AbortSignal,
): Promise<PrinterColumn[] | undefined> {
  return needsDefinition(resource) ? readDefinition(client, resource, signal) : undefined;
}

/** A word or two on an object of any kind. Empty where it has no state. */
export function statusOf(object: KubeObject): string {
  const own = object.metadata && "status" in object ? layoutOf(kindOf(object))?.status : undefined;
  return String(own ? safely(own)(object, 0) : commonStatus(object)).slice(0, LONGEST_STATUS);
}

function commonStatus(object: KubeObject): string {
  if (object.metadata?.deletionTimestamp) return "Terminating";
  const [phase, conditions, ready] = ["phase", "conditions", "readyReplicas"].map((key) =>
    valueAt(object, ["status", key]),
  );
  const [wanted, reason] = [valueAt(object, ["spec", "replicas"]), valueAt(object, ["reason"])];
  const condition = Array.isArray(conditions) && conditions.filter(isRecord).find(({ type }) => type === "Ready");
  if (typeof phase === "string") return phase;
  if (condition) return condition.status === "True" ? "Ready" : "NotReady";
  if (typeof wanted === "number") return `${typeof ready === "number" ? ready : 0}/${wanted} ready`;
  return typeof reason === "string" ? reason : "";
}
