import { apiVersionOf } from "../kube/types.ts";
import type { Exchange, Reply } from "./exchange.ts";
import { withGarbage } from "./faults.ts";
import { integerOption, metadataOf, requestedVersion, selection, wantsMetadata } from "./read-options.ts";
import { decodeContinuation, encodeContinuation } from "./request.ts";
import { invalidOptions, StatusError, tooLarge } from "./status.ts";
import type { SimulatedObject, Table } from "./table.ts";

const CHUNK_CHARACTERS = 32 * 1024;

export function list(exchange: Exchange, table: Table): Reply {
  const { request, store, behavior } = exchange;
  const { resource } = table;
  const matches = selection(request, resource);
  const asked = integerOption(request, "limit");
  // A list at version 0 comes from the watch cache, which does not page.
  const limit = asked <= 0 || resource.ignoresLimit || request.query.resourceVersion === "0" ? Infinity : asked;
  const { version, after } = startOf(exchange, table, asked > 0);
  const found = table.scan(version, { namespace: request.namespace, after, limit: limit + 1, matches });
  const last = found.length > limit ? found[limit - 1] : undefined;
  const page = (request.page ?? 1) + 1;
  const metadata = {
    resourceVersion: !resource.versioned ? undefined : behavior.emptyListVersion ? "" : `${version}`,
    continue: last && encodeContinuation({ version: `${version}`, after: last.key, page, epoch: store.epoch }),
  };
  const objects = found.slice(0, limit).map(({ object }) => object);
  const kind = `${resource.kind}List`;
  const apiVersion = apiVersionOf(resource);
  const opening = (fields: object): string => `${JSON.stringify(fields).slice(0, -1)},"items":[`;

  if (wantsMetadata(request)) {
    const head = opening({ kind: "PartialObjectMetadataList", apiVersion: "meta.k8s.io/v1", metadata });
    return { body: chunks(exchange, head, objects, metadataOf, "]}\n") };
  }
  if (resource.builtIn) {
    const bare = (object: SimulatedObject): object => ({ ...object, kind: undefined, apiVersion: undefined });
    return { body: chunks(exchange, opening({ kind, apiVersion, metadata }), objects, bare, "]}\n") };
  }
  const tail = JSON.stringify({ kind, metadata: { ...metadata, continue: metadata.continue ?? "" } }).slice(1);
  return { body: chunks(exchange, opening({ apiVersion }), objects, (object) => object, `],${tail}\n`) };
}

function startOf({ request, store }: Exchange, table: Table, paged: boolean): { version: bigint; after?: string } {
  const { resourceVersion, resourceVersionMatch: match, continue: token } = request.query;
  const wanted = requestedVersion(request);
  if (match && (token || !resourceVersion || !(match === "NotOlderThan" || (match === "Exact" && wanted > 0n)))) {
    throw invalidOptions("resourceVersionMatch must be Exact or NotOlderThan, with a resourceVersion and no continue");
  }
  if (token) {
    const continuation = decodeContinuation(token);
    if (!continuation) throw new StatusError(400, "invalid continue token");
    if (wanted > 0n) throw new StatusError(400, "specifying resource version is not allowed when using continue");
    if (continuation.epoch !== store.epoch) throw new StatusError(410, "The provided continue parameter is too old.");
    return { version: BigInt(continuation.version), after: continuation.after };
  }
  if (wanted > store.version) throw tooLarge(wanted, store.version);
  const exact = match ? match === "Exact" : paged && wanted > 0n;
  if (exact && wanted < table.oldest) {
    throw new StatusError(410, "The resourceVersion for the provided list is too old.");
  }
  return { version: exact ? wanted : store.version };
}

function* chunks(
  { fault }: Exchange,
  head: string,
  objects: SimulatedObject[],
  shape: (object: SimulatedObject) => object,
  tail: string,
): Generator<string> {
  let text = head;
  for (const [index, object] of objects.entries()) {
    text += (index > 0 ? "," : "") + withGarbage(fault, index, JSON.stringify(shape(object))).join(",");
    if (text.length < CHUNK_CHARACTERS) continue;
    yield text;
    text = "";
  }
  yield text + tail;
}
