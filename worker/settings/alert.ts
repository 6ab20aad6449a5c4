import { z } from "@hono/zod-openapi";
import { compileExpression } from "../expression/index.ts";
import { checked, template, watchName } from "./fields.ts";

export type { AlertData, EndCause, Owner, StallData } from "../../src/receiver/events.ts";

export const ALERT_VARIABLES = ["object", "owner"];

const expression = checked(4096, (source) => compileExpression(source, ALERT_VARIABLES));
const seconds = z.number().min(0).max(31_536_000).default(0);

export const alertSettings = z.strictObject({
  watch: watchName.describe("The watch or set whose objects it judges, those already there included."),
  when: expression.describe("CEL over object and owner. One that fails on an object is false."),
  forSeconds: seconds.describe("How long it must hold before the alert fires."),
  resolveSeconds: seconds.describe(
    "How long it must be false to resolve. A shorter break does not restart forSeconds.",
  ),
  groupBy: expression.optional().describe("A CEL string. Objects with one value share one instance."),
  summary: template.optional().describe("A template."),
  severity: z
    .enum(["critical", "error", "warning", "info"])
    .default("error")
    .describe("It is passed on in the events."),
});

export type AlertSettings = z.output<typeof alertSettings>;
