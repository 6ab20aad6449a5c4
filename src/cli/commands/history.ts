import type { Command } from "commander";
import { isSequence, readPast, type Watch } from "../../api/index.ts";
import { describeScope, describeWatches } from "../../display/events.ts";
import { isAmong } from "../../kube/sets.ts";
import { splitKey } from "../../kube/types.ts";
import { didNotAnswer, folded, requirePart, selectOverview } from "../api/clusters.ts";
import { openApi } from "../api/endpoint.ts";
import { localTime, parseRange, type Range } from "../moment.ts";
import { clusterOption, momentOption, notEmpty, type OutputOptions, outputOption, wholeNumber } from "../options.ts";
import { warnOfGaps } from "../output/gaps.ts";
import { jsonEntries, textEntries } from "../output/history.ts";
import { drained, note, print } from "../output/terminal.ts";

interface HistoryOptions extends OutputOptions {
  cluster?: string;
  namespace?: string;
  since?: string;
  until?: string;
  last?: number;
}

const DEFAULT_LAST = 100;

const holdsEvents = ({ status: { resource } }: Watch): boolean =>
  resource?.kind === "Event" && ["", "events.k8s.io"].includes(resource.group);

export function addHistoryCommand(program: Command): void {
  program
    .command("history")
    .description("show what changed, when and by which tool, with the old and new values")
    .argument("[watch]", "only this watch, or several with commas (default: all but Kubernetes Events)")
    .argument("[object]", "only this object, as NAME or NAMESPACE/NAME", notEmpty)
    .addOption(clusterOption())
    .option("-n, --namespace <name>", "only this namespace", notEmpty)
    .addOption(momentOption("--since", "start at this moment"))
    .addOption(momentOption("--until", "end at this moment"))
    .option(
      "--last <count>",
      `only so many of the latest (default: ${DEFAULT_LAST}, or all with --since)`,
      wholeNumber(1, 10_000),
    )
    .addOption(outputOption())
    .action(history);
}

async function history(names: string | undefined, subject: string | undefined, options: HistoryOptions): Promise<void> {
  const { since, until } = parseRange(options);
  const { namespace, output, last = since ? undefined : DEFAULT_LAST } = options;
  const api = openApi();
  const cluster = await selectOverview(api, options.cluster);
  if (cluster.status.phase === "unknown") throw new Error(didNotAnswer(cluster.name));
  const named = names?.split(",").map((name) => requirePart(cluster, "watches", name));
  const asked = named?.map(({ name }) => name) ?? [];
  const unasked = cluster.watches.filter((each) => holdsEvents(each) && !asked.includes(each.name));
  const watches = named ?? folded(cluster.watches).filter((each) => !unasked.includes(each));
  const [leftOut] = unasked.filter(({ name }) => !named || isAmong(asked, name));
  const hint = leftOut ? [`Kubernetes Events are left out. See them with "watchpost history ${leftOut.name}".`] : [];
  if (leftOut && watches.length === 0) return note(hint);
  if (subject && !subject.includes("/") && !namespace && watches.every(({ status }) => status.resource?.namespaced)) {
    throw new Error(`give the namespace too, as NAMESPACE/${subject} or with --namespace.`);
  }
  const except = unasked.map(({ name }) => name).join();
  const question = { watch: asked.join(), except, namespace, subject, since, until, last };
  const { gaps, oldest, events } = await readPast(api, cluster, question);
  const entries = output === "json" ? jsonEntries(events) : textEntries(events);
  // Changes that were found after the end come on top of the last ones before it.
  const shown = last && until && gaps.length > 0 ? (await Array.fromAsync(entries)).slice(-last) : entries;
  let changes = 0;
  for await (const { lines, isChange } of shown) {
    print(lines);
    if (isChange) changes++;
    await drained();
  }

  // These come last, where a long list does not push them off the screen.
  const within = namespace ?? splitKey(subject ?? "").namespace;
  if (oldest) note(`warning: history begins at ${oldest}. Earlier changes are gone.`);
  warnOfGaps(gaps, within);
  if (changes === 0)
    note(describeNothing(watches, within, { since, until }, gaps.length === 0 && !oldest).concat(hint));
  if (changes >= DEFAULT_LAST && !since && !options.last) {
    note(`These are the latest ${last} changes. Use --since or --last for others.`);
  }
}

/** Says that nothing changed only of what was watched, and only if all of the time was seen. */
function describeNothing(all: Watch[], namespace: string, { since, until }: Range, wasSeen: boolean): string[] {
  const watches = all.filter(({ status }) => !namespace || status.resource?.namespaced !== false);
  if (all.length === 0) return ['Nothing is watched, so nothing is recorded. Add a watch with "watchpost apply".'];
  if (watches.length === 0) return [`Nothing is recorded of the namespace ${namespace}: what is watched is in none.`];
  const scopes = watches.flatMap((watch) => describeScope(watch) ?? []);
  if (!wasSeen) return ["Nothing is recorded, but not all of this time was seen.", ...scopes];
  const end = (word: string, moment: string | undefined): string =>
    moment ? ` ${word} ${isSequence(moment) ? moment : localTime(moment)}` : "";
  const where = describeWatches(watches.map(({ name }) => name));
  return [`No changes found in ${where}${end("since", since)}${end("until", until)}.`, ...scopes];
}
