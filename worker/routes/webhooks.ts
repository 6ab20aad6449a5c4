import { z } from "@hono/zod-openapi";
import type { Host } from "../cluster/host.ts";
import { queryDeadLetters } from "../cluster/queries.ts";
import { viewWebhook } from "../cluster/views.ts";
import { explain } from "../delivery/explain.ts";
import { resync } from "../delivery/upkeep.ts";
import type { Webhook } from "../delivery/webhook.ts";
import { checkWebhook } from "../delivery/webhooks.ts";
import { deadLetter, explanation, testResult } from "../settings/status.ts";
import { webhookSettings } from "../settings/webhook.ts";
import type { ClusterApp } from "./cluster-app.ts";
import { addItemRoutes, type Params } from "./items.ts";
import { listOf, route } from "./route.ts";
import { pageMetadata, pageQuery, webhookView } from "./schemas.ts";

const collection = "/v1/clusters/{cluster}/webhooks";
const path = `${collection}/{webhook}`;

function webhookOf(host: Host, { cluster, webhook }: Params): Webhook {
  return host.get(cluster).webhooks.get(webhook);
}

export function addWebhookRoutes(app: ClusterApp): void {
  route(
    app,
    { method: "get", path: collection, summary: "List a cluster's webhooks", answers: { 200: listOf(webhookView) } },
    (c, { params }) => c.json({ items: c.env.host.get(params.cluster).webhooks.all().map(viewWebhook) }),
  );
  addItemRoutes(app, {
    noun: "webhook",
    path,
    settings: webhookSettings,
    view: webhookView,
    exists: (host, { webhook }) => host.cluster?.webhooks.find(webhook) !== undefined,
    stored: (host, params) => webhookOf(host, params).record.settings,
    read: (host, params) => viewWebhook(webhookOf(host, params)),
    check: (host, { webhook }, body) =>
      host.cluster?.webhooks.check(webhook, body) ?? checkWebhook(body, undefined, host.platform),
    put: async (host, { cluster, webhook }, body) => ({ secret: host.get(cluster).webhooks.put(webhook, body) }),
    delete: (host, { cluster, webhook }) => host.get(cluster).webhooks.delete(webhook),
  });
  route(
    app,
    { method: "post", path: `${path}/test`, summary: "Send one test event", answers: { 200: testResult } },
    async (c, { params }) => c.json(await webhookOf(c.env.host, params).test()),
  );
  route(
    app,
    {
      method: "post",
      path: `${path}/resync`,
      summary: "Send every current object again, then a synced event for each watch",
      answers: { 202: z.object({ syncId: z.string(), watches: z.array(z.string()) }) },
    },
    (c, { params }) => c.json(webhookOf(c.env.host, params).upkeep(resync), 202),
  );
  route(
    app,
    {
      method: "get",
      path: `${path}/explain`,
      summary: "Say what became of each retained event of one object",
      query: z.object({ subject: z.string({ error: "is required, as namespace/name" }).trim().max(1024) }),
      answers: { 200: listOf(explanation) },
    },
    (c, { params, query }) => {
      const { envelopes, watches } = c.env.host.get(params.cluster);
      return c.json({
        items: explain(webhookOf(c.env.host, params).outbox.books, envelopes, watches.all(), query.subject),
      });
    },
  );
  addDeadLetterRoutes(app);
}

function addDeadLetterRoutes(app: ClusterApp): void {
  const letters = `${path}/dead-letters`;
  route(
    app,
    {
      method: "get",
      path: letters,
      summary: "List the dead letters, by object",
      query: pageQuery.extend({ limit: z.coerce.number().int().min(1).max(5000).default(500) }),
      answers: { 200: listOf(deadLetter).extend({ metadata: pageMetadata }) },
    },
    (c, { params, query }) => c.json(queryDeadLetters(c.env.host.get(params.cluster), params.webhook, query)),
  );
  route(
    app,
    {
      method: "post",
      path: `${letters}/retry`,
      summary: "Queue the dead letters again, and drop those that were overtaken",
      answers: { 200: z.object({ queued: z.int(), overtaken: z.int() }) },
    },
    async (c, { params }) => {
      const { queued, overtaken } = await c.env.host
        .get(params.cluster)
        .webhooks.clearDeadLetters(params.webhook, "retry");
      return c.json({ queued, overtaken });
    },
  );
  route(
    app,
    {
      method: "delete",
      path: letters,
      summary: "Discard the dead letters",
      answers: { 200: z.object({ discarded: z.int() }) },
    },
    async (c, { params }) => {
      const { discarded } = await c.env.host.get(params.cluster).webhooks.clearDeadLetters(params.webhook, "discard");
      return c.json({ discarded });
    },
  );
}
