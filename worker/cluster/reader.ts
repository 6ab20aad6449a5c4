import { cannotFire, isFailing, isOutage } from "../../src/display/health.ts";
import { isAmong, isFailure } from "../../src/kube/sets.ts";
import type { AlertFront, InstancePage, InstanceQuery } from "../alerts/index.ts";
import { Refusal } from "../base/refusal.ts";
import { QUOTE_MARK, type WebhookFront } from "../delivery/index.ts";
import type { Queries } from "../query/index.ts";
import {
  type AlertInstance,
  type AlertView,
  type ClusterView,
  clusterSettings,
  hasAllOf,
  isShared,
  isWhole,
  outside,
  readable,
  requireInside,
  type Share,
  type WatchView,
  type WebhookView,
  webhookSettings,
  withheld,
} from "../settings/index.ts";
import type { Followed } from "../watch/index.ts";
import type { Cluster } from "./cluster.ts";
import { type Sample, samplesOf } from "./metrics.ts";

const MOST_FIRED = 1000;

type Page = { limit: number; continue?: string | undefined };

/** A cluster as one token may see it. Whatever answers a token that has a share is opened here, and can show no more. */
export class ClusterReader {
  readonly #cluster: Cluster;
  readonly #share: Share;
  readonly queries: Queries;

  constructor(cluster: Cluster, share: Share) {
    this.#cluster = cluster;
    this.#share = share;
    this.queries = cluster.queriesFor(share);
  }

