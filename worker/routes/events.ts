import { z } from "@hono/zod-openapi";
import { dnsLabel, sequence } from "../settings/index.ts";
import type { ClusterApp } from "./cluster-app.ts";
import { jsonList, unchecked } from "./responses.ts";
import { route } from "./route.ts";
import { cloudEvent, limit, listOf } from "./schemas.ts";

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
    watch: commaSeparated(dnsLabel).describe("Names of watches, separated by commas."),
    include: commaSeparated(z.enum(["oldObject", "patch"])).describe("oldObject, patch or both."),
    limit,
  })
  .refine(({ after, last }) => !after || last === undefined, { path: ["last"], error: "cannot be given with after" });

const page = listOf(cloudEvent).extend({
  next: sequence.describe("The after of the next request."),
  oldest: sequence.describe("The oldest position that after can take."),
});

export function addEventRoutes(app: ClusterApp): void {
  route(app, "get", "/v1/clusters/{cluster}/events", {
    summary: "List events, or follow them with Accept: text/event-stream",
    query,
    answer: page,
    text: "text/event-stream",
    async handle({ env, req, params, query: { watch: watches, limit, ...rest } }) {
      const { events, streams } = env.host.get(params.cluster).queries;
      if (!req.header("accept")?.includes("text/event-stream")) {
        const { items, ...positions } = await events.list({ ...rest, watches, limit });
        return jsonList(items, positions);
      }
      const { readable, writable } = new IdentityTransformStream();
      await streams.follow({ ...rest, watches, after: req.header("last-event-id") || rest.after }, writable);
      const headers = { "content-type": "text/event-stream", "cache-control": "no-store" };
      return unchecked(new Response(readable, { headers }));
    },
  });
}
