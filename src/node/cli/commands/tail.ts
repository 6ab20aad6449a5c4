import type { Command } from "commander";
import { Api } from "../api/client.ts";
import { didNotAnswer, overview, requireWatch, selectCluster } from "../api/clusters.ts";
import { followEvents } from "../api/events.ts";
import { clusterOption, listOf, notEmpty, type OutputOptions, outputOption } from "../options.ts";
import { stateOf } from "../output/objects.ts";
import { drained, note, print } from "../output/terminal.ts";

interface TailOptions extends OutputOptions {
  cluster?: string;
  after?: string;
  include?: string[];
}

interface Event {
  time: string;
  type: string;
  source: string;
  subject: string;
  data: { cause: string; object: unknown; patch?: { path: string }[] };
}

const MOST_PATHS = 3;
const WHY_GONE = "It has expired, a watch was replaced or widened, or Watchpost was restored from a backup.";

export function addTailCommand(program: Command): void {
  program
    .command("tail")
    .description("follow events as they happen")
    .argument("[watches...]", "only these watches")
    .addOption(clusterOption())
    .option("--after <sequence>", "start after this sequence (default: now)", notEmpty)
    .option("--include <parts>", "with -o json, add oldObject, patch or both to updates", listOf())
    .addOption(outputOption())
    .action(tail);
}

async function tail(names: string[], { output, after, include, cluster: chosen }: TailOptions): Promise<void> {
  const api = new Api();
  const cluster = await overview(api, await selectCluster(api, chosen));
  const watches = names.length > 0 ? names.map((name) => requireWatch(cluster, name)) : cluster.watches;
  const width = Math.max(0, ...watches.map(({ name }) => name.length));
  const start = after ?? cluster.status.sequence;
  if (!start) throw new Error(didNotAnswer(cluster.name));
  if (watches.length === 0) note('warning: nothing is watched yet. Add a watch with "watchpost apply".');
  for (const { name, status } of watches) {
    if (status.phase === "retrying") note(`warning: watch ${name} is retrying: ${status.lastError?.message}`);
  }
  const events = followEvents(api, {
    cluster: cluster.name,
    after: start,
    query: { watch: names.join().toLowerCase(), include: output === "json" ? include?.join() : "patch" },
    onOpen: () => note(`Following events of cluster ${cluster.name}.`),
    onBreak: () => note("The connection broke. Events will resume where they stopped."),
    onGap() {
      const gap = `the cluster's log does not hold that position. ${WHY_GONE}`;
      // Whoever gives a position needs every event after it.
      if (after) throw new Error(`${gap} Run tail without --after to start from now.`);
      note(`warning: events may have been missed, since ${gap} Going on from now.`);
    },
  });
  for await (const json of events) {
    print(output === "json" ? json : describe(JSON.parse(json), width));
    await drained();
  }
}

function describe({ time, type, source, subject, data }: Event, width: number): string {
  const paths = (data.patch ?? []).map(({ path }) => path).filter((path) => path !== "/metadata/resourceVersion");
  const more = paths.length > MOST_PATHS ? ` and ${paths.length - MOST_PATHS} more` : "";
  return [
    time.replace(/\.\d+/, ""),
    source.split("/").at(-1)?.padEnd(width),
    type.split(".").at(-1)?.padEnd("updated".length),
    subject,
    stateOf(data.object),
    paths.slice(0, MOST_PATHS).join(", ") + more,
    data.cause !== "watch" && `(${data.cause})`,
  ]
    .filter(Boolean)
    .join("  ");
}
