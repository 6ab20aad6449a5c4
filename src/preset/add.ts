/** `--preset` and `--slack`, for `serve` and `connect`. The dashboard adds the preset too. */

import { type Api, clusterPath, hasCode, type Watch } from "../api/index.ts";
import { takesAlert } from "../display/delivery.ts";
import { plural } from "../display/words.ts";
import { isMember, leftOutByDefault } from "../kube/sets.ts";
import { PRESETS, type PresetName, slackWebhook } from "./index.ts";

export interface PresetOptions {
  preset?: PresetName | undefined;
  slack?: string | undefined;
}

/** Lets Watchpost object to the URL before anything is changed. Any other failure shows later. */
export async function checkSlack(api: Api, cluster: string, url: string | undefined): Promise<void> {
  if (!url) return;
  const request = { query: { dryRun: true }, body: slackWebhook(url) };
  await api.json("PUT", clusterPath(cluster, "webhooks", "slack"), request).catch((error: unknown) => {
    if (hasCode(error, "Invalid")) throw new Error(`--slack: ${error.message}`);
  });
}

/** Adds what a cluster lacks of them. What it has stays as the user has set it, but for Slack's URL. */
export async function addPreset(
  api: Api,
  cluster: string,
  { preset, slack }: PresetOptions,
  unwanted: string[] = [],
): Promise<void> {
  if (!preset && !slack) return;
  const present = await api.parts(cluster);
  const has = (section: keyof typeof present, name: string): boolean =>
    present[section].some((item) => item.name === name);
  const { watches = {}, alerts = {} } = preset ? PRESETS[preset] : {};
  for (const [name, body] of Object.entries<{ resource: string }>(watches)) {
    if (present.watches.some(({ resource }) => resource === body.resource)) continue;
    await api.json("PUT", clusterPath(cluster, "watches", has("watches", name) ? `${name}-set` : name), { body });
  }
  if (slack) {
    const [method, body] = has("webhooks", "slack") ? ["PATCH", { url: slack }] : ["PUT", slackWebhook(slack)];
    await api.json(method, clusterPath(cluster, "webhooks", "slack"), { body });
  }
  // A set with namespaces has no nodes.
  const hasNodes = !present.watches.some(
    (watch) => watch.resource === "*" && (watch.namespaces || watch.namespaceSelector),
  );
  for (const [name, body] of Object.entries(alerts)) {
    if (!has("alerts", name) && !unwanted.includes(name) && (hasNodes || name !== "node-not-ready"))
      await api.json("PUT", clusterPath(cluster, "alerts", name), { body });
  }
}

/** What a cluster records, and who hears of its alerts. */
export async function describeSetUp(api: Api, cluster: string): Promise<string> {
  const { watches, alerts, webhooks } = await api.parts(cluster);
  const recorded = watches.flatMap((watch) => (isMember(watch.name) ? [] : describeWatch(watch)));
  if (recorded.length === 0)
    return `Cluster "${cluster}" records nothing yet. Give --preset recommended, or use "watchpost apply".`;
  const takers = webhooks.filter((webhook) => alerts.some(({ name }) => takesAlert(webhook, name)));
  const heard =
    takers.length > 0
      ? `sent to ${takers.map(({ name }) => name).join(", ")}`
      : "sent nowhere until you give --slack URL";
  const alerting = alerts.length > 0 ? ` It has ${plural(alerts.length, "alert")}, ${heard}.` : "";
  return `Cluster "${cluster}" records ${recorded.join(", ")}.${alerting}`;
}

function describeWatch({ resource, include = [], exclude = [], namespaces, namespaceSelector }: Watch): string {
  const included = include.map(leftOutByDefault);
  const left = [
    ...["secrets", "events", "leases"].filter((name) => !included.includes(leftOutByDefault(name))),
    ...exclude.filter((name) => !PRESETS.recommended.watches.all.exclude.includes(name)),
  ];
  const what = resource === "*" ? `every kind${left.length > 0 ? ` but ${left.join(" and ")}` : ""}` : resource;
  return namespaces || namespaceSelector ? `${what} (in some namespaces)` : what;
}
