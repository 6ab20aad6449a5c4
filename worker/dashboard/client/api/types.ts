/** The API's answers. They come from the Worker's own schemas, so a change there fails the type check here. */
import type { Gap, Occurrence } from "../../../../src/display/events.ts";
import type { KubeObject } from "../../../../src/kube/types.ts";
import type { ClusterStatus } from "../../../settings/status.ts";
import type { ClusterView } from "../../../settings/views.ts";

export type { Grant } from "../../../settings/grant.ts";
export type {
  AlertInstance,
  AlertPreview,
  Check,
  DeadLetterSummary,
  Dropped,
  EmptyNamespace,
  Explanation,
  TestResult,
  WebhookPreview,
} from "../../../settings/status.ts";
export type {
  AlertView as Alert,
  TokenView as Token,
  WatchView as Watch,
  WebhookView as Webhook,
} from "../../../settings/views.ts";

export type LastError = ClusterStatus["lastError"];

export interface List<Item> {
  items: Item[];
  metadata?: { continue?: string; sequence?: string };
  /** A list of events has these in place of `metadata`. */
  next?: string;
  more?: boolean;
  /** In an answer about the past. */
  gaps?: Gap[];
}

export type Cluster =
  ClusterView | { name: string; server?: undefined; status: { phase: "unknown"; lastError: LastError } };

export interface Activity {
  watch: string;
  perMinute: number[];
}

export interface ObjectEvent extends Occurrence {
  id: string;
  source: string;
  subject: string;
  sequence: string;
  data: Occurrence["data"] & { cause: string; manager?: string; object: KubeObject; oldObject?: KubeObject };
}
