import { type Command, Option } from "commander";
import { compareClusters, type Difference, describeDifference } from "../../answers/diff.ts";
import { describeKinds, describeLacks, surveyPages } from "../../answers/survey.ts";
import { type Api, type Diff, isSequence } from "../../api/index.ts";
import { plural } from "../../display/words.ts";
import { selectCluster } from "../api/clusters.ts";
import { openApi } from "../api/endpoint.ts";
import { localTime, parseEnd, parseRange } from "../moment.ts";
import {
  clusterOption,
  listOf,
  momentOption,
  notEmpty,
  type OutputOptions,
  outputOption,
  parseName,
} from "../options.ts";
import { note, print, printJson, warn } from "../output/terminal.ts";

interface DiffOptions extends OutputOptions {
  cluster?: string;
  clusters?: string[];
  namespace?: string;
  from?: string;
  to?: string;
  at?: string;
}

interface Differences {
  items: Difference[];
  lacks: string[];
  /** What was compared with what. */
  between: string;
  made?: number;
}

export function addDiffCommand(program: Command): void {
  program
    .command("diff")
    .description("show what differs between two moments, or between two clusters")
    .argument("[resource]", "as kubectl names it, or a watch (default: all)", notEmpty)
    .addOption(clusterOption())
    .option("-n, --namespace <name>", "only this namespace", notEmpty)
    .addOption(momentOption("--from", "the earlier moment"))
    .addOption(momentOption("--to", "the later moment (default: now)"))
    .addOption(
      new Option("--clusters <a,b>", "compare these two clusters instead")
        .argParser(listOf(parseName))
        .conflicts(["from", "to"]),
    )
    .addOption(momentOption("--at", "with --clusters, compare them at this time").conflicts(["from", "to"]))
    .addOption(outputOption())
    .action(diff);
}

async function diff(resource: string | undefined, options: DiffOptions): Promise<void> {
  const { clusters, output } = options;
  const { items, lacks, between, made } = await (clusters ? ofClusters : ofMoments)(openApi(), resource, options);
  if (output === "json") printJson({ items });
  else print(items.flatMap((item) => describeDifference(item, clusters)));
  const nothing = lacks.length > 0 ? "No difference is recorded" : "Nothing differs";
  note(`${items.length > 0 ? plural(items.length, "object differs", "objects differ") : nothing} between ${between}.`);
  if (made)
    note(`Left out: ${plural(made, "object")} that a controller makes. Name a resource, such as pods, to see them.`);
  warn(lacks);
}

async function ofMoments(api: Api, resource: string | undefined, options: DiffOptions): Promise<Differences> {
  const { namespace } = options;
  if (!options.from) throw new Error("say what to compare: --from 10m, or --clusters staging,prod.");
  const { since: from, until: to } = parseRange({ since: options.from, until: options.to }, undefined, [
    "--from",
    "--to",
  ]);
  const { name } = await selectCluster(api, options.cluster);
  const pages = await Array.fromAsync(surveyPages<Diff>(api, name, "diff", { resource, namespace, from, to }));
  const [first] = pages as [Diff];
  return {
    items: pages.flatMap(({ items }) => items),
    lacks: describeLacks(first, localTime, namespace),
    between: `${localTime(first.from.time)} and ${localTime(first.to.time)}, in the record of ${describeKinds(first.resources)}`,
    made: pages.reduce((sum, { made }) => sum + made, 0),
  };
}

async function ofClusters(api: Api, resource: string | undefined, options: DiffOptions): Promise<Differences> {
  const { clusters = [], namespace, at } = options;
  if (clusters.length !== 2) throw new Error("--clusters takes two different names, as in --clusters staging,prod.");
  if (!resource && !namespace) throw new Error("name a resource, or a namespace with --namespace.");
  if (at && isSequence(at)) throw new Error("a sequence belongs to one cluster. With --clusters, give a time.");
  const query = { resource, namespace, at: at && parseEnd(at) };
  const found = await compareClusters(api, clusters, query, { disclosure: "all", time: localTime });
  return { ...found, between: clusters.join(" and ") };
}
