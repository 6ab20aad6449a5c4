/** What a webhook still owes, for those who are about to give it up or must keep it. */
import { isDropped, isRetired } from "../../base/watch-state.ts";
import type { Dropped } from "../../settings/index.ts";
import { type TopicCount, watchOf } from "./item.ts";
import { joinedAt } from "./progress.ts";
import type { State, WatchInfo } from "./state.ts";
import { isReplaced, unread } from "./subscription.ts";

function total(counts: TopicCount[], isOf: (topic: string) => boolean): number {
  return counts.reduce((sum, { topic, n }) => sum + (isOf(topic) ? n : 0), 0);
}

/** The events and dead letters of some topics. */
export function owed(state: State, isOf: (topic: string) => boolean): Dropped {
  const { queue, parked, dead, context } = state;
  const queued = queue.items().filter((item) => isOf(watchOf(item))).length + total(parked.countsByTopic(), isOf);
  return {
    pending: queued + unread(state, context.log.head, isOf).events,
    deadLetters: total(dead.countsByTopic(), isOf),
  };
}

/** The dead letters of objects that can still be retried. A sync overtakes them. */
export function retriable({ dead }: State): number {
  return total(dead.countsByTopic({ retriable: true }), (topic) => !topic.includes("/"));
}

/** Whether it is owed a sync of a deleted watch, and so all of its objects. */
export function needsObjects(state: State, { record: { id } }: WatchInfo): boolean {
  const { progress, context } = state;
  if (isReplaced(state, id)) return false;
  return progress.syncs.some(({ watch }) => watch === id) || unread(state, context.log.head).marked.includes(id);
}

/** Whether it is owed anything of a deleted watch. */
export function needs(state: State, watch: WatchInfo): boolean {
  const { queue, parked, dead, progress } = state;
  const { id, name } = watch.record;
  const retiredAt = isRetired(watch.state) ? watch.state.at : 0;
  if (joinedAt(progress, name) === undefined) return false;
  const through = isReplaced(state, id) ? retiredAt : Number.MAX_SAFE_INTEGER;
  // If the deletions of a dropped kind did not arrive, only a sync of that kind can make up for them.
  const awaitsSweep =
    isDropped(watch.state) &&
    !isReplaced(state, id) &&
    (progress.overflow !== undefined || total(dead.countsByTopic(), (topic) => topic === name) > 0);
  return (
    awaitsSweep ||
    queue.items().some((item) => watchOf(item) === name && item.seq <= through) ||
    parked.anyThrough(name, through) !== undefined ||
    unread(state, retiredAt, (_, other) => other === id).events > 0 ||
    needsObjects(state, watch)
  );
}
