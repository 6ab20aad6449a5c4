/** How each thing reads back: its settings without the write-only ones, its name and its status. */
import type { Webhook } from "../delivery/index.ts";
import {
  type ClusterView,
  clusterSettings,
  readable,
  type WatchView,
  type WebhookView,
  webhookSettings,
} from "../settings/index.ts";
import type { Watch } from "../watch/index.ts";
import type { Cluster } from "./cluster.ts";

export function viewCluster({ name, settings, status }: Cluster): ClusterView {
  return { name, ...readable(clusterSettings, settings), status };
}

export function viewWatch({ record, status }: Watch): WatchView {
  return { name: record.name, ...record.settings, status };
}

export function viewWebhook({ name, record, status }: Webhook): WebhookView {
  return { name, ...readable(webhookSettings, record.settings), status };
}
