/** Before it shows a kind, k9s asks whether it may. So does `kubectl auth can-i`. Both write the question as protobuf. */
import { BinaryReader, WireType } from "@bufbuild/protobuf/wire";
import { z } from "@hono/zod-openapi";
import { parseSettings } from "../../settings/index.ts";
import { readJson } from "../http/body.ts";
import { Problem } from "../http/problem.ts";

export const ACCESS_REVIEWS = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews";

const text = z.string().default("");
/** In the order of their field numbers. */
const attributes = z.object({
  namespace: text,
  verb: text,
  group: text,
  version: text,
  resource: text,
  subresource: text,
});
export const accessReview = z.object({ spec: z.object({ resourceAttributes: attributes.prefault({}) }) });

/** After four bytes of magic: the envelope's `raw`, the review's `spec`, and its `resourceAttributes`. */
const PROTOBUF = { magic: 4, path: [2, 2, 1] };
const decoder = new TextDecoder();

export async function readAccessReview(request: Request): Promise<z.output<typeof accessReview>> {
  if (!request.headers.get("content-type")?.includes("protobuf"))
    return parseSettings(accessReview, await readJson(request));
  const envelope: Uint8Array = new Uint8Array(await request.arrayBuffer()).subarray(PROTOBUF.magic);
  const message = PROTOBUF.path.reduce(fieldOf, envelope);
  const fields = Object.keys(attributes.shape).map((name, index) => [
    name,
    decoder.decode(fieldOf(message, index + 1)),
  ]);
  return { spec: { resourceAttributes: Object.fromEntries(fields) } };
}

/** A string or a message. One that is absent is empty. */
function fieldOf(message: Uint8Array, wanted: number): Uint8Array {
  try {
    for (const reader = new BinaryReader(message); reader.pos < reader.len; ) {
      const [number, type] = reader.tag();
      if (number === wanted && type === WireType.LengthDelimited) return reader.bytes();
      reader.skip(type, number);
    }
    return new Uint8Array();
  } catch {
    throw new Problem(400, "body: is not a SelfSubjectAccessReview in protobuf.");
  }
}
