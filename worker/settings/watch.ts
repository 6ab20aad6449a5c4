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
    "The resource as kubectl takes it, such as `pods`, `po` or `deployments.apps`. `*` or `*.GROUP` makes a " +
      "set, which watches every kind in the cluster or in that API group. The watch waits for a CRD that is not " +
      "installed yet. This setting cannot be changed.",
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
    .describe("Which of `secrets`, `events` and `leases` a set records. By default it records none of them."),
  namespaces: z
    .array(dnsLabel)
    .min(1, "must name a namespace. Leave it out to watch all")
    .max(1000)
    .optional()
    .describe("The namespaces to watch, or all by default. A Role in each one is enough."),
  namespaceSelector: labelSelector
    .regex(/\S/, "must not be empty. Leave it out to watch all")
    .optional()
    .describe("A label selector that chooses the namespaces, in place of `namespaces`. It needs cluster-wide rights."),
  labelSelector: labelSelector.optional().describe("A label selector, which the API server evaluates."),
  fieldSelector: fieldSelector.optional().describe("A field selector, which the API server evaluates."),
  metadataOnly: z.boolean().default(false).describe("Fetch and store only each object's metadata."),
  drop: z
    .array(pointer.refine((path) => !identifies(path), "identifies the object, so it cannot be dropped"))
    .max(100)
    .default(["/metadata/managedFields"])
    .describe(
      "JSON Pointers to the fields to remove before storing, where `*` matches every item or key. A change to " +
        "these fields alone gives no event. A manifest in an annotation loses the same fields, and an annotation " +
        "with any other copy of them is removed. The fields that identify an object cannot be dropped.",
    ),
  redactSecrets: z
    .boolean()
    .default(true)
    .describe(
      "Store `redacted:` and a keyed hash in place of each Secret value, and of each annotation that repeats one.",
    ),
  relistSeconds: z
    .int()
    .min(1)
    .max(365 * 86_400)
    .default(21_600)
    .describe("How often to check the cache against a full list."),
});

const ONLY_FOR_SETS = "goes only with a set, whose resource is * or *.GROUP";

function namesBoth({ exclude = [], include = [] }: z.output<typeof fields>): boolean {
  const included = include.map(leftOutByDefault);
  return exclude.map(leftOutByDefault).some((resource) => resource && included.includes(resource));
}

export const watchSettings = fields
  .refine(({ resource, exclude }) => !exclude || isSet(resource), { path: ["exclude"], error: ONLY_FOR_SETS })
  .refine(({ resource, include }) => !include || isSet(resource), { path: ["include"], error: ONLY_FOR_SETS })
  .refine((settings) => !namesBoth(settings), {
    path: ["include"],
    error: "names a kind that is also excluded. Take it out of one list",
  })
  .refine(({ namespaces, namespaceSelector }) => !(namespaces && namespaceSelector), {
    path: ["namespaceSelector"],
    error: "cannot be given with namespaces by name. Remove one of the two",
  });

export type WatchSettings = z.output<typeof watchSettings>;
