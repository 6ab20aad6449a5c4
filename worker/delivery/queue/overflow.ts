import { failureOf } from "../../settings/index.ts";
import { laneOfRow, newItem } from "./item.ts";
import type { Pairing } from "./pairing.ts";
import type { State } from "./state.ts";
import { follows, unread } from "./subscription.ts";
import type { Syncs } from "./syncs.ts";

/**
 * Gives up the events that are due at or before `horizon`, because history is over its budget, and with `shed` the
 * dead letters and queued notices too. Returns how many. One that is in flight is left to its answer, and a review makes up for notices.
 */
export function overflow(state: State, syncs: Syncs, pairing: Pairing, horizon: number, shed: boolean): number {
  const { progress, queue, parked, dead, settings } = state;
  const { db, log } = state.context;
  const { events, marked } = unread(state, horizon);
  const needsRows = progress.cursor < horizon && dead.count + progress.syncs.length + state.pairs.count > 0;
  const skipped = needsRows
    ? log
        .between(progress.cursor, horizon)
        .filter(({ type }) => type !== "sync")
        .toArray()
    : [];
  let rescued = 0;
  for (const row of skipped) {
    // Queued or not, it is later than any dead letter of its lane.
    const watch = follows(state, row, row.seq);
    if (watch === undefined) continue;
    dead.overtake(laneOfRow(watch, row));
    if (shed || !pairing.closes(row)) continue;
    queue.add(newItem(laneOfRow(watch, row), "event", row.seq));
    rescued++;
  }
  progress.cursor = Math.max(progress.cursor, horizon);
  // A merged update pins the version before its first. To spare those as plain text would take more room than is made.
  const lostThrough = db.full && settings.mode === "latest" ? progress.cursor : horizon;
  let lost = events - rescued + queue.dropThrough(lostThrough, "changes");
  if (shed) lost += dead.dropThrough(horizon) + queue.dropThrough(horizon, "notices");

  // A sync outlasts its marker, for as long as it misses no change.
  const missesRows = skipped.some((row) => progress.syncs.some(({ watch }) => watch === row.watch));
  const isCut = lost > 0 || missesRows || (shed && parked.count > 0);
  const ofSyncs = isCut ? queue.dropThrough(horizon, "syncs") : 0;
  const abandoned = isCut && syncs.abandon(({ marker }) => marker <= horizon);
  const needsRepair = abandoned || ofSyncs > 0 || marked.length > 0 || (lost > 0 && settings.existing);
  if (needsRepair) repair(state, syncs, lostThrough);
  lost += ofSyncs;
  if (lost > 0) countLost(state, pairing, lost, "history went over historyBytes");
  return lost;
}

/** Passes over a segment that cannot be read. Unless its rows were counted before, they count as one event. */
export function skipDamage(state: State, syncs: Syncs, pairing: Pairing, through: number): void {
  const { events, marked } = unread(state, through);
  const abandoned = syncs.abandon(({ marker }) => marker <= through);
  if (abandoned || marked.length > 0 || state.settings.existing) repair(state, syncs, through);
  countLost(state, pairing, Math.max(events, 1), "stored history was damaged");
}

/** For queued events that were counted as lost when their turn came, since their rows could not be read. */
export function repairDamage(state: State, syncs: Syncs, pairing: Pairing): void {
  const { settings, context } = state;
  if (settings.existing) repair(state, syncs, context.log.damagedThrough || context.log.horizon);
  countLost(state, pairing, 0, "stored history was damaged");
}

/** One resync that is still ahead makes up for any number of losses before it. */
function repair({ progress, settings, context }: State, syncs: Syncs, lostThrough: number): void {
  if (progress.repairedAt > lostThrough) return;
  const markers = syncs.request(settings.watches, true).watches.length;
  progress.repairedAt = context.log.head - markers + 1;
}

function countLost({ progress, settings, context }: State, pairing: Pairing, lost: number, cause: string): void {
  progress.counts.lost += lost;
  pairing.requestReview();
  const hasWatches = settings.watches.length > 0;
  const remedy = !hasWatches
    ? "What is still firing is sent again."
    : settings.existing
      ? "A resync follows."
      : "Ask for a resync to catch up.";
  const message = `${progress.counts.lost} events were lost, because ${cause}. ${remedy}`;
  // The review makes up for lost notices, so their loss shows only until the next success.
  progress[hasWatches ? "overflow" : "lastError"] = failureOf("Overflow", message, context.platform.clock.now());
}
