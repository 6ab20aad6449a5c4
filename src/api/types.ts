/** The API's answers. They come from the Worker's own schemas, so a change there fails the type check here. */

import type { Counts, Failures } from "../../worker/settings/questions.ts";
import type { Check, ClusterStatus, EmptyNamespace } from "../../worker/settings/status.ts";
import type { AlertView, ClusterView, SilenceView, WatchView, WebhookView } from "../../worker/settings/views.ts";
import type { Gap, Occurrence } from "../display/events.ts";
import type { KubeObject } from "../kube/types.ts";

export type { FieldError, ProblemCode } from "../../worker/base/refusal.ts";
export type { Grant } from "../../worker/settings/grant.ts";
export type { Counts, Diff, Failures, Manifests } from "../../worker/settings/questions.ts";
export type * from "../../worker/settings/status.ts";
export type { TokenView as Token } from "../../worker/settings/views.ts";
export type {
  AlertView as Alert,
  ClusterView as KnownCluster,
  SilenceView as Silence,
  WatchView as Watch,
  WebhookView as Webhook,
};

/** A cluster whose Durable Object did not answer has its name, its error and nothing else. */
type SilentCluster = Partial<Omit<ClusterView, "status">> & {
  name: string;
  status: Partial<Omit<ClusterStatus, "phase">> & Pick<ClusterStatus, "lastError"> & { phase: "unknown" };
};

export type Cluster = ClusterView | SilentCluster;

export type LastError = NonNullable<ClusterStatus["lastError"]>;

export interface Activity {
  watch: string;
  perMinute: number[];
}

/** What a cluster is set to do. */
export interface Parts {
  watches: WatchView[];
  alerts: AlertView[];
  webhooks: WebhookView[];
}

/** A cluster's lists that come whole, by the last step of their path. */
export interface Lists extends Parts {
  silences: SilenceView[];
  activity: Activity[];
  checks: Check[];
  "empty-namespaces": EmptyNamespace[];
}

export interface Page<Item> {
  items: Item[];
  /** With `countBy`, there are these and no items. */
  counts?: Counts;
  metadata?: { continue?: string; time?: string } & Failures;
  /** A list of events has these in place of `metadata`. */
  next?: string;
  more?: boolean;
  /** In an answer about the past. */
  gaps?: (Gap & { cluster?: string })[];
  /** In a list over all clusters. */
  unavailable?: { cluster: string; detail: string }[];
  unwatched?: { cluster: string }[];
  stale?: { cluster: string; lastContactAt: string | null }[];
}

export interface ObjectEvent extends Occurrence {
  id: string;
  source: string;
  subject: string;
  sequence: string;
  data: Occurrence["data"] & {
    summary?: string;
    manager?: string;
    user?: string;
    impersonatedBy?: string;
    object: KubeObject;
    oldObject?: KubeObject;
    patch?: { path: string }[];
  };
}
