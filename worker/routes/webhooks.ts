import { z } from "@hono/zod-openapi";
import type { WebhookFront } from "../delivery/index.ts";
import { requireUnshared } from "../fleet/index.ts";
import {
  deadLetter,
  dnsLabel,
  dropped,
  explanation,
  gap,
  parseSettings,
  sequence,
  testResult,
  type WebhookSettings,
  watchName,
  webhookPreview,
  webhookSettings,
  webhookView,
} from "../settings/index.ts";
import { readJson } from "./http/body.ts";
import { type ClusterApp, type ClusterCall, clusterItem, clusterOf, readerOf } from "./http/in-cluster.ts";
import { addItemRoutes } from "./http/items.ts";
import { moment } from "./http/moment.ts";
import { dryRunOf } from "./http/parameters.ts";
import { ifAny } from "./http/responses.ts";
import { route } from "./http/route.ts";
import { listOf, pageMetadata, pageQuery, subject } from "./http/schemas.ts";

const path = "/v1/clusters/{cluster}/webhooks/{webhook}";
const letters = `${path}/dead-letters`;
const replayRequest = z.strictObject({ since: moment });
const previewQuery = z.object({
  subject,
  watch: watchName.optional().describe("Where to find it. By default, the webhook's watches."),
  alert: dnsLabel.optional().describe("Preview this alert firing for it, in place of its last change."),
});
const testQuery = previewQuery.partial().refine(({ subject, watch, alert }) => subject || !(watch ?? alert), {
  path: ["subject"],
  error: "is required for a preview",
});

function webhookOf(call: ClusterCall): WebhookFront {
  return clusterOf(call).webhooks.get(call.params.webhook);
}

async function check({ env, params, grant }: ClusterCall, body: unknown): Promise<WebhookSettings> {
  const settings = env.host.check.webhook(params.webhook, body);
  const { binding, url } = settings;
  const before = env.host.cluster?.webhooks.find(params.webhook)?.record.settings;
  if (binding && (binding !== before?.binding || url !== before.url))
    await requireUnshared(env, grant, binding, "webhooks");
  return settings;
}

export function addWebhookRoutes(app: ClusterApp): void {
  addItemRoutes(app, {
    noun: "webhook",
    path,
    settings: webhookSettings,
    view: webhookView,
    ...clusterItem,
    list: (call) => readerOf(call).webhooks(),
    exists: ({ env, params }) => env.host.cluster?.webhooks.find(params.webhook) !== undefined,
    stored: (call) => webhookOf(call).record.settings,
    read: (call) => readerOf(call).webhook(call.params.webhook),
    check,
    async put(call, body) {
      await check(call, body);
      const [{ webhooks }, name] = [clusterOf(call), call.params.webhook];
      return { secret: webhooks.put(name, body, await webhooks.prepare(name, body)) };
    },
    delete: (call) => clusterOf(call).webhooks.delete(call.params.webhook),
    drops: (call, settings) => webhookOf(call).dropsWith(settings as WebhookSettings | undefined),
  });
  route(app, "post", `${path}/test`, {
    summary: "Send one test event, or with subject, send nothing and preview the body for that object",
    needs: "write",
    query: testQuery,
    answer: testResult,
    handle(call) {
      const { subject, ...of } = call.query;
      const webhook = webhookOf(call);
      return subject
        ? webhook.preview(clusterOf(call).sampleEvent(webhook.record.settings, { subject, ...of }))
        : webhook.test();
    },
  });
  route(app, "post", `${path}/preview`, {
    summary: "Say what these settings would send for a cached object. Nothing is stored or sent",
    needs: "write",
    query: previewQuery,
    body: webhookSettings,
    answer: webhookPreview,
    async handle(call) {
      const settings = await check(call, await readJson(call.req.raw));
      const cluster = clusterOf(call);
      return cluster.webhooks.preview(settings, cluster.sampleEvent(settings, call.query));
    },
  });
  route(app, "post", `${path}/resync`, {
    summary: "Send every current object again, then a synced event for each watch",
    needs: "write",
    statuses: [202],
    query: z.object({ dryRun: dryRunOf("Send nothing, and count the dead letters that it would overtake.") }),
    answer: z.object({ syncId: z.string(), watches: z.array(z.string()), dropped: dropped.optional() }),
    handle(call) {
      const { dropped, ...sync } = webhookOf(call).resync(call.query.dryRun);
      return { ...sync, ...ifAny(dropped) };
    },
  });

  route(app, "post", `${path}/replay`, {
    summary: "Send the retained events since a moment again",
    needs: "write",
    body: replayRequest,
    statuses: [202],
    answer: z.object({ after: sequence, through: sequence, pending: z.int(), gaps: z.array(gap) }),
    async handle(call) {
      const { since } = parseSettings(replayRequest, await readJson(call.req.raw));
      const webhook = webhookOf(call);
      const watches = webhook.record.settings.watches.filter((name) => clusterOf(call).watches.has(name));
      return {
        ...webhook.replay(since),
        gaps: readerOf(call).queries.events.gaps({ watches, since, include: [] }, undefined),
      };
    },
  });
  route(app, "post", `${path}/retry`, {
    summary: "Attempt the waiting events now",
    needs: "write",
    statuses: [202],
    answer: z.object({ pending: z.int() }),
    handle: (call) => webhookOf(call).retry(),
  });
  route(app, "get", `${path}/explain`, {
    summary: "Say what became of each retained event of one object",
    needs: "share",
    query: z.object({ subject }),
    answer: listOf(explanation),
    handle: (call) => ({ items: readerOf(call).explain(call.params.webhook, call.query.subject) }),
  });
  route(app, "get", letters, {
    summary: "List the dead letters, by object",
    needs: "share",
    query: pageQuery.extend({ limit: z.coerce.number().int().min(1).max(5000).default(500) }),
    answer: listOf(deadLetter).extend({ metadata: pageMetadata }),
    handle: (call) => readerOf(call).deadLetters(call.params.webhook, call.query),
  });
  route(app, "post", `${letters}/retry`, {
    summary: "Queue the dead letters again, and drop those that were overtaken",
    needs: "write",
    answer: z.object({ queued: z.int(), overtaken: z.int() }),
    async handle(call) {
      const { queued, overtaken } = await webhookOf(call).clearDeadLetters("retry");
      return { queued, overtaken };
    },
  });
  route(app, "delete", letters, {
    summary: "Discard the dead letters",
    needs: "write",
    answer: z.object({ discarded: z.int() }),
    async handle(call) {
      const { discarded } = await webhookOf(call).clearDeadLetters("discard");
      return { discarded };
    },
  });
}
