import { z } from "@hono/zod-openapi";
import { Refusal } from "../base/refusal.ts";
import { dnsLabel, filterExpression, parseSettings } from "./fields.ts";

/** People also type a space for the T, and leave out the seconds or the zone's colon. It is kept in UTC. */
const moment = z
  .string()
  .overwrite((text) =>
    text
      .trim()
      .toUpperCase()
      .replace(" ", "T")
      .replace(/T\d\d:\d\d(?=[Z+-])/, "$&:00")
      .replace(/([+-]\d\d)(\d\d)$/, "$1:$2"),
  )
  .pipe(
    z.iso
      .datetime({ offset: true, error: "must be a time with its zone, such as 2030-01-31T10:05:00Z" })
      .overwrite((text) => new Date(text).toJSON() ?? text),
  );
const names = z.array(dnsLabel).min(1).max(500).optional();

export const silenceSettings = z.strictObject({
  alerts: names.describe("The names of the alerts to silence, or all by default."),
  namespaces: names.describe(
    "Silence an alert only if all the objects that it fires for are in these namespaces. A node is in no " +
      "namespace.",
  ),
  when: filterExpression
    .optional()
    .describe(
      "CEL with the variables of a webhook's `filter`. It must be true for every object that the alert fires " +
        "for. If it fails, nothing is silenced.",
    ),
  startsAt: moment.optional().describe("When the silence begins, as an RFC 3339 time. By default it begins at once."),
  endsAt: moment.describe("When the silence ends and is deleted, as an RFC 3339 time in the future."),
  reason: z.string().trim().max(1000).optional().describe("A note for whoever sees the silence."),
});

export type SilenceSettings = z.output<typeof silenceSettings>;

export function checkSilence(body: unknown, now: number): SilenceSettings {
  const settings = parseSettings(silenceSettings, body);
  const end = Date.parse(settings.endsAt);
  if (end <= now) throw Refusal.ofField("endsAt", `has passed. It is ${new Date(now).toISOString()} now`);
  if (end <= Date.parse(settings.startsAt ?? "")) throw Refusal.ofField("endsAt", "must be after startsAt");
  return settings;
}
