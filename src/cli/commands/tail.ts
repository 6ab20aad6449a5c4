import { setTimeout } from "node:timers/promises";
import type { Command } from "commander";
import { describeBriefly } from "../../answers/events.ts";
import { type Api, followEvents, isTransient, type Watch } from "../../api/index.ts";
import { isMember } from "../../kube/sets.ts";
import { didNotAnswer, folded, requirePart, selectOverview } from "../api/clusters.ts";
import { openApi } from "../api/endpoint.ts";
import { parseMoment } from "../moment.ts";
import { clusterOption, listOf, momentOption, notEmpty, type OutputOptions, outputOption } from "../options.ts";
import { warnOfGaps } from "../output/gaps.ts";
import { drained, note, print } from "../output/terminal.ts";

interface TailOptions extends OutputOptions {
  cluster?: string;
  after?: string;
  since?: string;
  namespace?: string;
  include?: string[];
  alert?: string[];
}

const CONTACT_POLL_MS = 15_000;
const WHY_GONE = "It has expired, a watch was replaced or widened, or Watchpost was restored from a backup.";

const DETAILS = `
If the connection breaks, it resumes after the last event that it printed. That
position is lost if it expires, if the watch is deleted and created again, or if
Watchpost is restored from a backup. It then warns and goes on with later events.
With --after or --since it fails instead.`;

export function addTailCommand(program: Command): void {
  program
    .command("tail")
    .description("follow events as they happen")
    .argument("[watches...]", "only these watches")
    .addOption(clusterOption())
    .option("--after <sequence>", "start after this sequence (default: now)", notEmpty)
    .addOption(momentOption("--since", "start at this moment").conflicts("after"))
    .option("-n, --namespace <name>", "only this namespace", notEmpty)
    .option("--alert <names>", "follow these alerts, or * for all, and only the watches that are named", listOf())
    .option("--include <parts>", "with -o json, add oldObject, patch or both to updates", listOf())
    .addOption(outputOption())
    .addHelpText("after", DETAILS)
    .action(tail);
}

async function tail(names: string[], options: TailOptions): Promise<void> {
  const { output, after, since, namespace, include, alert, cluster: chosen } = options;
  const api = openApi();
  const cluster = await selectOverview(api, chosen);
  const watches =
    names.length > 0 ? names.map((name) => requirePart(cluster, "watches", name)) : folded(cluster.watches);
  const width = Math.max(
    0,
    ...watches.flatMap(({ name, status }) => status.members ?? name).map(({ length }) => length),
  );
  for (const name of alert ?? []) if (name !== "*") requirePart(cluster, "alerts", name);
  if (!cluster.status.sequence) throw new Error(didNotAnswer(cluster.name));
  if (watches.length === 0) note('warning: nothing is watched yet. Add a watch with "watchpost apply".');
  void reportContact(api, cluster.name, watches, names.length === 0);
  const startedAt = Date.now();
  let latest: string | undefined;
  await followEvents(api, {
    cluster: cluster.name,
    after: since ? undefined : (after ?? cluster.status.sequence),
    query: {
      watch: names.join().toLowerCase(),
      alert: alert?.join().toLowerCase(),
      namespace,
      since: since && parseMoment(since),
      include: output === "json" ? include?.join() : "patch",
    },
    onOpen(gaps) {
      note(`Following events of cluster ${cluster.name}.`);
      // The position that stands for now is that of the last event, which may be from before a gap.
      warnOfGaps(
        gaps.filter(({ to }) => after || since || !to || Date.parse(to) > startedAt),
        namespace,
      );
    },
    async onEvent(json) {
      latest = json;
      print(output === "json" ? json : describeBriefly(JSON.parse(json), width));
      await drained();
    },
    onBreak(error, failures) {
      if (!isTransient(error)) throw error;
      if (failures === 0) note("The connection broke. Events will resume where they stopped.");
    },
    onExpired() {
      const lost = `the cluster's log does not hold that position. ${WHY_GONE}`;
      // Whoever gives a position needs every event after it.
      if (after || since) throw new Error(`${lost} Run tail without --after or --since to start from now.`);
      note(`warning: events may have been missed, since ${lost} Going on with those that it has.`);
      return new Date(latest ? Date.parse(JSON.parse(latest).time) + 1 : startedAt).toISOString();
    },
  });
}

/** Silence reads as "nothing happens". So for as long as the command runs, this says when a watch loses its cluster. */
async function reportContact(api: Api, cluster: string, followed: Watch[], isAll: boolean): Promise<void> {
  const isFollowed = ({ name }: Watch): boolean =>
    isAll ? !isMember(name) : followed.some((watch) => watch.name === name);
  const retrying = new Set<string>();
  for (let watches = followed; ; ) {
    for (const { name, status } of watches.filter(isFollowed)) {
      if (status.phase === "live" && retrying.delete(name)) note(`Watch ${name} is live again.`);
      if (status.phase !== "retrying" || retrying.has(name)) continue;
      retrying.add(name);
      note(`warning: watch ${name} is retrying: ${status.lastError?.message}`);
    }
    await setTimeout(CONTACT_POLL_MS, undefined, { ref: false });
    // The stream says so if Watchpost itself cannot be reached.
    watches = await api.list(cluster, "watches").catch(() => []);
  }
}
