/** The tools that read many kinds at once. */
import { z } from "zod";
import { compareClusters, describeDifference } from "../answers/diff.ts";
import { inUtc } from "../answers/events.ts";
import { describeSearch, describeUnrestored, documentsOf, type Manifest } from "../answers/manifests.ts";
import { describeKinds, describeLacks } from "../answers/survey.ts";
import { type Api, clusterPath, type Diff, type Manifests } from "../api/index.ts";
import { maskObject } from "../display/disclosure.ts";
import { plural } from "../display/words.ts";
import { equal } from "../kube/json.ts";
import { clusterName, clusterOf, INPUTS, moment, momentOf } from "./inputs.ts";
import { fitting, type Tool, tool } from "./tool.ts";

const MOST_ITEMS = 200;
const NO_DIFFERENCE = "No difference is recorded.";
const { cluster, namespace, resource, subject } = INPUTS;

export function diffTool(api: Api): Tool {
  return tool("diff", {
    description:
      "Lists the net difference between two moments, or between two clusters, without status and bookkeeping.",
    input: {
      cluster,
      namespace,
      resource: resource.optional(),
      from: moment("The earlier moment."),
      to: moment("The later one, by default now."),
      clusters: z
        .array(clusterName)
        .length(2)
        .optional()
        .describe("Two clusters to compare now, in place of two moments."),
    },
    narrowing: "Narrow it with namespace or resource.",
    async answer({ cluster, clusters, from, to, ...selection }) {
      if (clusters ? from || to : !from) throw new Error("give either from, or clusters.");
      if (clusters) {
        const { items, lacks } = await compareClusters(api, clusters, selection, { disclosure: "masked", time: inUtc });
        const lines = items.flatMap((item) => describeDifference(item, clusters));
        return {
          warnings: lacks,
          lines: lines.length > 0 ? lines : [NO_DIFFERENCE],
        };
      }
      const query = { ...selection, from: momentOf(from), to: momentOf(to), masked: true, limit: MOST_ITEMS };
      const diff = await api.json<Diff>("GET", clusterPath(await clusterOf(api, cluster), "diff"), { query });
      const made =
        diff.made > 0
          ? [`Left out: ${plural(diff.made, "object")} that a controller makes. Give resource to see them.`]
          : [];
      const lines = diff.items.flatMap((item) => describeDifference(item));
      return {
        warnings: describeLacks(diff, inUtc, selection.namespace),
        lines: [
          `From ${inUtc(diff.from.time)} to ${inUtc(diff.to.time)}, in the record of ${describeKinds(diff.resources)}:`,
          ...made,
          ...(lines.length > 0 ? lines : [NO_DIFFERENCE]),
        ],
        hasMore: diff.metadata.continue !== undefined,
      };
    },
  });
}

export function manifestsTool(api: Api): Tool {
  return tool("manifests", {
    description:
      "Gives an object or a namespace as it was, as YAML for kubectl apply: to roll back, or to undo a deletion.",
    input: {
      cluster,
      namespace,
      resource: resource.optional(),
      subject: subject.optional(),
      at: moment("By default, now."),
      beforeDeletion: z.boolean().optional().describe("Just before the object, or else the namespace, was deleted."),
    },
    narrowing: 'Narrow it with resource and subject, or have the user run "watchpost manifests", which prints all.',
    async answer({ cluster, at, ...selection }) {
      const query = { ...selection, at: momentOf(at), limit: MOST_ITEMS };
      const page = await api.json<Manifests>("GET", clusterPath(await clusterOf(api, cluster), "manifests"), { query });
      const warnings = describeUnrestored(page, page.unrecorded, inUtc, selection.namespace);
      // A manifest that was cut short could still be applied, so only whole ones are given.
      const documents = fitting(
        warnings,
        page.items.map((item) => documentsOf(withoutCredentials(item))),
      );
      return {
        warnings,
        lines: [`# ${describeSearch(page, page.made, inUtc)}`, ...documents.flat()],
        hasMore: page.metadata.continue !== undefined || documents.length < page.items.length,
      };
    },
  });
}

/** A masked value must not be applied in place of the real one. */
function withoutCredentials(item: Manifest): Manifest {
  const [manifest, present] = [item.manifest, item.present].map((each) => each && maskObject(each));
  if (equal([manifest, present], [item.manifest, item.present])) return item;
  const unfit = 'It has masked values. Have the user run "watchpost manifests", which prints the real ones.';
  return { ...item, manifest: manifest as Manifest["manifest"], unfit: item.unfit ?? unfit };
}
