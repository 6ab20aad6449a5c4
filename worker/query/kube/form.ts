/** The forms in which a Kubernetes client can ask for objects: whole, their metadata, or as the rows of a table. */
import { type Column, columnsOf } from "../../../src/display/columns/index.ts";
import { parseExact } from "../../../src/kube/json.ts";
import { apiVersionOf, type KubeObject, type Resource } from "../../../src/kube/types.ts";
import type { View } from "../view.ts";

export type Form = { as: "object" | "metadata" } | { as: "table"; includeObject: "None" | "Metadata" | "Object" };

export interface Presenter {
  /** One object by itself. */
  one(body: string): string;
  /** One object in a list. */
  item(body: string): string;
  /** A list up to its first item. It ends with `]}`. */
  opening(metadata: object): string;
  /** The object of a bookmark. */
  bookmark(metadata: object): string;
}

const META = "meta.k8s.io/v1";
const PARTIAL = { apiVersion: META, kind: "PartialObjectMetadata" };

function partial(object: KubeObject): object {
  return { ...PARTIAL, metadata: object.metadata };
}

function opened(head: object, list: string): string {
  return `${JSON.stringify(head).slice(0, -1)},"${list}":[`;
}

export function presenterOf(form: Form, resource: Resource, view: View, now: () => number): Presenter {
  if (form.as === "table") {
    const columns = columnsOf(resource, view.watch.record.printerColumns);
    return table(columns, form.includeObject, () => view.at?.time ?? now());
  }
  const { apiVersion, kind } = form.as === "metadata" ? PARTIAL : { ...resource, apiVersion: apiVersionOf(resource) };
  const one = (body: string): string =>
    form.as === "metadata" ? JSON.stringify(partial(parseExact(body) as KubeObject)) : body;
  return {
    one,
    item: one,
    opening: (metadata) => opened({ kind: `${kind}List`, apiVersion, metadata }, "items"),
    bookmark: (metadata) => JSON.stringify({ kind, apiVersion, metadata }),
  };
}

function table(columns: Column[], includeObject: string, now: () => number): Presenter {
  const columnDefinitions = columns.map(({ cell: _, ...definition }) => definition);
  const opening = (metadata: object): string =>
    opened({ kind: "Table", apiVersion: META, metadata, columnDefinitions }, "rows");
  const row = (object: KubeObject): string =>
    JSON.stringify({
      cells: columns.map(({ cell }) => cell(object, now())),
      object: includeObject === "None" ? null : includeObject === "Object" ? object : partial(object),
    });
  return {
    one(body) {
      const object = parseExact(body) as KubeObject;
      return `${opening({ resourceVersion: object.metadata?.resourceVersion })}${row(object)}]}`;
    },
    item: (body) => row(parseExact(body) as KubeObject),
    opening,
    bookmark: (metadata) => `${opening(metadata)}]}`,
  };
}

/** A failure as Kubernetes clients read it. */
export function statusOf(code: number, reason: string, message: string): object {
  // client-go knows by this cause that it should ask again with no version.
  const details = code === 504 ? { causes: [{ reason: "ResourceVersionTooLarge", message }] } : undefined;
  return { kind: "Status", apiVersion: "v1", metadata: {}, status: "Failure", message, reason, details, code };
}
