/** The shapes that several routes share. */
import { z } from "@hono/zod-openapi";
import { looseFieldSelector } from "../../../src/kube/selectors.ts";
import {
  counts,
  fieldSelector,
  labelSelector,
  OF_OBJECTS,
  questionOver,
  sequence,
  watchName,
} from "../../settings/index.ts";
import { moment } from "./moment.ts";

export function listOf<Item extends z.ZodType>(item: Item): z.ZodObject<{ items: z.ZodArray<Item> }> {
  return z.object({ items: z.array(item) });
}

/** A page that has `counts` in place of its `items` where `countBy` is given. */
export function orCounts<Shape extends { items: z.ZodType }>(
  page: z.ZodObject<Shape>,
): z.ZodObject<Omit<Shape, "items"> & { items: z.ZodOptional<Shape["items"]>; counts: z.ZodOptional<typeof counts> }> {
  const items = page.shape.items.optional().describe("Absent with countBy.");
  return z.object({ ...page.shape, items, counts: counts.optional() }) as never;
}

export const limit = z.coerce
  .number()
  .int()
  .min(1)
  .max(1_000_000)
  .default(500)
  .describe("The most items in a page. A page also ends at 4 MiB.");

export const pageQuery = z.object({ limit, continue: z.string().max(4096).optional() });
export const pageMetadata = z.object({ continue: z.string().optional().describe("Absent on the last page.") });

export const namespace = z
  .string()
  .trim()
  .max(253)
  .refine((text) => !/^[\w-]+[\s,][\w\s,-]*$/.test(text), "must be one namespace. Leave it out for all");

export const subject = z
  .string({ error: "is required, as namespace/name" })
  .trim()
  .max(1024)
  .describe("A cached object, as namespace/name.");

export const resource = z
  .string({ error: "is required, such as deployments" })
  .trim()
  .toLowerCase()
  .pipe(watchName)
  .describe("A resource as kubectl names it, or a watch.");

export const objectsQuery = pageQuery.extend({
  namespace: namespace.optional(),
  labelSelector: labelSelector.optional().describe("The whole Kubernetes grammar."),
  fieldSelector: fieldSelector
    .overwrite(looseFieldSelector)
    .optional()
    .describe("Any path, such as status.phase!=Running."),
  ...questionOver(OF_OBJECTS),
  at: moment.optional(),
});

export const kubeObject = z.record(z.string(), z.unknown()).meta({ id: "KubernetesObject" });

export const cloudEvent = z
  .object({
    specversion: z.literal("1.0"),
    id: z.string(),
    source: z.string(),
    type: z.string(),
    subject: z.string().optional().describe("An alert that spans namespaces has none."),
    time: z.string(),
    sequence,
    datacontenttype: z.string(),
    data: z.looseObject({
      cause: z
        .enum(["watch", "relist", "existing", "rewind", "scope", "cleared", "deleted", "unwatched", "replaced"])
        .optional()
        .describe("Only firing has none."),
      manager: z.string().optional().describe("The field manager that made the change, where that can be told."),
      user: z.string().optional().describe("Who made it, once the audit record has arrived."),
      impersonatedBy: z.string().optional().describe("Who acted as that user."),
      happenedAfter: z.string().optional().describe("For a change that was found late, the last contact before it."),
      happenedAt: z.string().optional().describe("With that, the time that the object itself gives for the change."),
      object: kubeObject,
      oldObject: kubeObject.optional(),
      patch: z.array(z.record(z.string(), z.unknown())).optional(),
      finalStateUnknown: z.boolean().optional(),
      gone: z.boolean().optional(),
    }),
  })
  .meta({ id: "Event" });
