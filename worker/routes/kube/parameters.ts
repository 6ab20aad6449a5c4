/** What a Kubernetes client's request says, and the combinations that an API server refuses too. */
import { z } from "@hono/zod-openapi";
import type { Form } from "../../query/index.ts";
import { objectsQuery } from "../http/schemas.ts";

const flag = z.string().transform((text) => !/^(0|false)$/i.test(text));

export const readQuery = objectsQuery
  .omit({ namespace: true })
  .extend({
    limit: z.coerce.number().int().min(0).default(0).describe("The most items in a page. With none, all are streamed."),
    resourceVersion: z.string().max(256).optional(),
    resourceVersionMatch: z.enum(["Exact", "NotOlderThan"]).optional(),
    watch: flag.default(false),
    allowWatchBookmarks: flag.default(false),
    sendInitialEvents: flag.optional(),
    timeoutSeconds: z.coerce.number().int().min(0).optional(),
    includeObject: z.enum(["None", "Metadata", "Object"]).default("Metadata").describe("What a table's rows hold."),
  })
  .superRefine((query, context) => {
    const { watch, resourceVersion: version, resourceVersionMatch: match, sendInitialEvents } = query;
    const isStreaming = sendInitialEvents !== undefined;
    const mistakes: [field: string, isMade: unknown, message: string][] = [
      ["resourceVersion", query.continue && version && version !== "0", "cannot be given with continue"],
      ["resourceVersionMatch", !watch && match && !version, "needs a resourceVersion"],
      ["resourceVersionMatch", !watch && match && query.continue, "cannot be given with continue"],
      ["resourceVersionMatch", !watch && match === "Exact" && version === "0", 'cannot be Exact for the version "0"'],
      ["resourceVersionMatch", watch && match && !isStreaming, "goes with a watch only beside sendInitialEvents"],
      ["sendInitialEvents", isStreaming && (!watch || match !== "NotOlderThan"), "needs watch and NotOlderThan"],
    ];
    for (const [field, isMade, message] of mistakes) {
      if (isMade) context.addIssue({ code: "custom", path: [field], message });
    }
  });

/** The first form in `Accept` that can be served. */
export function formOf(accept = "", includeObject: z.output<typeof readQuery>["includeObject"]): Form {
  const unservable = /protobuf|cbor|v=v1beta1|as=(?!PartialObjectMetadata|Table)/;
  const type = accept.split(",").find((each) => !unservable.test(each)) ?? "";
  if (type.includes("as=Table")) return { as: "table", includeObject };
  return { as: type.includes("as=PartialObjectMetadata") ? "metadata" : "object" };
}
