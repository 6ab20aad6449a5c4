import type { Command } from "commander";
import { table } from "../../answers/table.ts";
import { askWhy, describeWhy } from "../../answers/why.ts";
import { clusterPath, type Related } from "../../api/index.ts";
import { labelOf } from "../../display/causes.ts";
import { joinKey } from "../../kube/types.ts";
import { selectCluster } from "../api/clusters.ts";
import { openApi } from "../api/endpoint.ts";
import { briefTime, parseEnd, parseRange, type Range } from "../moment.ts";
import { clusterOption, momentOption, notEmpty, type OutputOptions, outputOption } from "../options.ts";
import { warnOfGaps } from "../output/gaps.ts";
import { note, print, printJson } from "../output/terminal.ts";

type Options = OutputOptions & Partial<Range> & { cluster?: string; namespace?: string; at?: string };

export function addWhyCommands(program: Command): void {
  const about = (name: string, description: string): Command =>
    program
      .command(name)
      .description(description)
      .argument("<resource>", "as kubectl names it, or a watch", notEmpty)
      .argument("<object>", "as NAME or NAMESPACE/NAME", notEmpty)
      .addOption(clusterOption())
      .option("-n, --namespace <name>", "the object's namespace", notEmpty)
      .addOption(outputOption());
  about("why", "show what changed before an object's trouble, and who changed it")
    .addOption(momentOption("--since", "look back to this moment (default: an hour)"))
    .addOption(momentOption("--until", "look back from this moment"))
    .action(why);
  about("related", "show what an object depends on, and what depends on it")
    .addOption(momentOption("--at", "as it was at this moment"))
    .action(related);
}

const subjectOf = (object: string, { namespace }: Options): string =>
  object.includes("/") ? object : joinKey(namespace, object);

async function why(resource: string, object: string, options: Options): Promise<void> {
  const range = parseRange(options);
  const api = openApi();
  const { name } = await selectCluster(api, options.cluster);
  const answer = await askWhy(api, name, { resource, subject: subjectOf(object, options), ...range });
  if (options.output === "json") printJson(answer);
  else print(describeWhy(answer, { isPast: Boolean(range.until), time: briefTime, cluster: options.cluster }));
}

async function related(resource: string, object: string, options: Options): Promise<void> {
  const api = openApi();
  const { name } = await selectCluster(api, options.cluster);
  const query = { resource, subject: subjectOf(object, options), at: options.at && parseEnd(options.at) };
  const answer = await api.json<Related>("GET", clusterPath(name, "related"), { query });
  if (options.output === "json") printJson(answer);
  else if (answer.items.length === 0) note("Nothing that is recorded is related to it.");
  else print(table(answer.items.map((item) => ({ OBJECT: labelOf(item.object), RELATION: item.relation }))));
  warnOfGaps(answer.gaps);
  if (answer.truncated) note("warning: the search met its limit, so there are more.");
}
