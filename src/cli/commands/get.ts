import { type Command, Option } from "commander";
import { objectRows } from "../../answers/objects.ts";
import { type Row, table } from "../../answers/table.ts";
import { type Api, type Counts, clusterPath, type Watch } from "../../api/index.ts";
import { describeScope } from "../../display/events.ts";
import { nameSelector } from "../../kube/selection.ts";
import { isFailure } from "../../kube/sets.ts";
import { type KubeObject, qualifiedKind } from "../../kube/types.ts";
import { requirePart, selectOverview } from "../api/clusters.ts";
import { openApi } from "../api/endpoint.ts";
import { listObjects } from "../api/objects.ts";
import { awaitSync, syncFailures } from "../api/sync.ts";
import { parseEnd } from "../moment.ts";
import { clusterOption, countByOption, momentOption, notEmpty, timeoutOption, whereOption } from "../options.ts";
import { printCounts } from "../output/counts.ts";
import { printItems, printValue } from "../output/documents.ts";
import { warnOfAge } from "../output/gaps.ts";
import { Failure, note, print } from "../output/terminal.ts";

interface GetOptions {
  output: "table" | "wide" | "name" | "json" | "yaml";
  cluster?: string;
  allClusters?: boolean;
  namespace?: string;
  selector?: string;
  fieldSelector?: string;
  where?: string;
  countBy?: string;
  at?: string;
  timeout: number;
}

type Placed = { cluster?: string; object: KubeObject };

const DETAILS = `
JSON and YAML output is {"items": [...]}, or the object alone if you name one.
With --all-clusters, each item is {"cluster": ..., "object": ...}.`;

export function addGetCommand(program: Command): void {
  program
    .command("get")
    .description("list a watch's objects from the cache, now or at a past moment")
    .argument("<watch>", "the name of a watch, a set or a resource, such as pods or deploy")
    .argument("[object]", "one object, as NAME or NAMESPACE/NAME", notEmpty)
    .addOption(clusterOption())
    .option("--all-clusters", "query every cluster that has this watch")
    .option("-n, --namespace <name>", "only this namespace (default: all)", notEmpty)
    .option("-A, --all-namespaces", "the default, accepted as kubectl has it")
    .option("-l, --selector <labels>", "a label selector, such as app=web")
    .option("--field-selector <fields>", "a selector on any field, such as status.phase!=Running")
    .addOption(whereOption("object"))
    .addOption(countByOption())
    .addOption(momentOption("--at", "as they were at this moment"))
    .addOption(timeoutOption())
    .addOption(
      new Option("-o, --output <format>", "table or wide for people; name, json or yaml for scripts")
        .choices(["table", "wide", "name", "json", "yaml"])
        .default("table"),
    )
    .addHelpText("after", DETAILS)
    .action(get);
}

