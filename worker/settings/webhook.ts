import { z } from "@hono/zod-openapi";
import { compileExpression, compileJsonTemplate, TemplateError } from "../expression/index.ts";
import { checked, dnsLabel, filterExpression, headers, httpUrl, pointer, template, watchName } from "./fields.ts";
import { sensitive } from "./secrets.ts";

const HOUR = 3600;
const DAY = 24 * HOUR;
const expression = checked(4096, compileExpression);

export const signingSecret = z
  .string()
  .trim()
  .max(256, { abort: true })
  .regex(
    /^whsec_([A-Za-z0-9+/]{4}){5,}([A-Za-z0-9+/]{4}|[A-Za-z0-9+/]{3}=|[A-Za-z0-9+/]{2}==)$/,
    "must be whsec_ followed by at least 16 bytes in base64. Leave it out to have one generated",
  );
const period = z.number().positive().max(31_536_000);
const delay = z.number().min(0).max(604_800);
const routingKey = z
  .string()
  .trim()
  .regex(/^[\x21-\x7e]{1,256}$/, "must be an integration key, with no spaces");
const body = z.unknown().superRefine((json, context) => {
  try {
    compileJsonTemplate(json);
  } catch (error) {
    if (!(error instanceof TemplateError)) throw error;
    context.addIssue({ code: "custom", path: error.path, message: error.message });
  }
});

export const CHAT_FORMATS = ["slack", "teams", "discord"] as const;
/** The formats that each of these settings goes with. */
const FORMATS_OF = {
  message: ["slack"],
  text: [...CHAT_FORMATS, "pagerduty", "alertmanager", "otlp"],
  body: ["cloudevents"],
  routingKey: ["pagerduty"],
} as const;

export const webhookSettings = z
  .strictObject({
    url: sensitive("address", httpUrl.optional(), {
      description: "Where to POST. It can be left out with a binding, and for PagerDuty.",
    }),
    binding: z
      .string()
      .trim()
      .min(1)
      .max(128)
      .optional()
      .describe("A service binding or a Queue, in place of the network."),
    secret: sensitive("key", signingSecret.optional(), {
      description: "whsec_ and base64. A generated one is returned once.",
    }),
    headers: sensitive("credential", headers.optional(), { description: "Extra headers for each request." }),
    routingKey: sensitive("credential", routingKey.optional(), { description: "PagerDuty's integration key." }),
    watches: z.array(watchName).max(500).default([]).describe("The watches or sets whose events it gets."),
    alerts: z
      .array(z.union([z.literal("*"), dnsLabel], { error: 'must be the name of an alert, or "*"' }))
      .max(500)
      .default([])
      .describe('The alerts whose events it gets, or ["*"] for all.'),
    health: z.boolean().default(false).describe("Also say when a watch that it depends on stalls, and recovers."),
    repeatSeconds: z
      .number()
      .min(1)
      .max(31_536_000)
      .optional()
      .describe("Send an instance again at this interval, for as long as it fires."),
    types: z
      .array(z.enum(["added", "updated", "deleted"]))
      .min(1)
      .max(3)
      .default(["added", "updated", "deleted"])
      .describe("The event types to send."),
    existing: z.boolean().default(false).describe("Also send, as added, the objects that were already there."),
    trigger: z
      .union([z.enum(["any", "generation"]), z.array(pointer).min(1).max(100)], {
        error: 'must be "any", "generation" or a list of JSON Pointers such as ["/spec/replicas"]',
      })
      .default("any")
      .describe("Which updates count: any, a new generation, or a change at one of these JSON Pointers."),
    filter: filterExpression
      .optional()
      .describe("CEL over object, oldObject, type, alert, severity, owner and namespaceObject."),
    once: z
      .strictObject({ seconds: period, key: filterExpression.optional() })
      .optional()
      .describe("At most one event in this time for each UID and value of the CEL key."),
    include: z
      .array(z.enum(["oldObject", "patch"]))
      .max(2)
      .default([])
      .describe("Extra content for updates."),
    mode: z.enum(["every", "latest"]).default("every").describe("latest merges an object's waiting updates."),
    batch: z.int().min(1).max(1000).default(1).describe("The most events in a request. With otlp the default is 100."),
    concurrency: z
      .int()
      .min(1)
      .max(64)
      .default(16)
      .describe("The most requests in flight. One object's events still go one at a time."),
    ratePerSecond: z
      .number()
      .min(0.001)
      .max(10_000)
      .optional()
      .describe("The most requests a second. A service's format defaults to that service's limit."),
    format: z
      .enum(["cloudevents", ...CHAT_FORMATS, "pagerduty", "alertmanager", "otlp"])
      .default("cloudevents")
      .describe("The body's format."),
    message: expression.optional().describe("A CEL string that replaces the text of a Slack message."),
    text: template
      .optional()
      .describe("A template for a chat message, the summary in PagerDuty or Alertmanager, or an OTLP body."),
    showValues: z
      .boolean()
      .default(false)
      .describe(
        "Show every changed value in a chat, PagerDuty, Alertmanager or OTLP message, less what looks like a credential.",
      ),
    body: body.optional().describe("Any JSON, sent in place of the CloudEvent. Each string is a template."),
    retrySeconds: z
      .array(delay)
      .max(1000)
      .default([1, 5, 30, 120, 600, 1800, HOUR, 3 * HOUR, 7 * HOUR, 12 * HOUR, DAY, DAY])
      .describe("The delays between attempts. After the last attempt, the event is a dead letter."),
    timeoutSeconds: z.number().min(0.01).max(300).default(15).describe("The time allowed for one attempt."),
    paused: z.boolean().default(false).describe("Hold events, and lose none."),
  })
  .superRefine((settings, context) => {
    const { url, binding, watches, alerts, format, batch, message, text, showValues } = settings;
    const refuse = (field: string, message: string): void =>
      context.addIssue({ code: "custom", path: [field], message });
    if (url === undefined && binding === undefined && format !== "pagerduty") refuse("url", "is required");
    if (watches.length + alerts.length === 0) refuse("watches", "must name a watch, unless alerts names an alert");
    if (format === "alertmanager" && watches.length > 0)
      refuse("watches", "must be empty, since Alertmanager takes only alerts");
    if (settings.repeatSeconds && alerts.length === 0)
      refuse("repeatSeconds", "needs alerts, since only those are repeated");
    if (format !== "cloudevents" && format !== "otlp" && batch > 1)
      refuse("batch", `must be 1 with the ${format} format`);
    if (showValues && format === "cloudevents")
      refuse("showValues", "needs the format of a chat, of PagerDuty, of Alertmanager or of OTLP");
    if (message !== undefined && text !== undefined) refuse("message", "cannot be given with text");
    for (const [field, formats] of Object.entries<readonly string[]>(FORMATS_OF)) {
      if (settings[field as keyof typeof FORMATS_OF] === undefined || formats.includes(format)) continue;
      refuse(field, `needs format: ${formats.map((each) => `"${each}"`).join(" or ")}`);
    }
  });

export type WebhookSettings = z.output<typeof webhookSettings>;
