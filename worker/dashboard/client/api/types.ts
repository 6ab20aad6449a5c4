/** The API's answers. They come from the Worker's own schemas, so a change there fails the type check here. */
import type { KubeObject } from "../../../../src/kube/types.ts";
import type { ClusterStatus, WatchStatus, WebhookStatus } from "../../../settings/status.ts";
import type { WatchSettings } from "../../../settings/watch.ts";
import type { WebhookSettings } from "../../../settings/webhook.ts";

export type { Check, DeadLetterSummary, Explanation, TestResult } from "../../../settings/status.ts";

export type LastError = ClusterStatus["lastError"];

export interface List<Item> {
  items: Item[];
  metadata?: { continue?: string };
}

export interface Cluster {
  name: string;
  server?: string;
  status: ClusterStatus | { phase: "unknown"; lastError: LastError };
}

export type Watch = WatchSettings & { name: string; status: WatchStatus };

/** `secret` is there only in the answer to the request that generated it. */
export type Webhook = Omit<WebhookSettings, "url" | "headers"> & { name: string; status: WebhookStatus };

export interface Activity {
  watch: string;
  perMinute: number[];
}

export interface ObjectEvent {
  id: string;
  source: string;
  type: string;
  subject: string;
  time: string;
  data: { cause: string; manager?: string; object: KubeObject; oldObject?: KubeObject };
}
