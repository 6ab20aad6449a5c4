import { type Command, Option } from "commander";
import { accountOf, asMarkdown, asText } from "../../answers/events.ts";
import { type Entry, jsonEntries, merged, textEntries } from "../../answers/history.ts";
import {
  type Api,
  clusterPath,
  type Failures,
  holdsEvents,
  isSequence,
  type ObjectEvent,
  type Question,
  readPast,
  type Watch,
} from "../../api/index.ts";
import { describeGaps, describeScope, describeWatches } from "../../display/events.ts";
import { isAmong } from "../../kube/sets.ts";
import { splitKey } from "../../kube/types.ts";
import {
  didNotAnswer,
  eachCluster,
  folded,
  NO_CLUSTERS,
  type Overview,
  requirePart,
  selectOverview,
  selectOverviews,
} from "../api/clusters.ts";
import { openApi } from "../api/endpoint.ts";
import { localTime, parseRange, type Range } from "../moment.ts";
import { clusterOption, countByOption, momentOption, notEmpty, whereOption, wholeNumber } from "../options.ts";
import { printCounts } from "../output/counts.ts";
import { reportFailures, warnOfGaps } from "../output/gaps.ts";
import { drained, note, print, warn } from "../output/terminal.ts";

interface HistoryOptions {
  output: "table" | "json" | "markdown";
  allClusters?: boolean;
  causes?: boolean;
  alerts?: boolean;
  user?: string;
  where?: string;
  countBy?: string;
  cluster?: string;
  namespace?: string;
  since?: string;
  until?: string;
  last?: number;
}

const DEFAULT_LAST = 100;

const DETAILS = `
The table is in the order in which the changes happened. It shows up to 30 fields
of each, cuts long values, and leaves out fields such as resourceVersion.
-o json prints whole events with oldObject, in the order of their recording.
A change that several watches recorded is shown once.`;

export function addHistoryCommand(program: Command): void {
  program
    .command("history")
    .description("show what changed, when and by whom, with the old and new values")
    .argument("[watch]", "only this watch, or several with commas (default: all but Kubernetes Events)")
    .argument("[object]", "only this object, as NAME or NAMESPACE/NAME", notEmpty)
    .addOption(clusterOption())
    .option("-A, --all-clusters", "every cluster, in one list")
    .option("-n, --namespace <name>", "only this namespace", notEmpty)
    .addOption(momentOption("--since", "start at this moment"))
    .addOption(momentOption("--until", "end at this moment"))
    .option(
      "--last <count>",
      `only so many of the latest (default: ${DEFAULT_LAST}, or all with --since)`,
      wholeNumber(1, 10_000),
    )
    .option("--causes", "only what someone decided: no status, and nothing that a controller did to its own objects")
    .option("--alerts", "also show when alerts fired and resolved")
    .option("--user <name>", "only this user's changes, by the audit records", notEmpty)
    .addOption(whereOption("object, oldObject and type"))
    .addOption(countByOption().conflicts("allClusters"))
    .addOption(
      new Option("-o, --output <format>", "table for people, json for scripts, markdown to paste")
        .choices(["table", "json", "markdown"])
        .default("table"),
    )
    .addHelpText("after", DETAILS)
    .action(history);
}

/** One cluster's part of the answer. */
interface Reading {
  entries: AsyncGenerator<Entry>;
  /** Whether it may give more than `last` changes. */
  hasExtra: boolean;
  warnings: string[];
  /** What to say if there is no change. */
  nothing: string[];
  failures?(): Failures;
}

interface Asked extends Omit<HistoryOptions, "since" | "until">, Range {
  names: string | undefined;
  subject: string | undefined;
}

async function history(names: string | undefined, subject: string | undefined, options: HistoryOptions): Promise<void> {
  const range = parseRange(options);
  const { output, allClusters, last = range.since ? undefined : DEFAULT_LAST } = options;
  const asked = { ...options, ...range, names, subject, last };
  const api = openApi();
  if (options.countBy) return count(api, await selectOverview(api, options.cluster), { ...asked, last: options.last });
  const readings = allClusters
    ? await readAll(api, asked)
    : [await read(api, await selectOverview(api, options.cluster), asked)];
  const entries = merged(readings.map((reading) => reading.entries));
  const isCut = last && (readings.length > 1 || readings.some(({ hasExtra }) => hasExtra));
  if (output === "markdown") print([`Times are in ${Intl.DateTimeFormat().resolvedOptions().timeZone}.`, ""]);
  let changes = 0;
  for await (const { lines, isChange } of isCut ? (await Array.fromAsync(entries)).slice(-last) : entries) {
    print(lines);
    if (isChange) changes++;
    await drained();
  }

  // These come last, where a long list does not push them off the screen.
  const warnings = readings.flatMap((reading) => reading.warnings);
  warn(warnings);
  if (output === "markdown") print(warnings.flatMap((warning) => ["", `> Incomplete: ${warning}`]));
  for (const { failures } of readings) reportFailures(failures?.() ?? {}, "change", changes === 0);
  if (changes === 0) note([...new Set(readings.flatMap(({ nothing }) => nothing))]);
  if (changes >= DEFAULT_LAST && !range.since && !options.last) {
    note(`These are the latest ${last} changes. Use --since or --last for others.`);
  }
}

