import { inUtc } from "../answers/events.ts";
import { type AlertInstance, type Api, type Cluster, clusterPath, readSlice } from "../api/index.ts";
import { labelOf } from "../display/causes.ts";
import { mask } from "../display/credentials.ts";
import { describeState, firingFirst, isInNamespace } from "../display/delivery.ts";
import { describeScope } from "../display/events.ts";
import { plural } from "../display/words.ts";
import { messageOf } from "../kube/errors.ts";
import { isMember } from "../kube/sets.ts";
import { qualifiedName } from "../kube/types.ts";
import { clustersOf, INPUTS } from "./inputs.ts";
import { type Tool, tool } from "./tool.ts";

const MOST = { instances: 1000, detailed: 5 };

export function statusTool(api: Api): Tool {
  return tool("status", {
    description: "Lists the clusters, whether Watchpost is in contact with each, and which kinds it records.",
    input: { cluster: INPUTS.cluster },
    narrowing: "Give cluster.",
    async answer({ cluster }) {
      const all = await api.clusters();
      const asked = all.filter(({ name }) => name === (cluster ?? name));
      if (asked.length === 0)
        throw new Error(`there is no such cluster. The clusters: ${all.map(({ name }) => name).join(", ") || "none"}.`);
      const isBrief = asked.length > MOST.detailed;
      const lines = await Promise.all(asked.map((each) => describeCluster(api, each, isBrief)));
      return { lines: lines.flat(), hasMore: isBrief };
    },
  });
}

async function describeCluster(api: Api, { name, status }: Cluster, isBrief: boolean): Promise<string[]> {
  const trouble = status.lastError ? ` ${mask(status.lastError.message)}` : "";
  const heading = `Cluster ${name} is ${status.phase}, with ${plural(status.firingAlerts ?? 0, "alert")} firing.${trouble}`;
  if (isBrief || status.phase === "unknown") return [heading];
  const watches = await api.list(name, "watches");
  const kinds = watches.flatMap(({ status: { resource, objects } }) =>
    resource ? `${qualifiedName(resource)} ${objects}` : [],
  );
  const skipped = watches.flatMap(({ status }) => status.skipped ?? []).filter(({ reason }) => reason !== "Duplicate");
  const behind = watches.filter(
    (watch) => watch.status.phase !== "live" && (!isMember(watch.name) || watch.status.lastError),
  );
  const listed = (title: string, items: string[]): string[] =>
    Array.from(
      { length: Math.ceil(items.length / 20) },
      (_, n) => `${title}: ${items.slice(20 * n, 20 * n + 20).join(", ")}`,
    );
  const details = [
    ...behind.map(
      (watch) =>
        `The watch ${watch.name} is ${watch.status.phase}. Last contact: ${watch.status.lastContactAt ?? "none"}.`,
    ),
    ...watches.flatMap((watch) => (!isMember(watch.name) && describeScope(watch)) || []),
    ...listed("Recorded, with the number of objects", kinds),
    ...listed(
      "Not recorded",
      skipped.map(({ resource }) => resource),
    ),
  ];
  return [heading, ...details.map((line) => `  ${line}`)];
}

export function alertsTool(api: Api): Tool {
  return tool("alerts", {
    description: "Lists what is firing, held back or pending now, each with the object to ask why about.",
    input: { cluster: INPUTS.cluster.describe("By default, every cluster."), namespace: INPUTS.namespace },
    narrowing: "Give cluster or namespace.",
    async answer({ cluster, namespace }) {
      const { names, describeBehind } = await clustersOf(api, cluster);
      const answer = { warnings: await describeBehind(), hasMore: false };
      const found: (AlertInstance & { cluster: string })[] = [];
      for (const name of names) {
        try {
          const read = (fired: boolean) =>
            readSlice<AlertInstance>(api, clusterPath(name, "instances"), { fired, limit: MOST.instances });
          // Many that are pending must not hide one that fires.
          const all = await read(false);
          const { items } = all.next ? await read(true) : all;
          found.push(
            ...items
              .filter((item) => !namespace || isInNamespace(item, namespace))
              .map((item) => ({ ...item, cluster: name })),
          );
          answer.hasMore ||= all.next !== undefined;
        } catch (error) {
          if (names.length === 1) throw error;
          answer.warnings.push(`cluster ${name} is left out: ${messageOf(error)}`);
        }
      }
      const lines = found.sort(firingFirst).map((item) => {
        const about = item.owner ? labelOf(item.owner) : item.subjects[0];
        const words = [
          item.cluster,
          item.alert,
          describeState(item),
          `since ${inUtc(item.since)}`,
          about,
          item.summary,
        ];
        return mask(words.filter(Boolean).join("  "));
      });
      return { ...answer, lines: lines.length > 0 ? lines : ["Nothing is firing or pending."] };
    },
  });
}
