import { z } from "@hono/zod-openapi";
import { formatSequence } from "../log/row.ts";
import { dnsLabel } from "../settings/fields.ts";
import { sequence } from "../settings/status.ts";
import type { ClusterApp } from "./cluster-app.ts";
import { followEvents } from "./event-stream.ts";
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

const query = z.object({
  after: z.string().optional().describe("A sequence. By default a list starts at the oldest event, and a stream now."),
  watch: commaSeparated(dnsLabel).describe("Names of watches, separated by commas."),
  include: commaSeparated(z.enum(["oldObject", "patch"])).describe("oldObject, patch or both."),
  limit,
});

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
    async handle({ env, req, params, query: { after, watch: watches, include, limit } }) {
      const cluster = env.host.get(params.cluster);
      const { history, log } = cluster;
      for (const watch of watches) cluster.watches.get(watch);
      if (req.header("accept")?.includes("text/event-stream")) {
        const from = req.header("last-event-id") || after;
        return unchecked(followEvents(cluster, from ? history.position(from) : log.head, { watches, include }));
      }
      const from = after ? history.position(after) : log.horizon;
      const { events, next } = await history.page(from, { watches, include, limit });
      const items = events.map(({ json }) => json);
      return jsonList(items, { next: formatSequence(next), oldest: formatSequence(log.horizon) });
    },
  });
}
