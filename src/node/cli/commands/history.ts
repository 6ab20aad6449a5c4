import type { Command } from "commander";
import { Api, clusterPath, hasStatus } from "../api/client.ts";
import { overview, requireWatch, selectCluster } from "../api/clusters.ts";
import type { ObjectEvent } from "../api/types.ts";
import { clusterOption, momentOption, notEmpty, type OutputOptions, outputOption, wholeNumber } from "../options.ts";
import { describeInFull } from "../output/events.ts";
import { drained, note, print } from "../output/terminal.ts";

interface HistoryOptions extends OutputOptions {
  cluster?: string;
  namespace?: string;
  since?: string;
  until?: string;
  last?: number;
}

type Query = Record<string, string | number | undefined>;

const DEFAULT_LAST = 100;

export function addHistoryCommand(program: Command): void {
  program
    .command("history")
    .description("show what changed, when and by which tool, with the old and new values")
    .argument("[watch]", "only this watch, or several with commas")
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
  const { namespace, since, until, output, last = since ? undefined : DEFAULT_LAST } = options;
  const api = new Api();
  const cluster = await overview(api, await selectCluster(api, options.cluster));
  const watches = names?.split(",").map((name) => requireWatch(cluster, name)) ?? [];
  if (subject && !subject.includes("/") && !namespace && watches.every(({ status }) => status.resource?.namespaced)) {
    throw new Error(`give the namespace too, as NAMESPACE/${subject} or with --namespace.`);
  }
  const query = {
    watch: watches.map(({ name }) => name).join(),
    namespace,
    subject,
    since,
    until,
    include: "oldObject",
  };
  let count = 0;
  for await (const event of read(api, clusterPath(cluster.name, "events"), query, last)) {
    // An object that a wider watch took in has not changed.
    if (event.data.cause === "existing") continue;
    print(output === "json" ? JSON.stringify(event) : describeInFull(event));
    count++;
    await drained();
  }
  if (count === 0) note("No changes found.");
  if (count === last && !options.last) note(`These are the latest ${last} changes. Use --since or --last for others.`);
}

async function* read(api: Api, path: string, filters: Query, last: number | undefined): AsyncGenerator<ObjectEvent> {
  type Page = { items: ObjectEvent[]; next: string; more: boolean };
  const get = (query: Query): Promise<Page> => api.json("GET", path, { query: { ...filters, ...query } });
  let page = await get({ last }).catch((error: unknown) => {
    if (!filters.since || !hasStatus(error, 410) || !error.oldest) throw error;
    note(`warning: history begins at ${error.oldest}. Earlier changes are gone.`);
    return get({ last, since: undefined });
  });
  for (yield* page.items; page.more; yield* page.items) page = await get({ after: page.next });
}
