/** Which rows of the log concern a webhook. */

import { setOf } from "../../../src/kube/sets.ts";
import { isRetired } from "../../base/watch-state.ts";
import { topicOfNotice } from "../../events/index.ts";
import { isAddressed, isClosing, isEvent, isNotice, type Notice, type Row } from "../../log/index.ts";
import { joinedAt } from "./progress.ts";
import type { State } from "./state.ts";

type Header = Pick<Row, "watch" | "type" | "name" | "manager"> & { cause?: string | undefined };

/** Whether a stall is of a watch that the webhook depends on. An alert's notice always is. */
function isNeeded({ settings, context }: State, { type, cause }: Pick<Header, "type" | "cause">): boolean {
  if (type === "firing" || type === "resolved") return true;
  return [...settings.watches, ...context.alerts.watchesOf(settings.alerts)].some((name) => setOf(name) === cause);
}

/** Whether its settings ask for a notice, whenever that was. */
export function wantsNotice(state: State, notice: Notice): boolean {
  return joinedAt(state.progress, topicOfNotice(notice)) !== undefined && isNeeded(state, notice);
}

/** Whether a deleted watch has a successor of its name, whose own sync says what there is. */
export function isReplaced({ context: { watches } }: State, id: number): boolean {
  const watch = watches.byId(id);
  return watch !== undefined && isRetired(watch.state) && watches.has(watch.record.name);
}

/** The name of the row's watch, or a notice's topic, if the row means anything to this webhook. */
export function follows(state: State, row: Header, seq: number): string | undefined {
  if (row.type === "listed" || isAddressed(row)) return undefined;
  const watch = isNotice(row) ? topicOfNotice(row) : state.context.watches.byId(row.watch)?.record.name;
  if (watch === undefined) return undefined;
  if (isClosing(row) && state.pairs.hasTopic(watch)) return watch;
  if (seq <= (joinedAt(state.progress, watch) ?? seq) || (isNotice(row) && !isNeeded(state, row))) return undefined;
  if (row.type !== "sync") return watch;
  const isAsked = row.name ? row.name === state.name : state.settings.existing;
  return isAsked && seq > state.progress.markersRead && !isReplaced(state, row.watch) ? watch : undefined;
}

/** What lies after the cursor, up to a position: events before any filter but `types`, and the watch of each marker. */
export function unread(
  state: State,
  through: number,
  isOf: (topic: string, watch: number) => boolean = () => true,
): { events: number; marked: number[] } {
  const { progress, settings, context } = state;
  const joins = [...Object.values(progress.joined), progress.markersRead].filter(
    (seq) => seq > progress.cursor && seq < through,
  );
  const total = { events: 0, marked: [] as number[] };
  let after = progress.cursor;
  for (const end of new Set([...joins.sort((a, b) => a - b), through])) {
    for (const count of context.tally.between(after, end)) {
      const topic = follows(state, count, end);
      if (topic === undefined || !isOf(topic, count.watch)) continue;
      if (count.type === "sync") total.marked.push(...Array(count.n).fill(count.watch));
      else if (isNotice(count)) total.events += count.n;
      else if (
        isEvent(count) ? settings.types.includes(count.type) : settings.existing && settings.types.includes("added")
      )
        total.events += count.n;
    }
    after = end;
  }
  return total;
}
