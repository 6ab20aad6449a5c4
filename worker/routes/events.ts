import { z } from "@hono/zod-openapi";
import { Refusal } from "../base/refusal.ts";
import { dnsLabel, failures, gap, OF_EVENTS, questionOver, sequence, watchName } from "../settings/index.ts";
import { type ClusterApp, readerOf } from "./http/in-cluster.ts";
import { isInOrder, moment, OUT_OF_ORDER } from "./http/moment.ts";
import { gapsHeader, jsonList, unchecked } from "./http/responses.ts";
import { route } from "./http/route.ts";
import { cloudEvent, limit, listOf, namespace, orCounts } from "./http/schemas.ts";

function commaSeparated<Item extends z.ZodType<unknown, string>>(item: Item): z.ZodType<z.output<Item>[]> {
  return z
    .string()
    .optional()
    .transform((text) => text?.split(",") ?? [])
    .pipe(z.array(item));
}

const query = z
  .object({
    after: z
      .string()
      .optional()
      .describe("A sequence. By default a list starts at the oldest event, and a stream now."),
    last: z.coerce.number().int().min(0).max(10_000).optional().describe("Start this many events before the end."),
    watch: commaSeparated(watchName).describe("Names of watches, sets or resources, separated by commas."),
    except: commaSeparated(watchName).describe("The same, to leave out."),
    alert: commaSeparated(
      z.union([z.literal("*"), dnsLabel], { error: 'must be the name of an alert, or "*"' }),
    ).describe("Names of alerts, or *. Without watch, it gives their events alone."),
    instance: z.string().trim().max(200).optional().describe("With alert, only the events of this instance."),
    since: moment.optional().describe("Only events at or after this moment: an RFC 3339 time, or a sequence."),
    until: moment.optional().describe("Only events at or before this moment. A stream ends there."),
    namespace: namespace.optional(),
    subject: z.string().trim().max(1024).optional().describe("One object, as namespace/name."),
    search: z
      .string()
      .trim()
      .toLowerCase()
      .max(1024)
      .optional()
      .describe("Text that namespace/name contains, in any letter case."),
    causes: z.stringbool().optional().describe("Only the changes that someone decided."),
    user: z.string().trim().max(1024).optional().describe("Only the changes that this user made, or made as another."),
    order: z.enum(["asc", "desc"]).default("asc").describe("With desc, next and after lead back in time."),
    include: commaSeparated(z.enum(["oldObject", "patch"])).describe("oldObject, patch or both."),
    existing: z
      .stringbool()
      .optional()
      .describe("In a list of changes alone: also the objects that a wider watch took in."),
    ...questionOver(OF_EVENTS),
    limit,
  })
  .refine(isInOrder, OUT_OF_ORDER)
  .refine(({ instance, alert }) => !instance || alert.length > 0, { path: ["instance"], error: "needs alert" })
  .refine(({ after, last }) => !after || last === undefined, { path: ["last"], error: "cannot be given with after" })
  .refine(({ order, last }) => order === "asc" || last === undefined, {
    path: ["last"],
    error: "goes only with asc. Use limit",
  });

const page = listOf(cloudEvent).extend({
  next: sequence.describe("The after of the next request."),
  more: z.boolean().describe("Whether more events are there already."),
  oldest: sequence.describe("The oldest position that after can take."),
  gaps: z.array(gap).describe("What the watches did not see of the asked time."),
  metadata: failures.optional(),
});

export function addEventRoutes(app: ClusterApp): void {
  route(app, "get", "/v1/clusters/{cluster}/events", {
    summary: "List events, or follow them with Accept: text/event-stream",
    needs: "share",
    query,
    answer: orCounts(page),
    text: "text/event-stream",
    async handle(call) {
      const { req, query } = call;
      const { watch, except, alert: alerts, limit, order, ...others } = query;
      const reader = readerOf(call);
      const watches = watch.flatMap((name) => reader.resolve(name));
      const rest = { ...others, except: except.flatMap((name) => reader.resolve(name)) };
      const { events, streams } = reader.queries;
      if (!req.header("accept")?.includes("text/event-stream")) {
        const { items, sifted, ...positions } = await events.list({ ...rest, watches, alerts, limit, order });
        const { counts, ...metadata } = sifted ?? {};
        return jsonList(items, { counts, ...positions, metadata: sifted && metadata });
      }
      if (rest.countBy) throw Refusal.ofField("countBy", "a live stream has no end to count to. Leave it out");
      if (order === "desc") throw Refusal.ofField("order", "a live stream goes only forward. Leave it out");
      const feed = await events.feed({ ...rest, watches, alerts, after: req.header("last-event-id") || rest.after });
      const { readable, writable } = new IdentityTransformStream();
      await streams.follow(feed, writable);
      const gaps = events.gaps({ ...rest, watches, alerts }, feed.start.seq);
      const headers = { "content-type": "text/event-stream", "cache-control": "no-store", ...gapsHeader(gaps) };
      return unchecked(new Response(readable, { headers }));
    },
  });
}
