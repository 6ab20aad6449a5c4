import { randomBytes } from "node:crypto";
import { type Command, Option } from "commander";
import { type Row, table } from "../../answers/table.ts";
import { type AlertInstance, clusterPath, pagesOf, type Silence } from "../../api/index.ts";
import { describeSilenced, describeState, firingFirst, isInNamespace } from "../../display/delivery.ts";
import { plural } from "../../display/words.ts";
import { didNotAnswer, eachCluster, selectCluster, selectClusters } from "../api/clusters.ts";
import { openApi } from "../api/endpoint.ts";
import { ago, briefTime, parseExpiry } from "../moment.ts";
import { clusterOption, listOf, notEmpty, type OutputOptions, outputOption, parseName } from "../options.ts";
import { Failure, note, print, printJson } from "../output/terminal.ts";

type Options = OutputOptions & { cluster?: string; namespace?: string[]; alerts?: string[] };
type SilenceOptions = Options & { for?: string; from?: string; until?: string; when?: string; reason?: string };

export function addAlertCommands(program: Command): void {
  const about = (name: string, description: string): Command =>
    program
      .command(name)
      .description(description)
      .addOption(clusterOption())
      .option("-n, --namespace <names>", "only in these namespaces", listOf(parseName))
      .option("--alerts <names>", "only these alerts", listOf(parseName))
      .addOption(outputOption());
  const timeToCome = (value: string): string => parseExpiry(value) && value;
  about("alerts", "list what is firing, inhibited, silenced or pending").action(alerts);
  about("silence", "hold alerts back for a time")
    .argument("[name]", "a name for the silence, or that of one to replace", parseName)
    .addOption(
      new Option("--for <duration>", "how long it lasts, as 90m or 2h").argParser(timeToCome).conflicts("until"),
    )
    .option("--from <time>", "when it begins, as 22:00, 12h or 2030-01-31T22:00:00Z (default: now)", timeToCome)
    .option("--until <time>", "when it ends", timeToCome)
    .option("--when <cel>", "only where this holds, as in a webhook's filter", notEmpty)
    .option("--reason <text>", "why, for whoever sees it")
    .action(silence);
}

async function alerts({ cluster, namespace, alerts: names, output }: Options): Promise<void> {
  const api = openApi();
  const clusters = await selectClusters(api, cluster);
  const silent = clusters.filter(({ status }) => status.phase === "unknown");
  const answering = clusters.filter((each) => !silent.includes(each));
  // A token with namespaces is shown no alert's settings.
  const known = names ? (await eachCluster(answering, ({ name }) => api.list(name, "alerts"))).flat() : [];
  const unknown = known.length > 0 && names?.filter((name) => known.every((alert) => alert.name !== name));
  if (unknown && unknown.length > 0) note(`warning: there is no alert ${unknown.join(" or ")}.`);
  const isAsked = (item: AlertInstance): boolean =>
    (names?.includes(item.alert) ?? true) && (namespace?.some((each) => isInNamespace(item, each)) ?? true);
  const lists = await eachCluster(answering, async ({ name }) => {
    const pages = await Array.fromAsync(pagesOf<AlertInstance>(api, clusterPath(name, "instances"), {}));
    return pages.flatMap(({ items }) => items.filter(isAsked).map((item) => ({ cluster: name, ...item })));
  });
  const items = lists.flat().sort(firingFirst);
  const rows = items.map(
    (item): Row => ({
      ALERT: `${item.cluster}/${item.alert}`,
      GROUP: item.group,
      STATE: describeState(item),
      SEVERITY: item.severity,
      SINCE: ago(item.since),
      OBJECTS: item.count,
    }),
  );
  if (output === "json") printJson({ items });
  else if (rows.length > 0) print(table(rows));
  else if (silent.length === 0) note("Nothing is firing or pending.");
  if (silent.length > 0) throw new Failure(silent.map(({ name }) => didNotAnswer(name)));
}

async function silence(name = `silence-${randomBytes(3).toString("hex")}`, options: SilenceOptions): Promise<void> {
  const { namespace: namespaces, alerts, when, reason, from, until, output } = options;
  const startsAt = from && parseExpiry(from);
  const start = new Date(startsAt ?? Date.now());
  const endsAt = options.for
    ? parseExpiry(options.for, start)
    : until && parseExpiry(until, /^\d+:/.test(until) ? start : undefined);
  if (!endsAt) throw new Error("a silence must end. Give --for, as in --for 2h, or --until.");
  const api = openApi();
  const cluster = (await selectCluster(api, options.cluster)).name;
  const body = { alerts, namespaces, when, startsAt, endsAt, reason };
  const made = await api.json<Silence>("PUT", clusterPath(cluster, "silences", name), { body });
  if (output === "json") printJson(made);
  else print(table([silenceRow(cluster, made)]));
  const { missingAlerts, lastError } = made.status;
  if (missingAlerts.length > 0) note(`warning: cluster ${cluster} has no alert ${missingAlerts.join(" or ")}.`);
  if (lastError) note(`warning: ${lastError.message}`);
  if (output !== "json") note(`To end it early: watchpost delete silence ${cluster}/${name}`);
}

export function silenceRow(cluster: string, silence: Silence): Row {
  const { name, startsAt = "", endsAt, reason, status } = silence;
  return {
    SILENCE: `${cluster}/${name}`,
    OF: describeSilenced(silence),
    FROM: status.phase === "waiting" ? briefTime(startsAt) : undefined,
    UNTIL: briefTime(endsAt),
    "HOLDS BACK": plural(status.instances, "instance"),
    REASON: reason,
    PROBLEM: status.lastError?.reason ?? (status.missingAlerts.length > 0 ? "MissingAlert" : undefined),
  };
}
