/** The tools that say what happened, and why. */
import { z } from "zod";
import { accountOf, asText, inUtc } from "../answers/events.ts";
import { textEntries } from "../answers/history.ts";
import { countLines, describeFailures, describeUnseen } from "../answers/lists.ts";
import { table } from "../answers/table.ts";
import { askWhy, describeWhy } from "../answers/why.ts";
import { type Api, clusterPath, holdsEvents, type Related, readPast } from "../api/index.ts";
import { labelOf } from "../display/causes.ts";
import { clusterOf, expressions, INPUTS, moment, momentOf } from "./inputs.ts";
import { type Tool, tool } from "./tool.ts";

const MOST = { counts: 500, details: 8 };
const { cluster, namespace, resource, subject } = INPUTS;

export function historyTool(api: Api): Tool {
  return tool("history", {
    description:
      "Lists changes, the newest first, with who made each and its old and new values. It can count them too.",
    input: {
      cluster,
      watch: z
        .string()
        .optional()
        .describe("Resources as kubectl names them, with commas. By default, all but events."),
      namespace,
      subject: subject.optional(),
      since: moment("The start."),
      until: moment("The end."),
      causes: z
        .boolean()
        .optional()
        .describe("Only what someone decided: no status, and nothing that a controller did."),
      user: z.string().optional().describe("Only this user's changes."),
      ...expressions("object, oldObject and type"),
      last: z.int().min(1).max(200).default(50).describe("How many of the latest changes to list."),
    },
    narrowing: "Set causes to true, narrow it with watch, namespace or subject, or go further back with until.",
    async answer({ cluster, watch = "", since, until, last, countBy, ...selection }) {
      const name = await clusterOf(api, cluster);
      const watches = await api.list(name, "watches");
      const except = watch ? "" : watches.flatMap((each) => (holdsEvents(each) ? each.name : [])).join();
      const range = { since: momentOf(since), until: momentOf(until) };
      const question = { ...selection, ...range, watch: watch.toLowerCase().replaceAll(" ", ""), except, masked: true };
      if (countBy) {
        const { counts = [], ...page } = await api.page(clusterPath(name, "events"), { ...question, countBy });
        return {
          warnings: [
            ...describeFailures(page.metadata ?? {}, "change"),
            ...describeUnseen(page, inUtc, selection.namespace),
          ],
          lines: counts.length > 0 ? countLines(counts.slice(0, MOST.counts)) : ["No such change is recorded."],
          hasMore: counts.length > MOST.counts,
        };
      }
      const { gaps, oldest, events, failures } = await readPast(
        api,
        { name, watches },
        { ...question, last: last + 1 },
      );
      const entries = await Array.fromAsync(
        textEntries(events, (event, verb) => {
          const { details, ...account } = accountOf(event, verb, {
            causes: selection.causes,
            disclosure: "masked",
            time: inUtc,
          });
          const more = details.length > MOST.details ? ["and more"] : [];
          return asText({ ...account, details: [...details.slice(0, MOST.details), ...more] });
        }),
      );
      const lines = entries
        .reverse()
        .slice(0, last)
        .flatMap((entry) => entry.lines);
      return {
        warnings: [
          ...describeFailures(failures(), "change"),
          ...(oldest ? [`history begins at ${oldest}. Earlier changes are gone.`] : []),
          ...describeUnseen({ gaps }, inUtc, selection.namespace),
        ],
        lines: lines.length > 0 ? lines : ["No such change is recorded."],
        hasMore: entries.length > last,
      };
    },
  });
}

export function whyTool(api: Api): Tool {
  return tool("why", {
    description:
      "Says why an object is in trouble: what someone changed before that, in it or in what it depends on, and who. The likeliest cause is first.",
    input: {
      cluster,
      resource,
      subject,
      since: moment("By default, an hour before."),
      until: moment("By default, now."),
    },
    narrowing: "Give a later since.",
    async answer({ cluster, since, until, ...about }) {
      const name = await clusterOf(api, cluster);
      const why = await askWhy(api, name, { ...about, since: momentOf(since), until: momentOf(until), masked: true });
      return { lines: describeWhy(why, { isPast: Boolean(until), time: inUtc, cluster: name }) };
    },
  });
}

export function relatedTool(api: Api): Tool {
  return tool("related", {
    description: "Lists what an object depends on, and what depends on it.",
    input: { cluster, resource, subject, at: moment("As it was then.") },
    narrowing: "Ask about one of the objects that it lists.",
    async answer({ cluster, at, ...about }) {
      const path = clusterPath(await clusterOf(api, cluster), "related");
      const related = await api.json<Related>("GET", path, { query: { ...about, at: momentOf(at) } });
      const lines = table(related.items.map((item) => ({ OBJECT: labelOf(item.object), RELATION: item.relation })));
      return {
        warnings: describeUnseen(related, inUtc),
        lines: lines.length > 0 ? lines : ["Nothing that is recorded is related to it."],
        hasMore: related.truncated === true,
      };
    },
  });
}