async function get(watch: string, subject: string | undefined, options: GetOptions): Promise<void> {
  if (watch.includes(","))
    throw new Error("name one resource at a time. To search every kind, name a set, such as all.");
  const api = openApi();
  const [, namespace = options.namespace, name] = /^(?:([^/]+)\/)?(.+)$/s.exec(subject ?? "") ?? [];
  const fieldSelector = [options.fieldSelector, name && nameSelector(name)].filter(Boolean).join();
  const { output, allClusters, where, countBy } = options;
  const at = options.at && parseEnd(options.at);
  const query = { namespace, labelSelector: options.selector, fieldSelector, where, countBy, at };
  const source = allClusters ? undefined : await findWatch(api, watch, { ...options, namespace });
  const isOutside = !at && namespace && source?.watch.namespaces?.includes(namespace) === false;
  let isWhole = !isOutside;
  const found = listObjects(
    api,
    source?.path ?? "/v1/objects",
    source ? query : { ...query, watch: watch.toLowerCase() },
    () => {
      isWhole = false;
    },
  );

  const placed = (item: unknown): Placed => (source ? { object: item } : item) as Placed;
  if (countBy) return printCounts((await Array.fromAsync(found))[0]?.item as Counts, output);
  if (output === "name") {
    const names = await Array.fromAsync(found, ({ item }) => nameOf(placed(item), namespace));
    if (names.length > 0) return print(names);
  } else if (output === "json" || output === "yaml") {
    if (!name || allClusters) return printItems(found, output);
    const all = await Array.fromAsync(found);
    if (all.length === 1) return printValue(all[0]?.item, output);
    if (all.length > 1 && source?.watch.status.members) {
      throw new Error(`${all.length} objects are named "${name}". Choose a member of the set, or a namespace.`);
    }
    if (all.length > 1) throw new Error(`${all.length} namespaces have a "${name}". Choose one with --namespace.`);
  } else {
    const kinds = new Set<string | undefined>();
    const rowOf = objectRows(source?.watch, output === "wide");
    const rows = await Array.fromAsync(found, ({ item, time }): Row => {
      const { cluster, object } = placed(item);
      kinds.add(object.kind);
      return { CLUSTER: cluster, ...rowOf(object, time), ...(!source && { KIND: object.kind }) };
    });
    // Over all clusters it is not known beforehand whether the watch is a set.
    if (!source && kinds.size === 1) for (const row of rows) row.KIND = undefined;
    if (rows.length > 0) return print(table(rows));
  }
  const scope = (source && describeScope(source.watch)) ?? [];
  if (!name) return note([isWhole ? "No objects found." : "Nothing is recorded, but not all was seen.", scope].flat());
  const lack = at ? `had no object "${subject}" then` : `has no object "${subject}"`;
  const remedy = at
    ? '"watchpost history" shows when it came or went.'
    : `"watchpost get ${watch}" lists those that it has.`;
  const doubt = "Not all was seen, so the cluster may have had it.";
  throw new Failure([`watch "${watch}" ${lack}. ${isWhole ? remedy : doubt}`, scope].flat());
}

/** As kubectl writes it, after the cluster and the namespace where the question names none. */
function nameOf({ cluster, object }: Placed, asked: string | undefined): string {
  const { namespace, name } = object.metadata ?? {};
  return [cluster, !asked && namespace, `${qualifiedKind(object)}/${name}`].filter(Boolean).join(" ");
}

/** Waits for a first list that is under way. */
async function findWatch(api: Api, name: string, options: GetOptions): Promise<{ watch: Watch; path: string }> {
  const cluster = await selectOverview(api, options.cluster);
  let watch = requirePart(cluster, "watches", name);
  // A namespace that has been listed can be read while another is forbidden.
  if (!watch.status.synced && !(options.namespace && watch.status.objects > 0)) {
    const watches = await awaitSync(api, [{ cluster: cluster.name, name: watch.name }], { timeout: options.timeout });
    if (watches.some(({ status }) => !status.synced)) throw new Failure(syncFailures(watches));
    watch = watches[0] ?? watch;
  }
  if (!options.at) checkPresent(cluster.name, watch, options.namespace);
  return { watch, path: clusterPath(cluster.name, "watches", watch.name, "objects") };
}

/** Says what the watch's cache lacks of the cluster as it is now. */
function checkPresent(cluster: string, watch: Watch, namespace: string | undefined): void {
  const { phase, lastContactAt, members, skipped = [] } = watch.status;
  if (phase === "retrying" && members?.length === 0) throw new Failure(syncFailures([{ ...watch, cluster }]));
  if (phase === "retrying") warnOfAge(cluster, lastContactAt);
  const unlisted = skipped.filter(isFailure).map(({ resource }) => resource);
  if (unlisted.length > 0) note(`warning: the set cannot list ${unlisted.join(", ")}. "watchpost doctor" says why.`);
  if (namespace && watch.namespaces?.includes(namespace) === false) {
    note(`warning: the watch ${watch.name} does not hold the namespace ${namespace}.`);
  }
}
