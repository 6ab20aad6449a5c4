import { describeUnseen } from "../../answers/lists.ts";
import { type Api, addFailures, type Failures, pagesOf } from "../../api/index.ts";
import { localTime } from "../moment.ts";
import { reportFailures, warnOfAge } from "../output/gaps.ts";
import { note, warn } from "../output/terminal.ts";

/** An item, and the time at which it is shown. With `countBy` it is the counts. */
type Found = { item: unknown; time: number };
type Query = Record<string, string | undefined>;

/**
 * The objects of a watch, in one cluster or in all, read a page at a time. It warns of whatever the list lacks, and calls
 * `onLack` if a cluster was left out or the moment was not seen.
 */
export async function* listObjects(api: Api, path: string, query: Query, onLack: () => void): AsyncGenerator<Found> {
  const warned = new Set<string>();
  const without: string[] = [];
  let failures: Failures = {};
  let isEmpty = true;
  for await (const page of pagesOf(api, path, query)) {
    const { gaps = [], stale = [], unavailable = [], unwatched = [] } = page;
    const unseen = describeUnseen(page, localTime, query.namespace).filter((clause) => !warned.has(clause));
    for (const clause of unseen) warned.add(clause);
    warn(unseen);
    failures = addFailures(failures, page);
    isEmpty &&= (page.counts ?? page.items).length === 0;
    for (const { cluster, lastContactAt } of stale) {
      if (!warned.has(cluster)) warnOfAge(cluster, lastContactAt);
      warned.add(cluster);
    }
    for (const { cluster, detail } of unavailable) {
      note(`error: cluster ${cluster} is left out: ${detail}`);
      process.exitCode = 1;
    }
    without.push(...unwatched.map(({ cluster }) => cluster));
    if (gaps.length + unavailable.length + unwatched.length > 0) onLack();
    const time = page.metadata?.time ? Date.parse(page.metadata.time) : Date.now();
    yield* (page.counts ? [page.counts] : page.items).map((item) => ({ item, time }));
  }
  reportFailures(failures, "object", isEmpty);
  if (without.length > 0) await reportUnwatched(api, without, query);
}

async function reportUnwatched(api: Api, clusters: string[], { watch, namespace }: Query): Promise<void> {
  const lacked = `watch "${watch}"${namespace ? ` that holds the namespace ${namespace}` : ""}`;
  if (clusters.length === (await api.clusters()).length) {
    throw new Error(`no cluster has a ${lacked}. "watchpost status" lists those of ${clusters.join(", ")}.`);
  }
  note(clusters.map((cluster) => `warning: cluster ${cluster} is left out: it has no ${lacked}.`));
}
