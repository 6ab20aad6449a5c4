import type { Command } from "commander";
import { type Row, table } from "../../answers/table.ts";
import type { KnownCluster, Token, Watch } from "../../api/index.ts";
import { duration } from "../../display/columns/index.ts";
import { describeUnsent } from "../../display/delivery.ts";
import { plural } from "../../display/words.ts";
import { isFailure, isMember, isMemberOf, setOf } from "../../kube/sets.ts";
import { didNotAnswer, folded, NO_CLUSTERS, type Overview, selectOverviews, visibleTokens } from "../api/clusters.ts";
import { openApi } from "../api/endpoint.ts";
import { awaitSync, type ClusterWatch, syncFailures } from "../api/sync.ts";
import { ago } from "../moment.ts";
import { type OutputOptions, outputOption, timeoutOption } from "../options.ts";
import { Failure, note, print, printJson } from "../output/terminal.ts";
import { silenceRow } from "./alerts.ts";
import { tokenRow } from "./token.ts";

interface StatusOptions extends OutputOptions {
  wait?: boolean;
  timeout: number;
}

export function addStatusCommand(program: Command): void {
  program
    .command("status")
    .description("show clusters, watches, alerts, silences, webhooks and tokens")
    .argument("[cluster]", "only this cluster")
    .option("--wait", "wait until every watch is live, and fail if one is not")
    .addOption(timeoutOption())
    .addOption(outputOption())
    .action(status);
}

async function status(name: string | undefined, { output, wait, timeout }: StatusOptions): Promise<void> {
  const api = openApi();
  if (wait) await awaitSync(api, watchesOf(await selectOverviews(api, name)), { timeout, throughFailures: true });
  const clusters = await selectOverviews(api, name);
  if (output === "json") printJson({ items: clusters });
  else if (clusters.length === 0) note(NO_CLUSTERS);
  else printTables(clusters, name ? [] : await visibleTokens(api));

  if (!wait) return;
  const silent = clusters.filter(({ status }) => status.phase === "unknown");
  const failures = [...silent.map((cluster) => didNotAnswer(cluster.name)), ...syncFailures(watchesOf(clusters))];
  if (failures.length > 0) throw new Failure(failures);
}

function watchesOf(clusters: Overview[]): ClusterWatch[] {
  return clusters.flatMap(({ name, watches }) => watches.map((watch) => ({ ...watch, cluster: name })));
}

export function watchRow({ cluster, name, resource, namespaces, namespaceSelector, status }: ClusterWatch): Row {
  const { members, skipped = [] } = status;
  const named = namespaces && (namespaces.length > 3 ? `${namespaces.length} namespaces` : namespaces.join());
  return {
    WATCH: `${cluster}/${name}`,
    RESOURCE: members ? `${resource} (${plural(members.length, "kind")}, ${skipped.length} skipped)` : resource,
    NAMESPACES: namespaceSelector ? `${status.namespaces ?? 0} with ${namespaceSelector}` : named,
    PHASE: status.phase,
    OBJECTS: status.synced ? status.objects : status.objects || undefined,
    CONTACT: status.lastContactAt ? ago(status.lastContactAt) : undefined,
    PROBLEM: status.lastError?.reason ?? skipped.find(isFailure)?.reason,
  };
}

function describeAgent({ connected, since, version }: NonNullable<KnownCluster["status"]["agent"]>): string {
  if (!connected) return since ? `no agent (lost ${ago(since)})` : "no agent";
  return `agent${version ? ` ${version}` : ""} (connected ${ago(since ?? "")})`;
}

/** A cluster that is down gives every member the same error, which the set's row has too. */
function failsWithItsSet({ name, status }: Watch, all: Watch[]): boolean {
  const members = all.filter((each) => isMember(name) && isMemberOf(setOf(name), each.name));
  return members.length > 1 && members.every((each) => each.status.lastError?.reason === status.lastError?.reason);
}

function printTables(clusters: Overview[], tokens: Token[]): void {
  const clusterRows = clusters.map(({ name, server, status }): Row => {
    const agent = status.phase === "unknown" ? undefined : status.agent;
    return {
      CLUSTER: name,
      SERVER: agent ? describeAgent(agent) : server,
      PHASE: status.phase,
      PROBLEM: status.lastError?.reason,
    };
  });
  const webhookRows = clusters.flatMap(({ name: cluster, webhooks }) =>
    webhooks.map(
      ({ name, status }): Row => ({
        WEBHOOK: `${cluster}/${name}`,
        RECEIVER: status.origin,
        PHASE: status.replayingThrough ? `${status.phase} (replay)` : status.phase,
        DELIVERED: status.delivered,
        PENDING: status.pending,
        DEAD: status.deadLetters,
        "NEXT TRY": status.nextAttemptAt
          ? `in ${duration(Math.max(0, Date.parse(status.nextAttemptAt) - Date.now()))}`
          : undefined,
        PROBLEM:
          status.lastError?.reason ??
          (status.missingWatches.length > 0
            ? "MissingWatch"
            : status.missingAlerts.length > 0
              ? "MissingAlert"
              : status.filterErrors > 0
                ? "FilterError"
                : undefined),
      }),
    ),
  );
  const watchRows = clusters.flatMap(({ name: cluster, watches }) =>
    folded(watches)
      .filter((watch) => !failsWithItsSet(watch, watches))
      .map((watch) => watchRow({ ...watch, cluster })),
  );
  const alertRows = clusters.flatMap(({ name: cluster, alerts }) =>
    alerts.map(
      ({ name, watch, status }): Row => ({
        ALERT: `${cluster}/${name}`,
        WATCH: (status.watches.length > 1 ? [...new Set(status.watches.map(setOf))] : status.watches).join() || watch,
        PHASE: status.phase,
        FIRING: status.unsent ? `${status.firing} (${describeUnsent(status)})` : status.firing,
        PENDING: status.pending,
        SILENCED: status.silenced || undefined,
        INHIBITED: status.inhibited || undefined,
        PROBLEM: status.missingWatch
          ? "MissingWatch"
          : (status.lastError?.reason ?? (status.unsent ? "Unsent" : undefined)),
      }),
    ),
  );
  const silenceRows = clusters.flatMap(({ name, silences }) => silences.map((silence) => silenceRow(name, silence)));
  const tables = [clusterRows, watchRows, alertRows, silenceRows, webhookRows, tokens.map(tokenRow)].filter(
    (rows) => rows.length > 0,
  );
  print(tables.flatMap((rows) => ["", ...table(rows)]).slice(1));
  if (tables.flat().some((row) => row.PROBLEM)) note(["", '"watchpost doctor" explains each problem.']);
  else if (watchRows.length + webhookRows.length === 0)
    note(["", 'Nothing is watched yet. Add a watch with "watchpost apply".']);
}
