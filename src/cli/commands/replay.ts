import type { Command } from "commander";
import { clusterPath, readPast } from "../../api/index.ts";
import { plural } from "../../display/words.ts";
import { requirePart, selectOverview } from "../api/clusters.ts";
import { openApi } from "../api/endpoint.ts";
import { parseRange } from "../moment.ts";
import { clusterOption, momentOption, type OutputOptions, outputOption } from "../options.ts";
import { warnOfGaps } from "../output/gaps.ts";
import { note, print, printJson } from "../output/terminal.ts";

interface Options extends OutputOptions {
  cluster?: string;
  since?: string;
}

export function addReplayCommands(program: Command): void {
  program
    .command("replay")
    .description("send a webhook the retained events since a moment")
    .argument("<webhook>", "the webhook's name")
    .addOption(clusterOption())
    .addOption(momentOption("--since", "start at this moment").makeOptionMandatory())
    .addOption(outputOption())
    .action((name: string, options: Options) => ask("replay", name, options));
  program
    .command("retry")
    .description("attempt a webhook's waiting events now")
    .argument("<webhook>", "the webhook's name")
    .addOption(clusterOption())
    .addOption(outputOption())
    .action((name: string, options: Options) => ask("retry", name, options));
}

async function ask(verb: "replay" | "retry", name: string, options: Options): Promise<void> {
  const { cluster: chosen, output } = options;
  const { since } = parseRange(options);
  const api = openApi();
  const cluster = await selectOverview(api, chosen);
  const { name: webhook, watches, status } = requirePart(cluster, "webhooks", name);
  const watch = watches.filter((each) => !status.missingWatches.includes(each)).join();
  const gaps = since && watch ? (await readPast(api, cluster, { watch, since })).gaps : [];
  const path = clusterPath(cluster.name, "webhooks", webhook, verb);
  const answer = await api.json<{ pending: number }>("POST", path, { body: since && { since } });
  if (output === "json") printJson(answer);
  else print(`Webhook ${cluster.name}/${webhook} has ${plural(answer.pending, "event")} to send, before its filters.`);
  warnOfGaps(gaps);
  if (status.phase === "paused" || status.phase === "disabled") note(`warning: they wait while it is ${status.phase}.`);
  if (verb === "retry" && status.deadLetters > 0) {
    note(
      `It also has ${plural(status.deadLetters, "dead letter")}, which POST ${path.replace(/retry$/, "dead-letters/retry")} sends.`,
    );
  }
}
