import { z } from "zod";
import { inUtc } from "../answers/events.ts";
import { countLines, describeFailures, describeUnseen } from "../answers/lists.ts";
import { objectRows } from "../answers/objects.ts";
import { type Row, table } from "../answers/table.ts";
import { yamlLines } from "../answers/yaml.ts";
import { type Api, addFailures, clusterPath, type Failures, type Page, pagesOf } from "../api/index.ts";
import { maskObject } from "../display/disclosure.ts";
import { nameSelector } from "../kube/selection.ts";
import type { KubeObject } from "../kube/types.ts";
import { clustersOf, expressions, INPUTS, moment, momentOf } from "./inputs.ts";
import { type Answer, type Tool, tool } from "./tool.ts";

const MOST = { objects: 200, counts: 500 };

export function getTool(api: Api): Tool {
  return tool("get", {
    description:
      "Lists or counts the objects of one kind, now or at a past moment. With name, it gives the whole object.",
    input: {
      cluster: INPUTS.cluster.describe("By default, every cluster."),
      watch: INPUTS.resource,
      namespace: INPUTS.namespace,
      name: z.string().optional(),
      labelSelector: z.string().optional(),
      fieldSelector: z.string().optional().describe("On any field, such as status.phase!=Running."),
      ...expressions("object"),
      at: moment("As they were then."),
    },
    narrowing: "Narrow it with namespace, name, labelSelector or where, or ask for one field with countBy.",
    async answer({ cluster, watch, name, at, ...selection }) {
      const { names, describeBehind } = await clustersOf(api, cluster);
      const [only = ""] = names;
      const isFleet = names.length > 1;
      const fieldSelector = [selection.fieldSelector, name && nameSelector(name)].filter(Boolean).join();
      const query = { ...selection, fieldSelector, at: momentOf(at), masked: true, limit: MOST.objects };
      const resource = watch.trim().toLowerCase();
      if (!/^[a-z0-9]/.test(resource)) throw new Error("watch must be a name such as pods.");
      const pages = isFleet
        ? pagesOf(api, "/v1/objects", { ...query, watch: resource })
        : pagesOf(api, clusterPath(only, "watches", resource, "objects"), query);
      const behind = isFleet || at ? [] : await describeBehind();
      return describeObjects(pages, behind, { isFleet, isWhole: Boolean(name), namespace: query.namespace });
    },
  });
}

async function describeObjects(
  pages: AsyncIterable<Page<unknown>>,
  behind: string[],
  { isFleet, isWhole, namespace }: { isFleet: boolean; isWhole: boolean; namespace: string | undefined },
): Promise<Answer> {
  const rowOf = objectRows(undefined, false);
  const rows: Row[] = [];
  const lines: string[] = [];
  const warnings = new Set(behind);
  let failures: Failures = {};
  let hasMore = false;
  for await (const page of pages) {
    const now = Date.parse(page.metadata?.time ?? "") || Date.now();
    for (const item of page.items) {
      const { cluster, object } = (isFleet ? item : { object: item }) as { cluster?: string; object: KubeObject };
      if (isWhole) lines.push(cluster ? `--- # in cluster ${cluster}` : "---", ...yamlLines(maskObject(object)));
      else rows.push({ CLUSTER: cluster, ...rowOf(maskObject(object), now) });
    }
    lines.push(...countLines(page.counts?.slice(0, MOST.counts) ?? []));
    hasMore = Boolean(page.metadata?.continue) || (page.counts?.length ?? 0) > MOST.counts;
    failures = addFailures(failures, page);
    for (const lack of [...describeUnseen(page, inUtc, namespace), ...describeLeftOut(page)]) warnings.add(lack);
  }
  lines.push(...table(rows));
  const all = [...describeFailures(failures, "object"), ...warnings];
  const nothing = all.length > 0 ? "Nothing was found, but see the warnings." : "No such object is recorded.";
  return { warnings: all, lines: lines.length > 0 ? lines : [nothing], hasMore };
}

function describeLeftOut({ stale = [], unavailable = [], unwatched = [] }: Page<unknown>): string[] {
  return [
    ...stale.map(
      ({ cluster, lastContactAt }) => `cluster ${cluster} may be out of date. Last contact: ${lastContactAt}.`,
    ),
    ...unavailable.map(({ cluster, detail }) => `cluster ${cluster} is left out: ${detail}`),
    ...unwatched.map(({ cluster }) => `cluster ${cluster} is left out: no watch there holds this.`),
  ];
}
