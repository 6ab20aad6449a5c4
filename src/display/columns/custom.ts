/** A custom resource's columns come from its definition. */
import type { V1CustomResourceDefinition } from "@kubernetes/client-node";
import type { KubeClient } from "../../kube/client.ts";
import { isRawNumber } from "../../kube/json.ts";
import type { Resource } from "../../kube/types.ts";
import { type Cell, type Column, since } from "./column.ts";
import { compileJsonPath } from "./json-path.ts";

export interface PrinterColumn {
  name: string;
  type: string;
  jsonPath: string;
  format?: string | undefined;
  description?: string | undefined;
  priority?: number | undefined;
}

const MOST = { columns: 50, characters: 1000 };
const SILENCE_MS = 5000;

export async function readDefinition(
  client: KubeClient,
  resource: Resource,
  signal: AbortSignal,
): Promise<PrinterColumn[]> {
  const name = `${resource.plural}.${resource.group}`;
  const path = `/apis/apiextensions.k8s.io/v1/customresourcedefinitions/${encodeURIComponent(name)}`;
  const action = `read the definition of ${name}`;
  const { spec } = await client.json<V1CustomResourceDefinition>({ action, path, silenceMs: SILENCE_MS, signal });
  const columns = spec.versions.find(({ name }) => name === resource.version)?.additionalPrinterColumns ?? [];
  const text = (value: unknown): string => String(value ?? "").slice(0, MOST.characters);
  return columns.slice(0, MOST.columns).map(({ name, type, jsonPath, format, description, priority }) => ({
    ...{ name: text(name), type: text(type), jsonPath: text(jsonPath) },
    ...{ format: text(format), description: text(description), priority: Number(priority) || 0 },
  }));
}

export function customColumn({
  name,
  type,
  jsonPath,
  format = "",
  description = "",
  priority = 0,
}: PrinterColumn): Column {
  const find = compileJsonPath(jsonPath);
  return { name, type, format, description, priority, cell: (object, now) => cellOf(type, find(object)[0], now) };
}

function cellOf(type: string, found: unknown, now: number): Cell {
  const value = isRawNumber(found) && type !== "string" ? Number(found.rawJSON) : found;
  if (value === undefined || value === null) return null;
  if (type === "string") return typeof value === "string" ? value : JSON.stringify(value);
  if (type === "date") return typeof value === "string" ? since(value, now) : null;
  if (typeof value === "number") return type === "integer" ? Math.trunc(value) : type === "number" ? value : null;
  return typeof value === "boolean" && type === "boolean" ? value : null;
}
