/** What the questions about many objects take, and what they answer. */
import { z } from "@hono/zod-openapi";
import { compileExpression } from "../expression/index.ts";
import { checked } from "./fields.ts";
import { fieldChanges, gap, identity, sequence } from "./status.ts";

export const OF_OBJECTS = ["object"];
export const OF_EVENTS = ["object", "oldObject", "type"];

export const masked = z
  .stringbool()
  .optional()
  .describe(
    "Mask what looks like a credential in changes, and in the objects that where, countBy and fieldSelector see.",
  );

type Expression = z.ZodOptional<z.ZodString>;

/** The parameters of a list that take CEL over these variables. */
export function questionOver(variables: string[]): { where: Expression; countBy: Expression; masked: typeof masked } {
  const expression = checked(4096, (source) => compileExpression(source, variables)).optional();
  return {
    where: expression.describe(`CEL over ${variables.join(", ")} that must be true.`),
    countBy: expression.describe(
      "CEL that gives a string or a list of strings. The answer then counts each, and lists nothing.",
    ),
    masked,
  };
}

export interface Question {
  where?: string | undefined;
  countBy?: string | undefined;
  masked?: boolean | undefined;
}

export const failures = z.object({
  failed: z.int().optional().describe("With where or countBy: how many are left out because it failed on them."),
  failure: z.string().optional().describe("The first of those, and why."),
});

export const counts = z.array(z.object({ value: z.string(), count: z.int() })).describe("The largest is first.");

const moment = z.object({ time: z.string(), sequence });
const next = z.object({ continue: z.string().optional().describe("Absent on the last page.") });
const incomplete = z
  .array(z.object({ watch: z.string(), detail: z.string() }))
  .describe("The watches of which the answer has nothing, or only a part, and why.");
const resources = z.array(z.string()).describe("Those that were searched, such as deployments.apps.");
const made = z.int().describe("How many objects are left out because a controller or the server makes them.");

export const diff = z.object({
  items: z.array(
    z.object({
      object: identity,
      type: z.enum(["added", "updated", "deleted", "recreated"]),
      unmatched: z.literal(true).optional().describe("It may only have left the watch's selector."),
      ...fieldChanges,
    }),
  ),
  from: moment,
  to: moment,
  resources,
  made,
  incomplete,
  gaps: z.array(gap).describe("The gaps in which either moment lies."),
  metadata: next,
});

const kubeObject = z.record(z.string(), z.unknown());

export const manifests = z.object({
  items: z.array(
    z.object({
      object: identity,
      resource: z.string(),
      manifest: kubeObject,
      partial: z.literal(true).optional().describe("Some of the object is redacted, or may have been dropped."),
      present: kubeObject.optional().describe("Apply this first. Only then does kubectl remove what was added since."),
      unfit: z.string().optional().describe("Why the manifest must not be applied as it is."),
      notes: z.array(z.string()).describe("What it does not bring back."),
    }),
  ),
  at: moment,
  resources,
  unrecorded: z.array(identity).describe("Objects that the items need, and that no watch holds."),
  made,
  incomplete,
  gaps: z.array(gap),
  metadata: next,
});

export type Failures = z.output<typeof failures>;
export type Counts = z.output<typeof counts>;
export type Diff = z.output<typeof diff>;
export type Manifests = z.output<typeof manifests>;
