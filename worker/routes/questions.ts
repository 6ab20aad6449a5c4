import { z } from "@hono/zod-openapi";
import type { ClusterReader } from "../cluster/index.ts";
import { diff, manifests, masked } from "../settings/index.ts";
import { type ClusterApp, readerOf } from "./http/in-cluster.ts";
import { moment } from "./http/moment.ts";
import { route } from "./http/route.ts";
import { namespace, pageQuery, resource, subject } from "./http/schemas.ts";

const path = "/v1/clusters/{cluster}";
const survey = pageQuery.extend({ namespace: namespace.optional(), resource: resource.optional() });

const watchesOf = (reader: ClusterReader, resource: string | undefined): string[] =>
  resource === undefined ? [] : reader.resolve(resource);

export function addQuestionRoutes(app: ClusterApp): void {
  route(app, "get", `${path}/diff`, {
    summary: "List the net difference between two moments, without status and bookkeeping",
    needs: "share",
    query: survey.extend({ from: moment, to: moment.optional().describe("By default, now."), masked }),
    answer: diff,
    handle(call) {
      const reader = readerOf(call);
      return reader.queries.diff({ ...call.query, watches: watchesOf(reader, call.query.resource) });
    },
  });
  route(app, "get", `${path}/manifests`, {
    summary: "List objects as they were, in a form and an order that kubectl apply takes",
    needs: "share",
    query: survey
      .extend({
        subject: subject.optional(),
        at: moment.optional().describe("By default, now."),
        before: z.coerce.number().int().positive().optional().describe("Just before the event with this sequence."),
        beforeDeletion: z
          .stringbool()
          .optional()
          .describe("Just before the object, or else the namespace, was deleted."),
      })
      .refine(({ at, before, beforeDeletion }) => [at, before, beforeDeletion].filter(Boolean).length < 2, {
        path: ["at"],
        error: "only one of at, before and beforeDeletion may be given",
      }),
    answer: manifests,
    handle(call) {
      const reader = readerOf(call);
      return reader.queries.manifests({ ...call.query, watches: watchesOf(reader, call.query.resource) });
    },
  });
}
