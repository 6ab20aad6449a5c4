/** The HTTP API's answers. They come from the Worker's own schemas, so a change there fails the type check here. */

import type { ClusterSettings } from "../../../worker/settings/cluster.ts";
import type { ClusterStatus, TestResult, WatchStatus, WebhookStatus } from "../../../worker/settings/status.ts";
import type { TokenSettings, TokenStatus } from "../../../worker/settings/token.ts";
import type { AlertView } from "../../../worker/settings/views.ts";
import type { WatchSettings } from "../../../worker/settings/watch.ts";
import type { WebhookSettings } from "../../../worker/settings/webhook.ts";
import type { Occurrence } from "../../display/events.ts";
import type { KubeObject } from "../../kube/types.ts";

export type { Check, Dropped } from "../../../worker/settings/status.ts";
export type { AlertView, TestResult };

export interface ObjectEvent extends Occurrence {
  sequence: string;
  source: string;
  subject: string;
  data: Occurrence["data"] & {
    summary?: string;
    manager?: string;
    object: KubeObject;
    oldObject?: KubeObject;
    patch?: { path: string }[];
  };
}

export type LastError = NonNullable<TestResult["error"]>;

/** A cluster whose object did not answer has its name, its error and nothing else. */
type NoAnswer = Partial<Omit<ClusterStatus, "phase">> & { phase: "unknown" };

export type ClusterView = Partial<Omit<ClusterSettings, "token" | "headers">> & {
  name: string;
  status: ClusterStatus | NoAnswer;
};

/** `token` is there only in the answer to the request that made it. */
export type TokenView = TokenSettings & { name: string; token?: string; status: TokenStatus };

export type WatchView = WatchSettings & { name: string; status: WatchStatus };

export type WebhookView = Omit<WebhookSettings, "url" | "headers" | "secret" | "routingKey"> & {
  name: string;
  status: WebhookStatus;
};
