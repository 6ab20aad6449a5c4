import { z } from "@hono/zod-openapi";
import { labelOf } from "../../src/display/causes.ts";
import { takeEventList } from "../audit/index.ts";
import { auditCounts, masked, related, why } from "../settings/index.ts";
import { type ClusterApp, clusterOf, readerOf } from "./http/in-cluster.ts";
import { isInOrder, moment, OUT_OF_ORDER } from "./http/moment.ts";
import { route } from "./http/route.ts";
import { resource, subject } from "./http/schemas.ts";

const path = "/v1/clusters/{cluster}";
const about = z.object({
  resource,
  subject,
});

export function addWhyRoutes(app: ClusterApp): void {
  route(app, "get", `${path}/why`, {
    summary: "List what someone changed, of an object and of what it depends on",
    needs: "share",
    query: about
      .extend({
        since: moment.optional().describe("By default, an hour before until."),
        until: moment.optional().describe("By default, now."),
        masked,
      })
      .refine(isInOrder, OUT_OF_ORDER),
    answer: why,
    handle(call) {
      const reader = readerOf(call);
      const answer = reader.queries.relations.why({ ...call.query, watches: reader.resolve(call.query.resource) });
      const own = (call.query.until ? [] : reader.firing()).filter(
        ({ owner }) => owner && labelOf(owner) === labelOf(answer.object),
      );
      return { ...answer, firing: own.length > 0 ? [...new Set(own.map(({ alert }) => alert))] : undefined };
    },
  });
  route(app, "get", `${path}/related`, {
    summary: "List what an object depends on, and what depends on it",
    needs: "share",
    query: about.extend({ at: moment.optional() }),
    answer: related,
    handle(call) {
      const reader = readerOf(call);
      return reader.queries.relations.related({ ...call.query, watches: reader.resolve(call.query.resource) });
    },
  });
  route(app, "post", `${path}/audit`, {
    summary: "Take the API server's audit records, for the names behind changes",
    needs: "audit",
    query: z.object({ timeout: z.string().optional().describe("The API server sends it. It has no effect.") }),
    body: z.looseObject({ kind: z.literal("EventList"), items: z.array(z.looseObject({})) }),
    answer: auditCounts,
    handle: (call) => takeEventList(clusterOf(call).authors, call.req.raw.body ?? new Blob([]).stream()),
  });
}
