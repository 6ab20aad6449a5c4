import type { Command } from "commander";
import { Api, clusterPath } from "../api/client.ts";
import { overview, requireWatch, selectCluster } from "../api/clusters.ts";
import { awaitSync, syncFailures } from "../api/sync.ts";
import { clusterOption, notEmpty, type OutputOptions, outputOption, timeoutOption } from "../options.ts";
import { objectRow } from "../output/objects.ts";
import { type Row, table } from "../output/table.ts";
import { drained, Failure, note, print, printJson } from "../output/terminal.ts";
import { age } from "../output/words.ts";

interface GetOptions extends OutputOptions {
  cluster?: string;
  allClusters?: boolean;
  namespace?: string;
  selector?: string;
  fieldSelector?: string;
  timeout: number;
}

interface Page {
  items: unknown[];
  metadata: { continue?: string };
  unavailable?: { cluster: string; detail: string }[];
  stale?: { cluster: string; lastContactAt: string | null }[];
}

export function addGetCommand(program: Command): void {
  program
    .command("get")
    .description("list a watch's objects from the cache, even while the cluster is down")
    .argument("<watch>", "the watch's name")
    .argument("[object]", "one object, as NAME or NAMESPACE/NAME", notEmpty)
    .addOption(clusterOption())
    .option("--all-clusters", "query every cluster that has this watch")
    .option("-n, --namespace <name>", "only this namespace (default: all)", notEmpty)
    .option("-A, --all-namespaces", "the default, accepted as kubectl has it")
    .option("-l, --selector <labels>", "a label selector, such as app=web")
    .option("--field-selector <fields>", "a selector on any field, such as status.phase!=Running")
    .addOption(timeoutOption())
    .addOption(outputOption())
    .action(get);
}

async function get(watch: string, subject: string | undefined, options: GetOptions): Promise<void> {
  const api = new Api();
  const [, namespace = options.namespace, name] = /^(?:([^/]+)\/)?(.+)$/s.exec(subject ?? "") ?? [];
  const byName = name && `metadata.name=${name.replace(/[\\,=]/g, "\\$&")}`;
  const fieldSelector = [options.fieldSelector, byName].filter(Boolean).join();
  const query = { namespace, labelSelector: options.selector, fieldSelector };
  const objects = options.allClusters
    ? read(api, "/v1/objects", { ...query, watch })
    : read(api, await objectsPath(api, watch, options), query);
  const toRow = options.allClusters ? fleetRow : objectRow;

  if (options.output === "json" && (!name || options.allClusters)) return printItems(objects);
  if (options.output === "table") {
    const rows = await Array.fromAsync(objects, toRow);
    if (rows.length > 0) return print(table(rows));
    if (!name) return note("No objects found.");
  } else {
    const found = await Array.fromAsync(objects);
    if (found.length === 1) return printJson(found[0]);
    if (found.length > 1) throw new Error(`${found.length} namespaces have a "${name}". Choose one with --namespace.`);
  }
  throw new Error(`watch "${watch}" has no object "${subject}". "watchpost get ${watch}" lists those that it has.`);
}

function fleetRow(item: unknown): Row {
  const { cluster, object } = item as { cluster: string; object: unknown };
  return { CLUSTER: cluster, ...objectRow(object) };
}

/** Waits for a first list that is under way. */
async function objectsPath(api: Api, name: string, { cluster: chosen, timeout }: GetOptions): Promise<string> {
  const cluster = await overview(api, await selectCluster(api, chosen));
  const watch = requireWatch(cluster, name);
  if (!watch.status.synced) {
    const watches = await awaitSync(api, [{ cluster: cluster.name, name: watch.name }], { timeout });
    if (watches.some(({ status }) => !status.synced)) throw new Failure(syncFailures(watches));
  } else if (watch.status.phase === "retrying") warnOfAge(cluster.name, watch.status.lastContactAt);
  return clusterPath(cluster.name, "watches", watch.name, "objects");
}

function warnOfAge(cluster: string, lastContactAt: string | null): void {
  const since = lastContactAt ? `, and last heard from it ${age(lastContactAt)} ago` : "";
  note(`warning: this may be out of date. The watch is retrying cluster ${cluster}${since}.`);
}

async function* read(api: Api, path: string, query: Record<string, string | undefined>): AsyncGenerator<unknown> {
  const warned = new Set<string>();
  let next: string | undefined;
  do {
    const page = await api.json<Page>("GET", path, { query: { ...query, continue: next } });
    for (const { cluster, lastContactAt } of page.stale ?? []) {
      if (!warned.has(cluster)) warnOfAge(cluster, lastContactAt);
      warned.add(cluster);
    }
    for (const { cluster, detail } of page.unavailable ?? []) {
      note(`error: cluster ${cluster} is left out: ${detail}`);
      process.exitCode = 1;
    }
    yield* page.items;
    next = page.metadata.continue;
  } while (next);
}

/** Writes each item as it comes, so that a list of any size fits in memory. */
async function printItems(items: AsyncIterable<unknown>): Promise<void> {
  let held: string[] | undefined;
  for await (const item of items) {
    print(held ? held.with(-1, `${held.at(-1)},`) : ["{", '  "items": [']);
    held = JSON.stringify(item, null, 2)
      .split("\n")
      .map((line) => `    ${line}`);
    await drained();
  }
  if (held) print([...held, "  ]", "}"]);
  else printJson({ items: [] });
}
