/** One page of a set's objects: those of each member in turn. */

import { z } from "zod";
import { decodeToken, encodeToken } from "../base/continue-token.ts";
import { Refusal } from "../base/refusal.ts";
import { isRetired } from "../base/watch-state.ts";
import { ALWAYS, formatSequence, isAfter, type Moment, pointAt } from "../log/index.ts";
import { PAGE_BYTES } from "../objects/index.ts";
import type { Followed, Namespaces, QueryContext, WatchInfo } from "./context.ts";
import { gapsOf, watchesOf } from "./gaps.ts";
import { type ObjectsAnswer, pageOf, requireOwnToken, type Scoped } from "./page.ts";
import { requireComplete } from "./share.ts";
import { holdsAll, openAt, type View, viewAt, viewNow } from "./view.ts";

/** The set, the position, and the time if that is past; then the next member's name, and its own token. */
const setToken = z.tuple([z.string(), z.number(), z.number(), z.string(), z.string()]);

export async function pageOfSet(
  context: QueryContext,
  set: Followed,
  request: Scoped,
  at: Moment | undefined,
): Promise<ObjectsAnswer> {
  const { log } = context;
  const { namespaces, continue: token } = request;
  const identity = `${log.id}-${set.record.name}-${set.record.since}`;
  requireComplete(context, set, namespaces);
  const [from, seq, time, first, within] = token
    ? decodeToken(token, setToken)
    : ([identity, ...startOf(context, set, request, at), "", ""] as const);
  requireOwnToken(log, from === identity, seq);
  if (at && !time) throw Refusal.ofField("continue", "is from a list of the present");
  const views = viewsOf(context, set, request, time ? { seq } : undefined, time);
  const gaps = time ? gapsOf(context, [set], { from: time, to: time, namespace: request.namespace }) : [];
  const items: string[] = [];
  const end = (next?: [member: string, token: string]): ObjectsAnswer => ({
    items,
    metadata: {
      resourceVersion: "",
      continue: next && encodeToken([identity, seq, time, ...next]),
      sequence: formatSequence(seq),
      ...(time > 0 && { time: new Date(time).toISOString() }),
    },
    status: time
      ? { ...(views.find(({ freshness }) => freshness.phase !== "live")?.freshness ?? LIVE), gaps }
      : set.freshnessIn(namespaces),
  });
  let bytes = 0;
  for (const view of views.filter(({ watch }) => watch.record.name >= first)) {
    const { name } = view.watch.record;
    const limit = request.limit - items.length;
    if (limit === 0 || bytes >= PAGE_BYTES) return end([name, ""]);
    const part = { ...request, limit, continue: name === first ? within : undefined };
    const page = await pageOf(context, view, part, { seq, resourceVersion: "", pinned: time > 0 });
    for (const item of page.items) {
      items.push(item);
      bytes += item.length;
    }
    if (page.metadata.continue) return end([name, page.metadata.continue]);
  }
  return end();
}

const LIVE = { phase: "live", lastContactAt: null } as const;

/** A time can lie past the last row, at a position where a member's settings changed. */
function startOf(
  context: QueryContext,
  set: Followed,
  request: Scoped,
  at: Moment | undefined,
): [seq: number, time: number] {
  const { log, platform } = context;
  if (!at) return [log.head, 0];
  const points = openAt(at, (moment) => viewsOf(context, set, request, moment)).flatMap((view) => view.at ?? []);
  points.push(pointAt(log, at, ALWAYS, Math.floor(platform.clock.now())));
  return [Math.max(...points.map(({ seq }) => seq)), Math.max(1, ...points.map(({ time }) => time))];
}

function viewsOf(
  context: QueryContext,
  set: Followed,
  request: Scoped,
  at: Moment | undefined,
  knownTime?: number,
): View[] {
  return membersOf(context, set, request.namespaces, at).map((watch) =>
    at ? viewOfMember(context, watch, request, at, knownTime) : viewNow(watch, request.namespaces),
  );
}

/** By name. At a moment, those that it had then. */
export function membersOf(
  context: QueryContext,
  set: Followed,
  namespaces: Namespaces,
  at: Moment | undefined,
): WatchInfo[] {
  const { log } = context;
  const wasMember = ({ record: { isLate }, state, coverage }: WatchInfo): boolean => {
    if (!at) return !isRetired(state);
    const isOver = state.is === "dropped" && (at.seq ?? log.positionAt(at.time)) >= state.at;
    return !isOver && !(isLate && isAfter(coverage.eras[0] ?? ALWAYS, at) && coverage.eras[0]?.isPartial);
  };
  // What a member is set to hold now says nothing of what it held then.
  const mayHave = (watch: WatchInfo): boolean =>
    !namespaces || (at ? watch.record.resource?.namespaced !== false : watch.overlaps(namespaces));
  return watchesOf(context, set)
    .filter((watch) => wasMember(watch) && mayHave(watch))
    .sort((a, b) => (a.record.name < b.record.name ? -1 : 1));
}

/** It serves for an ordinary watch too. */
export function viewOfMember(
  context: QueryContext,
  watch: WatchInfo,
  { namespace, namespaces }: Pick<Scoped, "namespace" | "namespaces">,
  at: Moment,
  knownTime?: number,
): View {
  const isFit = watch.record.isLate ? () => true : holdsAll(watch, namespace, namespaces);
  return viewAt(context, watch, at, { isFit, namespace: watch.record.isLate ? undefined : namespace, knownTime });
}
