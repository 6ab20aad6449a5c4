import { z } from "@hono/zod-openapi";
import { dnsLabel, watchName } from "./fields.ts";

/** Each isolate keeps every token's scope in memory. */
const MAX_SCOPE_BYTES = 16 * 1024;

function names(name: z.ZodString, noun: string): z.ZodOptional<z.ZodArray<z.ZodString>> {
  return z.array(name).min(1, `must name a ${noun}. Leave it out for all`).optional();
}

export const tokenSettings = z
  .strictObject({
    access: z
      .enum(["read", "write", "audit"])
      .default("read")
      .describe(
        "`read` may only read. `write` may also manage its clusters, with their watches, alerts, silences and " +
          "webhooks. `audit` may only send audit records.",
      ),
    clusters: names(dnsLabel, "cluster").describe("The clusters that the token may use, or all by default."),
    watches: names(watchName, "watch").describe(
      "The watches that a `read` token may see, or all by default. Name a watch, a set, or one watch of a set, " +
        "such as `all.pods`.",
    ),
    namespaces: names(dnsLabel, "namespace").describe(
      "The namespaces that a `read` token may see, or all by default. A token with this setting sees no " +
        "cluster-scoped object.",
    ),
    expiresAt: z.iso
      .datetime({ offset: true, error: "must be an RFC 3339 time, such as 2026-01-31T10:05:00Z" })
      .optional()
      .describe("When the token expires, as an RFC 3339 time. By default it never does."),
  })
  .superRefine((settings, context) => {
    for (const field of ["watches", "namespaces"] as const) {
      if (settings.access !== "read" && settings[field])
        context.addIssue({ code: "custom", path: [field], message: "is only for a token that reads" });
    }
    if (JSON.stringify(settings).length > MAX_SCOPE_BYTES)
      context.addIssue({ code: "custom", message: `a token has at most ${MAX_SCOPE_BYTES / 1024} KiB of names` });
  });

export const tokenStatus = z.object({
  phase: z.enum(["active", "expired"]),
  createdAt: z.string().meta({ format: "date-time" }),
});

export type TokenSettings = z.output<typeof tokenSettings>;
