import { type Api, clusterPath, hasStatus } from "../api/client.ts";
import { didNotAnswer, eachCluster, listClusters, type Overview, overview } from "../api/clusters.ts";
import { Failure } from "../output/terminal.ts";
import type { ClusterItem, Config, Item, Settings } from "./read.ts";
import type { Source } from "./source.ts";

export interface Outcome {
  kind: "cluster" | "watch" | "webhook";
  cluster: string;
  name: string;
  action: "created" | "changed" | "unchanged" | "deleted";
  /** The settings that differ. */
  changes?: string[] | undefined;
  /** A signing secret that Watchpost generated. */
  secret?: string | undefined;
  /** The pending events and dead letters that go with a deleted webhook. */
  undelivered?: number;
}

export interface Step {
  outcome: Outcome;
  /** What to `PUT`. */
  settings?: Settings;
}

function pathOf({ kind, cluster, name }: Omit<Outcome, "action">): string {
  return kind === "cluster" ? clusterPath(name) : clusterPath(cluster, kind === "watch" ? "watches" : "webhooks", name);
}

/** Has Watchpost check every item, and changes nothing. Gives the steps in a safe order, or throws every mistake. */
export async function plan(api: Api, { source, clusters }: Config, { prune }: { prune: boolean }): Promise<Step[]> {
  const known = await listClusters(api);
  const plans = await eachCluster(clusters, async (wanted) => {
    const view = known.find(({ name }) => name === wanted.name);
    if (view?.status.phase === "unknown") throw new Error(didNotAnswer(view.name));
    const present = view && (await overview(api, view));
    const deletions = prune && present ? surplus(wanted, present) : [];
    checkReferences(source, wanted, present, deletions);
    return [...(await writes(api, source, wanted, present)), ...deletions.map((outcome) => ({ outcome }))];
  });
  source.throwIfMistaken();
  const steps: Step[] = plans.flat();
  // Nothing is deleted unless everything else has worked.
  return [...steps.filter((step) => step.settings), ...steps.filter((step) => !step.settings)];
}

async function writes(api: Api, source: Source, wanted: ClusterItem, present: Overview | undefined): Promise<Step[]> {
  const steps: Step[] = [];
  const add = async (kind: Outcome["kind"], { name, path, settings }: Item, stored?: { status: { phase: string } }) => {
    const target = { kind, cluster: wanted.name, name };
    try {
      const request = { query: { dryRun: true }, body: settings };
      const { changes } = await api.json<{ changes: string[] }>("PUT", pathOf(target), request);
      // Any PUT enables a webhook that its receiver has disabled.
      if (stored?.status.phase === "disabled") changes.push("enabled again");
      const action = !stored ? "created" : changes.length > 0 ? "changed" : "unchanged";
      steps.push({ settings, outcome: { ...target, action, changes: action === "changed" ? changes : undefined } });
    } catch (error) {
      if (!hasStatus(error, 400, 413)) throw error;
      const errors = error.errors.length > 0 ? error.errors : [{ path: [], message: error.message }];
      for (const { path: field, message } of errors) {
        const isOwnField = kind === "cluster" && field.length === 1 && message.startsWith("unknown field");
        source.mistake([...path, ...field], isOwnField ? `${message}, watches, webhooks` : message);
      }
    }
  };
  const among = <T extends { name: string }>(items: T[] = [], { name }: Item) => items.find((i) => i.name === name);

  if (Object.keys(wanted.settings).length > 0) await add("cluster", wanted, present);
  else if (!present)
    source.mistake(wanted.path, 'is not registered. Give its server, or run "watchpost connect" first');
  for (const watch of wanted.watches ?? []) await add("watch", watch, among(present?.watches, watch));
  for (const webhook of wanted.webhooks ?? []) await add("webhook", webhook, among(present?.webhooks, webhook));
  return steps;
}

/** Only a section that the file has is pruned, and a cluster never is. */
function surplus({ name: cluster, watches, webhooks }: ClusterItem, present: Overview): Outcome[] {
  const missingFrom = (section: Item[] | undefined) => (item: { name: string }) =>
    section?.every(({ name }) => name !== item.name);
  const deleted = { cluster, action: "deleted" } as const;
  return [
    ...present.webhooks.filter(missingFrom(webhooks)).map(({ name, status }): Outcome => {
      return { kind: "webhook", name, ...deleted, undelivered: status.pending + status.deadLetters };
    }),
    ...present.watches.filter(missingFrom(watches)).map(({ name }): Outcome => ({ kind: "watch", name, ...deleted })),
  ];
}

/** The API lets a webhook name a watch that does not exist. In a file that is a slip, and a silent one. */
function checkReferences(
  source: Source,
  wanted: ClusterItem,
  present: Overview | undefined,
  deletions: Outcome[],
): void {
  const isDeleted = (kind: string, name: string): boolean => deletions.some((d) => d.kind === kind && d.name === name);
  const all = [...(wanted.watches ?? []), ...(present?.watches ?? [])].map(({ name }) => name);
  const remaining = new Set(all.filter((name) => !isDeleted("watch", name)));
  for (const { path, settings } of wanted.webhooks ?? []) {
    for (const [index, name] of (Array.isArray(settings.watches) ? settings.watches : []).entries()) {
      if (typeof name !== "string" || remaining.has(name)) continue;
      const cause = isDeleted("watch", name) ? "--prune would delete the watch" : "there is no watch";
      source.mistake(
        [...path, "watches", index],
        `${cause} "${name}". The watches: ${[...remaining].join(", ") || "none"}`,
      );
    }
  }
  for (const { name, watches } of present?.webhooks ?? []) {
    if (isDeleted("webhook", name) || wanted.webhooks?.some((webhook) => webhook.name === name)) continue;
    for (const watch of watches.filter((followed) => isDeleted("watch", followed))) {
      const cause = `--prune would delete the watch "${watch}", which the webhook "${name}" follows`;
      source.mistake([...wanted.path, "watches"], `${cause}. Add the watch here, or change that webhook`);
    }
  }
}

export async function carryOut(api: Api, { outcome, settings }: Step): Promise<Outcome> {
  try {
    const method = settings ? "PUT" : "DELETE";
    const answer = await api.json<{ secret?: string } | undefined>(method, pathOf(outcome), { body: settings });
    return { ...outcome, secret: answer?.secret };
  } catch (error) {
    throw new Failure([
      `${outcome.kind} "${outcome.name}" could not be ${settings ? "applied" : "deleted"}: ${(error as Error).message}`,
      "The steps before it are done. It is safe to apply the file again.",
    ]);
  }
}
