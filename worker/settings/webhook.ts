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
      description: "The URL to POST to. It is required unless `binding` is set or the format is `pagerduty`.",
    }),
    binding: z
      .string()
      .trim()
      .min(1)
      .max(128)
      .optional()
      .describe("The name of a service binding or a Queue to deliver through, in place of the network."),
    secret: sensitive("key", signingSecret.optional(), {
      description:
        "The signing secret: `whsec_` followed by base64. By default Watchpost generates one and shows it once, " +
        "and `null` generates another. A replaced secret also signs for 24 more hours.",
    }),
    headers: sensitive("credential", headers.optional(), { description: "Extra headers for each request." }),
    routingKey: sensitive("credential", routingKey.optional(), {
      description: "The integration key, for the `pagerduty` format.",
    }),
    watches: z
      .array(watchName)
      .max(500)
      .default([])
      .describe("The watches, sets or resources whose events to send. A webhook needs `watches`, `alerts` or both."),
    alerts: z
      .array(z.union([z.literal("*"), dnsLabel], { error: 'must be the name of an alert, or "*"' }))
      .max(500)
      .default([])
      .describe('The alerts whose events to send, or `["*"]` for all.'),
    health: z
      .boolean()
      .default(false)
      .describe(
        "Also send an event when a watch that the webhook depends on has been out of contact for five minutes, " +
          "and another when it recovers.",
      ),
    repeatSeconds: z
      .number()
      .min(1)
      .max(31_536_000)
      .optional()
      .describe("Send a reminder of each firing alert at this interval."),
    types: z
      .array(z.enum(["added", "updated", "deleted"]))
      .min(1)
      .max(3)
      .default(["added", "updated", "deleted"])
      .describe("The types of object event to send."),
    existing: z.boolean().default(false).describe("Also send the objects that already exist, as `added` events."),
    trigger: z
      .union([z.enum(["any", "generation"]), z.array(pointer).min(1).max(100)], {
        error: 'must be "any", "generation" or a list of JSON Pointers such as ["/spec/replicas"]',
      })
      .default("any")
      .describe(
        "Which updates to send: `any`, `generation` for those with a new generation, or a list of JSON Pointers " +
          "of which one must change. In a pointer, `*` matches every item or key.",
      ),
    filter: filterExpression
      .optional()
      .describe(
        "CEL that must be true for an event to be sent. It sees `object`, `oldObject`, `type`, `alert`, " +
          "`severity`, `owner` and `namespaceObject`.",
      ),
    once: z
      .strictObject({ seconds: period, key: filterExpression.optional() })
      .optional()
      .describe(
        "With `{seconds, key}`, send at most one event in that many seconds for each object UID. The optional " +
          "`key` is CEL, and each of its values is counted separately.",
      ),
    include: z
      .array(z.enum(["oldObject", "patch"]))
      .max(2)
      .default([])
      .describe(
        "What to add to an update: `oldObject`, `patch` or both. The patch is an RFC 6902 JSON Patch from the old " +
          "object to the new.",
      ),
    mode: z
      .enum(["every", "latest"])
      .default("every")
      .describe("`every` sends each update. `latest` merges the updates of one object that are waiting to be sent."),
    batch: z
      .int()
      .min(1)
      .max(1000)
      .default(1)
      .describe(
        "The most events in one request. Watchpost never waits to fill a batch. With the `otlp` format the " +
          "default is 100.",
      ),
    concurrency: z
      .int()
      .min(1)
      .max(64)
      .default(16)
      .describe("The most requests in flight. One object's events are still sent one at a time."),
    ratePerSecond: z
      .number()
      .min(0.001)
      .max(10_000)
      .optional()
      .describe(
        "The most requests a second. The chat and PagerDuty formats default to that service's limit, and the " +
          "others have no limit.",
      ),
    format: z
      .enum(["cloudevents", ...CHAT_FORMATS, "pagerduty", "alertmanager", "otlp"])
      .default("cloudevents")
      .describe(
        "The format of the body: `cloudevents`, `slack`, `teams`, `discord`, `pagerduty`, `alertmanager` or " +
          "`otlp`.",
      ),
    message: expression
      .optional()
      .describe("CEL that gives the plain text of a Slack message. It cannot be combined with `text`."),
    text: template
      .optional()
      .describe(
        "A template that replaces a chat message, the summary in PagerDuty or Alertmanager, or the body of an " +
          "OTLP record.",
      ),
    showValues: z
      .boolean()
      .default(false)
      .describe(
        "Show every changed value in a chat, PagerDuty, Alertmanager or OTLP message, except what looks like a " +
          "credential.",
      ),
    body: body.optional().describe("Any JSON, to send in place of the CloudEvent. Each string in it is a template."),
    retrySeconds: z
      .array(delay)
      .max(1000)
      .default([1, 5, 30, 120, 600, 1800, HOUR, 3 * HOUR, 7 * HOUR, 12 * HOUR, DAY, DAY])
      .describe(
        "The delays between attempts, each with up to a tenth added at random. The default makes 13 attempts over " +
          "about three days. After the last attempt, the event becomes a dead letter.",
      ),
    timeoutSeconds: z
      .number()
      .min(0.01)
      .max(300)
      .default(15)
      .describe(
        "The time allowed for one attempt. Cloudflare ends a request after about 125 s, so a longer time helps " +
          "only under `watchpost serve`.",
      ),
    paused: z.boolean().default(false).describe("Stop sending, and keep the events until the webhook is resumed."),
  })
  .superRefine((settings, context) => {
    const { url, binding, watches, alerts, format, batch, message, text, showValues } = settings;
    const refuse = (field: string, message: string): void =>
      context.addIssue({ code: "custom", path: [field], message });
    if (url === undefined && binding === undefined && format !== "pagerduty") refuse("url", "is required");
    if (watches.length + alerts.length === 0) refuse("watches", "must name a watch, unless the webhook gets an alert");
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
      refuse(field, `needs the format ${formats.join(" or ")}`);
    }
  });

export type WebhookSettings = z.output<typeof webhookSettings>;
