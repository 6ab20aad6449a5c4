/** How each thing reads back: its settings without the write-only ones, its name and its status. */
import type { Webhook } from "../delivery/webhook.ts";
import type { Cluster } from "./cluster.ts";
import type { Watch } from "./watch.ts";

export const CLUSTER_SECRETS = { token: true, headers: true } as const;
export const WEBHOOK_SECRETS = { url: true, secret: true, headers: true } as const;

export function readable(settings: object): object {
  const hidden = { ...CLUSTER_SECRETS, ...WEBHOOK_SECRETS };
  return Object.fromEntries(Object.entries(settings).filter(([field]) => !(field in hidden)));
}

export function viewCluster({ name, access, status }: Cluster): object {
  return { name, ...readable(access.settings), status };
}

export function viewWatch({ record, status }: Watch): object {
  return { name: record.name, ...record.settings, status };
}

export function viewWebhook({ name, record, status }: Webhook): object {
  return { name, ...readable(record.settings), status };
}
