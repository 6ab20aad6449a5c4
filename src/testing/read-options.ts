import { fieldTerms } from "../kube/selection.ts";
import { compileSelectors, type Matcher, SelectorError } from "../kube/selectors.ts";
import type { KubeObject } from "../kube/types.ts";
import type { SimulatedRequest } from "./request.ts";
import type { SimulatedResource } from "./resources.ts";
import { StatusError } from "./status.ts";

/** A test for the objects that a list or watch asks for. */
export function selection({ query, namespace }: SimulatedRequest, resource: SimulatedResource): Matcher {
  try {
    const selectable = ["metadata.name", "metadata.namespace", ...resource.selectableFields];
    const matches = compileSelectors(query);
    // As typed, since a real server takes no other spelling of a path.
    const fields = fieldTerms(query.fieldSelector).map((term) => term.replace(/!?=.*/s, "").trim());
    const unknown = fields.find((field) => !selectable.includes(field));
    if (unknown) throw new StatusError(400, `field label not supported: ${unknown}`);
    return (object) => (!namespace || object.metadata?.namespace === namespace) && matches(object);
  } catch (error) {
    throw error instanceof SelectorError ? new StatusError(400, error.message) : error;
  }
}

/** The version that was asked for. Zero stands for both "any" and "the latest". */
export function requestedVersion({ query: { resourceVersion = "" } }: SimulatedRequest): bigint {
  if (/^\d*$/.test(resourceVersion)) return BigInt(resourceVersion);
  throw new StatusError(400, `invalid resource version: "${resourceVersion}" is not a number`);
}

export function integerOption({ query }: SimulatedRequest, name: string): number {
  if (/^(-?\d+)?$/.test(query[name] ?? "")) return Number(query[name] ?? 0);
  throw new StatusError(400, `${name}: "${query[name]}" is not an integer`);
}

/** Whether the client asks for metadata alone. A list must ask for the list kind, and a watch must not. */
export function wantsMetadata({ headers, verb }: SimulatedRequest): boolean {
  const asked = /\bas=PartialObjectMetadata(List)?\b/.exec(headers.accept ?? "");
  if (asked && Boolean(asked[1]) !== (verb === "list")) {
    throw new StatusError(406, `a ${verb} cannot be answered ${asked[0]}`, { reason: "NotAcceptable" });
  }
  return asked !== null;
}

export function metadataOf({ metadata }: KubeObject): KubeObject {
  return { kind: "PartialObjectMetadata", apiVersion: "meta.k8s.io/v1", metadata };
}
