import { z } from "@hono/zod-openapi";
import { parseFieldSelector, parseLabelSelector } from "../../src/kube/selectors.ts";
import { isSet, leftOutByDefault } from "../../src/kube/sets.ts";
import { checked, dnsLabel, identifies, pointer } from "./fields.ts";

/** Each namespace of each watch is a connection with a buffer of its own. */
export const MAX_STREAMS = 1500;

export const labelSelector = checked(8192, parseLabelSelector);
export const fieldSelector = checked(8192, parseFieldSelector);

const resourceName = z
  .string()
  .trim()
  .max(320)
  .regex(
    /^(\*|(\*\.)?[a-z0-9][-a-z0-9.]*)$/i,
    "must be a name as kubectl takes it, such as pods or deployments.apps, or else * or *.GROUP",
  );

const fields = z.strictObject({
  resource: resourceName.describe(
    "As kubectl takes it, in any letter case, or * or *.GROUP for a set. It cannot be changed.",
  ),
  exclude: z
    .array(resourceName)
    .max(1000)
    .optional()
    .describe("The resources that a set leaves out, besides Secrets, Events and Leases."),
  include: z
    .array(
      resourceName.refine(leftOutByDefault, "must be secrets, events or leases. A set has the other kinds already"),
    )
    .max(10)
    .optional()
    .describe("Those of Secrets, Events and Leases that a set records all the same."),
  namespaces: z
    .array(dnsLabel)
    .min(1, "must name a namespace. Leave it out to watch all")
    .max(1000)
    .optional()
    .describe("All by default. A Role in each one is enough."),
  namespaceSelector: labelSelector
    .regex(/\S/, "must not be empty. Leave it out to watch all")
    .optional()
    .describe("A label selector over namespaces, in place of namespaces. It needs cluster-wide rights."),
  labelSelector: labelSelector.optional().describe("Sent to the server on list and watch."),
  fieldSelector: fieldSelector.optional().describe("Sent to the server on list and watch."),
  metadataOnly: z.boolean().default(false).describe("Ask the server for metadata alone."),
  drop: z
    .array(pointer.refine((path) => !identifies(path), "identifies the object, so it cannot be dropped"))
    .max(100)
    .default(["/metadata/managedFields"])
    .describe("JSON Pointers to remove before storing, from copies in annotations too. * is every item or key."),
  redactSecrets: z.boolean().default(true).describe("Store a keyed hash in place of each Secret value."),
  relistSeconds: z
    .int()
    .min(1)
    .max(365 * 86_400)
    .default(21_600)
    .describe("How often to check the cache against a full list."),
});

const ONLY_FOR_SETS = 'goes only with a set, such as resource: "*"';

function namesBoth({ exclude = [], include = [] }: z.output<typeof fields>): boolean {
  const included = include.map(leftOutByDefault);
  return exclude.map(leftOutByDefault).some((resource) => resource && included.includes(resource));
}

export const watchSettings = fields
  .refine(({ resource, exclude }) => !exclude || isSet(resource), { path: ["exclude"], error: ONLY_FOR_SETS })
  .refine(({ resource, include }) => !include || isSet(resource), { path: ["include"], error: ONLY_FOR_SETS })
  .refine((settings) => !namesBoth(settings), {
    path: ["include"],
    error: "names a resource that exclude names too. Take it out of one",
  })
  .refine(({ namespaces, namespaceSelector }) => !(namespaces && namespaceSelector), {
    path: ["namespaceSelector"],
    error: "cannot be given with namespaces. Set one of them to null",
  });

export type WatchSettings = z.output<typeof watchSettings>;
