import { z } from "@hono/zod-openapi";
import { type Host, viewWebhook } from "../cluster/index.ts";
import type { Webhook } from "../delivery/index.ts";
import {
  deadLetter,
  explanation,
  parseSettings,
  sequence,
  testResult,
  webhookSettings,
  webhookView,
} from "../settings/index.ts";
import { readJson } from "./body.ts";
import type { ClusterApp } from "./cluster-app.ts";
import { addItemRoutes } from "./items.ts";
import { moment } from "./moment.ts";
import type { Params } from "./parameters.ts";
import { route } from "./route.ts";
import { listOf, pageMetadata, pageQuery } from "./schemas.ts";

const collection = "/v1/clusters/{cluster}/webhooks";
const path = `${collection}/{webhook}`;
const letters = `${path}/dead-letters`;
const replayRequest = z.strictObject({ since: moment });

function webhookOf(host: Host, { cluster, webhook }: Params): Webhook {
  return host.get(cluster).webhooks.get(webhook);
}

export function addWebhookRoutes(app: ClusterApp): void {
  route(app, "get", collection, {
    summary: "List a cluster's webhooks",
    answer: listOf(webhookView),
    handle: ({ env, params }) => ({ items: env.host.get(params.cluster).webhooks.all().map(viewWebhook) }),
  });
  addItemRoutes(app, {
    noun: "webhook",
    path,
    settings: webhookSettings,
    view: webhookView,
    exists: (host, { webhook }) => host.cluster?.webhooks.find(webhook) !== undefined,
    stored: (host, params) => webhookOf(host, params).record.settings,
    read: (host, params) => viewWebhook(webhookOf(host, params)),
    put: async (host, { cluster, webhook }, body) => ({ secret: host.get(cluster).webhooks.put(webhook, body) }),
    delete: (host, { cluster, webhook }) => host.get(cluster).webhooks.delete(webhook),
  });
  route(app, "post", `${path}/test`, {
    summary: "Send one test event",
    answer: testResult,
    handle: ({ env, params }) => webhookOf(env.host, params).test(),
  });
  route(app, "post", `${path}/resync`, {
    summary: "Send every current object again, then a synced event for each watch",
    statuses: [202],
    answer: z.object({ syncId: z.string(), watches: z.array(z.string()) }),
    handle: ({ env, params }) => webhookOf(env.host, params).resync(),
  });
  route(app, "post", `${path}/replay`, {
    summary: "Send the retained events since a moment again",
    body: replayRequest,
    statuses: [202],
    answer: z.object({ after: sequence, through: sequence, pending: z.int() }),
    async handle({ env, req, params }) {
      const { since } = parseSettings(replayRequest, await readJson(req.raw));
      return webhookOf(env.host, params).replay(since);
    },
  });
  route(app, "post", `${path}/retry`, {
    summary: "Attempt the waiting events now",
    statuses: [202],
    answer: z.object({ pending: z.int() }),
    handle: ({ env, params }) => webhookOf(env.host, params).retry(),
  });
  route(app, "get", `${path}/explain`, {
    summary: "Say what became of each retained event of one object",
    query: z.object({ subject: z.string({ error: "is required, as namespace/name" }).trim().max(1024) }),
    answer: listOf(explanation),
    handle: ({ env, params, query }) => ({ items: webhookOf(env.host, params).explain(query.subject) }),
  });
  route(app, "get", letters, {
    summary: "List the dead letters, by object",
    query: pageQuery.extend({ limit: z.coerce.number().int().min(1).max(5000).default(500) }),
    answer: listOf(deadLetter).extend({ metadata: pageMetadata }),
    handle: ({ env, params, query }) => webhookOf(env.host, params).deadLetters(query),
  });
  route(app, "post", `${letters}/retry`, {
    summary: "Queue the dead letters again, and drop those that were overtaken",
    answer: z.object({ queued: z.int(), overtaken: z.int() }),
    async handle({ env, params }) {
      const { queued, overtaken } = await webhookOf(env.host, params).clearDeadLetters("retry");
      return { queued, overtaken };
    },
  });
  route(app, "delete", letters, {
    summary: "Discard the dead letters",
    answer: z.object({ discarded: z.int() }),
    async handle({ env, params }) {
      const { discarded } = await webhookOf(env.host, params).clearDeadLetters("discard");
      return { discarded };
    },
  });
}