  cluster(): ClusterView {
    const { name, settings, status: own } = this.#cluster;
    const { namespaces } = this.#share;
    const watches = this.#entries().map((entry) => entry.freshnessIn(namespaces));
    const webhooks = this.webhooks();
    const alerts = this.#alerts().map(({ status }) => status);
    const retrying = watches.filter(({ phase }) => phase === "retrying");
    const worst = retrying.find(isOutage) ?? retrying[0] ?? watches.find(({ phase }) => phase === "syncing");
    const status = {
      phase: worst?.phase ?? (watches.length > 0 ? "live" : "idle"),
      watches: watches.length,
      webhooks: webhooks.length,
      failingWebhooks: webhooks.filter(({ status }) => isFailing(status)).length,
      firingAlerts: namespaces
        ? new Set(this.firing().map(({ alert }) => alert)).size
        : alerts.filter(({ firing }) => firing > 0).length,
      failingAlerts: alerts.filter(cannotFire).length,
      ...own,
      lastError: this.#told(worst?.lastError ?? own.lastError),
      renewalError: this.#told(own.renewalError),
      agent: own.agent && { ...own.agent, lastError: this.#told(own.agent.lastError) },
    } as const;
    return { name, ...readable(clusterSettings, settings), status };
  }

  watches(): WatchView[] {
    return this.#entries().map((entry) => this.#viewEntry(entry));
  }

  /** The watches that a question names: by their own name, or by a resource that they hold. */
  resolve(name: string): string[] {
    const { watches } = this.#cluster;
    const shared = (): ReturnType<typeof watches.all> => watches.all().filter((watch) => isShared(this.#share, watch));
    const holders = watches.has(name) ? [] : watches.holding(name, shared());
    return holders.length > 0 ? holders : [name];
  }

  /** The same for a question about objects, which one watch answers. */
  resolveOne(given: string): string {
    const [name = given, ...others] = this.resolve(given);
    if (others.length === 0) return name;
    throw Refusal.ofField(
      "watch",
      `several watches each hold some ${given}: ${[name, ...others].join(", ")}. Name one`,
    );
  }

  hasWatch(name: string): boolean {
    const { watches } = this.#cluster;
    return this.resolve(name).some((each) => watches.has(each) && isShared(this.#share, watches.entry(each)));
  }

  watch(name: string): WatchView {
    requireInside(this.#share, { watches: [name] });
    const entry = this.#cluster.watches.entry(name);
    if (!isShared(this.#share, entry)) throw outside(`the watch "${name}"`);
    return this.#viewEntry(entry);
  }

  /** Events are not counted by namespace, so a share of some namespaces gets no counts. */
  activity(): { watch: string; perMinute: number[] }[] {
    const watches = this.#share.namespaces ? [] : this.#cluster.watches.all();
    return watches
      .filter((watch) => isShared(this.#share, watch))
      .map(({ record, activity }) => ({ watch: record.name, perMinute: activity.perMinute() }));
  }

  alerts(): AlertView[] {
    return this.#alerts().map(viewAlert);
  }

  alert(name: string): AlertView {
    return viewAlert(this.#alert(name));
  }

  /** Of one alert, or of all. */
  instances(alert: string | undefined, page: InstanceQuery): InstancePage {
    const { alerts } = this.#cluster;
    return alerts.instances(alert === undefined ? alerts.all() : [this.#alert(alert)], page, this.#share);
  }

  /** Those that are firing, among the first that have fired. */
  firing(): AlertInstance[] {
    return this.instances(undefined, { fired: true, limit: MOST_FIRED }).items.filter(
      ({ state }) => state === "firing",
    );
  }

  webhooks(): WebhookView[] {
    return this.#webhooks().map((webhook) => this.#viewWebhook(webhook));
  }

  webhook(name: string): WebhookView {
    return this.#viewWebhook(this.#webhook(name));
  }

  explain(webhook: string, subject: string): ReturnType<WebhookFront["explain"]> {
    return this.#webhook(webhook).explain(subject, this.#share);
  }

  deadLetters(webhook: string, page: Page): ReturnType<WebhookFront["deadLetters"]> {
    return this.#webhook(webhook).deadLetters(page, this.#share);
  }

  /** No figure counts what lies outside the share. */
  samples(now: number): Sample[] {
    return samplesOf(now, {
      cluster: this.#cluster,
      showsStorage: isWhole(this.#share),
      namespaces: this.#share.namespaces,
      entries: this.#entries(),
      alerts: this.#alerts(),
      webhooks: this.#cluster.webhooks.all().filter((webhook) => this.#hasAllOf(webhook)),
    });
  }

  #entries(): Followed[] {
    return this.#cluster.watches.entries().filter((entry) => isShared(this.#share, entry));
  }

  /** Those whose every object may be seen. */
  #alerts(): AlertFront[] {
    return this.#cluster.alerts.all().filter(({ watches }) => hasAllOf(this.#share, watches));
  }

  /** Those that follow a watch of the share. */
  #webhooks(): WebhookFront[] {
    const { watches, webhooks } = this.#cluster;
    const isOfShare = ({ record }: WebhookFront): boolean =>
      watches.named(record.settings.watches).some((watch) => isShared(this.#share, watch));
    return webhooks.all().filter((webhook) => isWhole(this.#share) || isOfShare(webhook));
  }

  #alert(name: string): AlertFront {
    return isWhole(this.#share) ? this.#cluster.alerts.get(name) : among(this.#alerts(), "alert", name);
  }

  #webhook(name: string): WebhookFront {
    return isWhole(this.#share) ? this.#cluster.webhooks.get(name) : among(this.#webhooks(), "webhook", name);
  }

  #hasAllOf({ record: { settings } }: WebhookFront): boolean {
    return isWhole(this.#share) || (hasAllOf(this.#share, settings.watches) && settings.alerts.length === 0);
  }

  #told<Error extends { reason: string; message: string } | null | undefined>(error: Error): Error {
    return error && this.#share.namespaces ? withheld(error) : error;
  }

  #viewEntry(entry: Followed): WatchView {
    const { namespaces } = this.#share;
    const { name, settings } = entry.record;
    const status = entry.statusIn(namespaces);
    if (!namespaces) return { name, ...settings, status };
    status.lastError = this.#told(status.lastError);
    status.skipped &&= status.skipped.map((each) => (isFailure(each) ? withheld(each) : each));
    return { name, ...settings, namespaces: settings.namespaces?.filter((each) => namespaces.includes(each)), status };
  }

  /** Expressions and their errors may speak of any object that the webhook gets. */
  #viewWebhook(webhook: WebhookFront): WebhookView {
    const { name, record, status } = webhook;
    const view = { name, ...readable(webhookSettings, record.settings), status };
    if (this.#hasAllOf(webhook)) return view;
    const { filter, message, text, body, once, ...rest } = view;
    // An OTLP server's words are quoted, and may name any record.
    const mayNameOthers = status.lastError?.reason === "Template" || status.lastError?.message.includes(QUOTE_MARK);
    return {
      ...rest,
      once: once && { seconds: once.seconds },
      watches: inCommon(view.watches, this.#share.watches),
      alerts: [],
      status: {
        ...status,
        lastError: status.lastError && mayNameOthers ? withheld(status.lastError) : status.lastError,
        lastFilterError: undefined,
        missingWatches: inCommon(status.missingWatches, this.#share.watches),
        missingAlerts: [],
      },
    };
  }
}

function viewAlert({ name, settings, status }: AlertFront): AlertView {
  return { name, ...settings, status };
}

/** The refusal does not tell whether the name exists. */
function among<Item extends { name: string }>(items: Item[], noun: string, name: string): Item {
  const item = items.find((each) => each.name === name);
  if (!item) throw outside(`the ${noun} "${name}"`);
  return item;
}

/** The watches that two lists have in common, where either may name a set. */
function inCommon(names: string[], shared: string[] | undefined): string[] {
  if (!shared) return names;
  return [...new Set([...names.filter((n) => isAmong(shared, n)), ...shared.filter((n) => isAmong(names, n))])];
}
