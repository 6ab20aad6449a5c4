import { type Api, clusterPath, type Query, type Why } from "../api/index.ts";
import { describeCause, describeFields, describeUnrecorded, isAfter, undoCommand } from "../display/causes.ts";
import { describeGaps, type TimeFormat, whenOf } from "../display/events.ts";
import { joinKey } from "../kube/types.ts";
import type { Cause } from "../receiver/events.ts";

const MOST_SHOWN = { items: 10, changes: 8 };

/** For trouble that is older than this, the last hour would hold too little of what came before it. */
const OLD_MS = 1_800_000;

/** Without `since`, it looks back far enough to take in the start of the trouble. */
export async function askWhy(api: Api, cluster: string, query: Query, signal?: AbortSignal): Promise<Why> {
  const ask = (more: Query): Promise<Why> =>
    api.json("GET", clusterPath(cluster, "why"), { query: { ...query, ...more }, signal });
  const answer = await ask({});
  const began = Date.parse(answer.troubleSince ?? "");
  if (query.since || !(began < Date.parse(answer.until) - OLD_MS)) return answer;
  // History may not reach that far.
  return ask({ since: new Date(began - 2 * OLD_MS).toISOString() }).catch(() => answer);
}

interface Telling {
  isPast: boolean;
  time: TimeFormat;
  /** For the command that undoes a change, where that must name it. */
  cluster: string | undefined;
}

function followsTrouble(troubleSince = ""): (cause: Cause) => boolean {
  return (cause) => isAfter(cause, Date.parse(troubleSince));
}

export function describeWhy(answer: Why, { isPast, time, cluster }: Telling): string[] {
  const { troubleSince, items } = answer;
  const isLater = followsTrouble(troubleSince);
  const lines = items.slice(0, MOST_SHOWN.items).flatMap((cause, index) => {
    const omitted = (cause.omitted ?? 0) + Math.max(0, cause.changes.length - MOST_SHOWN.changes);
    const undo = index === 0 && !isLater(cause) && undoCommand(cause, cluster);
    return [
      ...(isLater(cause) && (index === 0 || !isLater(items[index - 1] as Cause)) ? ["After that:"] : []),
      `${index + 1}. ${whenOf({ ...cause, data: cause }, time)}  ${describeCause(cause)}`,
      ...describeFields({ changes: cause.changes.slice(0, MOST_SHOWN.changes), omitted }).map(
        (field) => `       ${field}`,
      ),
      ...(undo ? [`   To undo it: ${undo}`] : []),
    ];
  });
  const more = items.length - MOST_SHOWN.items;
  return [
    headlineOf(answer, isPast, time),
    ...lines,
    ...(more > 0 ? [`${more} less likely changes are left out.`] : []),
    ...describeDoubts(answer, time),
  ];
}

/** The object's state, and what leads from it to the changes. */
export function headlineOf(
  { object, status, firing, troubleSince, since, items }: Why,
  isPast: boolean,
  time: TimeFormat,
): string {
  const name = joinKey(object.namespace, object.name);
  const state =
    status && `${name} ${isPast ? "was" : "is"} ${status}${troubleSince ? `, since ${time(troubleSince)}` : ""}. `;
  const from = time(since);
  const none = troubleSince && items.length > 0 ? `between ${from} and then` : `since ${from}`;
  const heading = items.every(followsTrouble(troubleSince))
    ? `No change of ${state ? "it" : name}, or of what it depends on, is recorded ${none}.`
    : troubleSince
      ? "Before that:"
      : `Changed since ${from}, the likeliest cause first:`;
  // A rollout that fails can leave its workload ready, on the old pods.
  const alerts = firing ? `Firing for it: ${firing.join(", ")}. ` : "";
  return state + alerts + heading;
}

/** Why a cause may be missing from an answer. `since` is where the search began. */
export function describeDoubts(
  answer: Partial<Pick<Why, "since" | "unrecorded" | "gaps" | "unwatched" | "scoped" | "truncated">>,
  time: TimeFormat,
): string[] {
  const { unrecorded = [], unwatched = [], gaps = [], scoped, truncated, since } = answer;
  // A gap with no beginning is cut to the asked time.
  const early = gaps.filter(({ from, to }) => from === since && to);
  const began = early
    .map(({ to }) => to ?? "")
    .sort()
    .at(-1);
  return [
    describeUnrecorded(unrecorded, 20),
    unwatched.length > 0 ? `Not watched, so not ruled out: any ${unwatched.join(", ")}` : "",
    began ? `Not seen: the time before ${time(began)}, when the record begins` : "",
    ...describeGaps(
      gaps.filter((gap) => !early.includes(gap)),
      time,
    ).map((clause) => `Not seen: ${clause}`),
    scoped ? "This token sees only part of the cluster, and no change outside that is listed." : "",
    truncated ? "The search met its limit, so there may be more. Ask for a shorter time." : "",
  ].filter(Boolean);
}
