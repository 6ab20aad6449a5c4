import { applyMergePatch, isRecord, parseExact, parseOrUndefined } from "../kube/json.ts";
import { joinKey, type KubeObject, type ObjectMeta } from "../kube/types.ts";
import { jsonReply, type Reply } from "./exchange.ts";
import type { Registry } from "./registry.ts";
import type { SimulatedRequest } from "./request.ts";
import { StatusError } from "./status.ts";
import type { Table } from "./table.ts";

/** Answers POST, PUT, PATCH and DELETE. */
export function write(request: SimulatedRequest, table: Table, registry: Registry): Reply {
  const { method, name, namespace, subresource } = request;
  const { resource } = table;
  if (method === "POST" && !name && Boolean(namespace) === resource.namespaced) {
    return jsonReply(registry.create(table, addressed(request, bodyOf(request)), "main"), 201);
  }
  const key = joinKey(namespace, name ?? "");
  const part = subresource ? "status" : "main";

  if (method === "PUT" && name) {
    const object = addressed(request, bodyOf(request));
    registry.read(table, key);
    if (!resource.builtIn && resource.versioned && !object.metadata?.resourceVersion) {
      throw new StatusError(422, "metadata.resourceVersion: Invalid value: must be specified for an update");
    }
    return jsonReply(registry.update(table, object, part));
  }
  if (method === "PATCH" && name) {
    if (!request.headers["content-type"]?.startsWith("application/merge-patch+json")) {
      throw new StatusError(415, "the simulated server takes only application/merge-patch+json");
    }
    const current = registry.read(table, key);
    const object = addressed(request, applyMergePatch(current, bodyOf(request)) as KubeObject);
    const { uid, ...metadata } = object.metadata ?? {};
    // In a patch a UID is no precondition, only an immutable field, and a custom resource's status ignores even that.
    const sameVersion =
      (metadata.resourceVersion || current.metadata.resourceVersion) === current.metadata.resourceVersion;
    if (uid && uid !== current.metadata.uid && sameVersion && (resource.builtIn || part === "main")) {
      throw new StatusError(422, `${resource.kind} "${name}" is invalid: metadata.uid: field is immutable`);
    }
    return jsonReply(registry.update(table, { ...object, metadata }, part));
  }
  if (method === "DELETE" && name && !subresource) {
    const preconditions = request.body ? bodyOf(request).preconditions : undefined;
    const object = registry.delete(table, key, (preconditions ?? {}) as ObjectMeta);
    if (table.get(key) || resource.kind === "Pod") return jsonReply(object);
    const details = { name, group: resource.group || undefined, kind: resource.plural, uid: object.metadata.uid };
    return jsonReply({ kind: "Status", apiVersion: "v1", metadata: {}, status: "Success", details });
  }
  throw new StatusError(405, "the server does not allow this method on the requested resource");
}

function bodyOf({ body }: SimulatedRequest): Record<string, unknown> {
  const value = parseOrUndefined(body, parseExact);
  if (isRecord(value)) return value;
  throw new StatusError(400, "the body of the request is not a JSON object");
}

/** The object with the URL's namespace, which it must not contradict. */
function addressed({ name, namespace }: SimulatedRequest, object: KubeObject): KubeObject {
  if (name && object.metadata?.name !== name) {
    throw new StatusError(400, `the name of the object (${object.metadata?.name}) does not match the URL (${name})`);
  }
  if (namespace && (object.metadata?.namespace || namespace) !== namespace) {
    throw new StatusError(400, "the namespace of the object does not match the namespace of the request");
  }
  return { ...object, metadata: { ...object.metadata, namespace } };
}