/** A cluster that cannot answer is named, and holds up no other. */
async function readAll(api: Api, asked: Asked): Promise<Reading[]> {
  if ([asked.since, asked.until].some((moment) => moment && isSequence(moment))) {
    throw new Error("a sequence belongs to one cluster. With --all-clusters, give times.");
  }
  const clusters = await selectOverviews(api, undefined);
  const results = await eachCluster(clusters, (cluster) => read(api, cluster, asked).catch((error: Error) => error));
  if (results.every((result) => result instanceof Error)) throw results[0] ?? new Error(NO_CLUSTERS);
  return results.flatMap((result, index) => {
    const inCluster = (text: string): string => `in cluster ${clusters[index]?.name}, ${text}`;
    if (!(result instanceof Error)) return { ...result, warnings: result.warnings.map(inCluster) };
    return {
      entries: merged([]),
      hasExtra: false,
      warnings: [inCluster(`nothing was read: ${result.message}`)],
      nothing: [],
    };
  });
}

async function count(api: Api, cluster: Overview, options: Asked): Promise<void> {
  const { question } = questionOf(cluster, options);
  const page = await api.page(clusterPath(cluster.name, "events"), { ...question, countBy: options.countBy });
  warnOfGaps(page.gaps ?? [], options.namespace);
  reportFailures(page.metadata ?? {}, "change", page.counts?.length === 0);
  printCounts(page.counts ?? [], options.output);
}

/** `leftOut` is a watch of Kubernetes Events that was not asked for by name. */
function questionOf(
  cluster: Overview,
  options: Asked,
): { question: Question; watches: Watch[]; leftOut: Watch | undefined } {
  const { names, subject, namespace, since, until, last, causes, user, where } = options;
  if (cluster.status.phase === "unknown") throw new Error(didNotAnswer(cluster.name));
  const named = names?.split(",").map((name) => requirePart(cluster, "watches", name));
  const asked = named?.map(({ name }) => name) ?? [];
  const unasked = cluster.watches.filter((each) => holdsEvents(each) && !asked.includes(each.name));
  const watches = named ?? folded(cluster.watches).filter((each) => !unasked.includes(each));
  const [leftOut] = unasked.filter(({ name }) => !named || isAmong(asked, name));
  const isNamespaced = watches.length > 0 && watches.every(({ status }) => status.resource?.namespaced);
  if (subject && !subject.includes("/") && !namespace && isNamespaced) {
    throw new Error(`give the namespace too, as NAMESPACE/${subject} or with --namespace.`);
  }
  const except = unasked.map(({ name }) => name).join();
  // A list of alerts has the changes of only those watches that it names.
  const [watch, alert] = options.alerts ? [watches.map(({ name }) => name).join(), "*"] : [asked.join()];
  return {
    question: { watch, alert, except, namespace, subject, since, until, last, causes, user, where },
    watches,
    leftOut,
  };
}

async function read(api: Api, cluster: Overview, options: Asked): Promise<Reading> {
  const { subject, namespace, since, until, output, causes, user } = options;
  const { question, watches, leftOut } = questionOf(cluster, options);
  const hint =
    leftOut && !causes && !user
      ? [`Kubernetes Events are left out. See them with "watchpost history ${leftOut.name}".`]
      : [];
  if (leftOut && watches.length === 0) return { entries: merged([]), hasExtra: false, warnings: [], nothing: hint };
  const { gaps, oldest, events, failures } = await readPast(api, cluster, question);
  const describe = (event: ObjectEvent, verb: string): string[] => {
    const account = accountOf(event, verb, {
      causes,
      time: localTime,
      disclosure: output === "markdown" ? "masked" : "all",
    });
    if (options.allClusters) account.words.unshift(cluster.name);
    return output === "markdown" ? asMarkdown(account) : asText(account);
  };
  const within = namespace ?? splitKey(subject ?? "").namespace;
  const noAudit =
    user && !cluster.status.audit && 'no audit records have come, so no user is known. See "watchpost audit setup".';
  return {
    entries: output === "json" ? jsonEntries(events) : textEntries(events, describe),
    // Changes that were found after the end come on top of the last ones before it.
    hasExtra: Boolean(until) && gaps.length > 0,
    warnings: [
      ...(oldest ? [`history begins at ${oldest}. Earlier changes are gone.`] : []),
      ...describeGaps(gaps, localTime, within).map((clause) => `${clause}.`),
      ...(noAudit ? [noAudit] : []),
    ],
    nothing: describeNothing(watches, within, { since, until }, gaps.length === 0 && !oldest).concat(hint),
    failures,
  };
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
