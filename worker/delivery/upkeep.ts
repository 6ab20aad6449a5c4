/** The changes to a webhook's books that come from outside delivery: settings, requests and retention. */
import type { Watches } from "../cluster/watches.ts";
import { Problem } from "../problem.ts";
import type { WebhookSettings } from "../settings/webhook.ts";
import type { Outbox } from "./outbox.ts";
import { recovered } from "./pace.ts";
import { positionOf } from "./progress.ts";

export interface Upkeep {
  name: string;
  outbox: Outbox;
  watches: Watches;
  now: number;
}

const DEAD_LETTERS_PER_TURN = 500;

/** Appends a marker for each of these watches that is synced. One that is not will append its own. */
function markWatches({ name, outbox, watches }: Upkeep, names: string[]): { syncId: string; watches: string[] } {
  const { log } = outbox.books;
  const syncId = `${log.id}-${log.head + 1}`;
  const synced = [...new Set(names)]
    .flatMap((watch) => watches.find(watch) ?? [])
    .filter(({ record }) => record.synced);
  for (const { record } of synced) log.mark(record.id, name, syncId);
  return { syncId, watches: synced.map(({ record }) => record.name) };
}

/** `before` is undefined for a new webhook. */
export function applySettings(upkeep: Upkeep, before: WebhookSettings | undefined, settings: WebhookSettings): void {
  const { outbox, now } = upkeep;
  const { books } = outbox;
  const { progress, log, parked } = books;
  books.adopt(settings);
  outbox.dissolveHalves();
  outbox.intake.searchAgain();
  // The same change may move the URL, and the new receiver must get nothing of a watch that was taken out.
  for (const watch of before?.watches.filter((name) => !settings.watches.includes(name)) ?? []) {
    books.queue.dropWatch(watch);
    books.dead.dropWatch(watch);
    delete progress.syncs[watch];
  }
  const added = settings.watches.filter((watch) => positionOf(progress.joined, watch) === undefined);
  progress.joined = Object.fromEntries(settings.watches.map((w) => [w, positionOf(progress.joined, w) ?? log.head]));
  if (settings.existing) markWatches(upkeep, before?.existing ? added : settings.watches);
  if (settings.mode === "latest" && before?.mode === "every") parked.markFirstsAttempted();
  // Whoever changes the settings may have mended the fault, and should not wait hours to find out.
  progress.disabled = false;
  if (before?.url !== settings.url) progress.lastError = null;
  progress.pace = recovered({ holdUntil: settings.url === before?.url ? progress.pace.holdUntil : 0 });
  parked.hurry(now);
}

export function resync(upkeep: Upkeep): { syncId: string; watches: string[] } {
  upkeep.outbox.books.progress.overflow = undefined;
  const result = markWatches(upkeep, upkeep.outbox.books.settings.watches);
  if (result.watches.length > 0) return result;
  throw new Problem(
    409,
    "none of this webhook's watches has completed its first list. Check their status, and try again.",
  );
}

/**
 * Takes one batch of dead letters after `from`, and queues them again or discards them. Returns where the next
 * batch starts, if there may be one.
 */
export function clearDeadLetters(
  { outbox }: Upkeep,
  action: "retry" | "discard",
  from: { lane: string; seq: number },
  counts: Record<"queued" | "overtaken" | "discarded", number>,
): { lane: string; seq: number } | undefined {
  const { books } = outbox;
  const letters = books.dead.after(from, DEAD_LETTERS_PER_TURN);
  for (const letter of letters) {
    books.dead.remove(letter);
    const fate = action === "discard" ? "discarded" : letter.overtaken ? "overtaken" : "queued";
    counts[fate]++;
    if (fate === "queued") books.queue.add({ ...letter, attempts: 0 }, { park: true });
    else if (letter.kind === "event") books.notes.add(letter.seq, fate);
    else if (fate === "discarded") books.abandonSync(letter.seq);
  }
  if (letters.length > 0) books.progress.pace = recovered(books.progress.pace);
  if (books.dead.count === 0 && books.parked.count === 0) books.progress.lastError = null;
  books.recheckSyncs();
  outbox.intake.completeSyncs();
  return letters[DEAD_LETTERS_PER_TURN - 1];
}

/** Gives up all that is due at or before `horizon`, because history is over its budget. Returns how many events. */
export function overflow(upkeep: Upkeep, horizon: number, { deadLettersToo }: { deadLettersToo: boolean }): number {
  const { books, intake } = upkeep.outbox;
  const { progress, feed, queue, dead, settings, log } = books;
  const unread = progress.cursor < horizon ? feed.count(progress.cursor, horizon) : { events: 0, marked: [] };
  // These events will never be queued, and yet they are later than any dead letter of their lanes.
  if (dead.count > 0) for (const lane of feed.lanesThrough(horizon)) dead.overtake(lane);
  const queued = queue.dropThrough(horizon);
  const buried = deadLettersToo ? dead.dropThrough(horizon) : 0;
  const waiting = queued.ofSync || buried > 0 ? Object.values(progress.syncs) : [];
  const broken = [...waiting, ...(progress.pass ? [progress.cursor] : [])].filter((seq) => seq <= horizon);
  for (const seq of broken) books.abandonSync(seq);
  progress.cursor = Math.max(progress.cursor, horizon);
  feed.forgetCount();
  intake.searchAgain();
  books.recheckSyncs();
  intake.completeSyncs();

  const lost = unread.events + queued.events + buried;
  const syncCut = broken.length > 0 || queued.ofSync || unread.marked.length > 0;
  // One resync that is still ahead makes up for any number of losses before it.
  if ((syncCut || (lost > 0 && settings.existing)) && progress.repairedAt <= horizon) {
    progress.repairedAt = log.head + 1;
    markWatches(upkeep, settings.watches);
  }
  if (lost === 0) return 0;
  progress.counts.lost += lost;
  const remedy = settings.existing ? "A resync follows." : "Ask for a resync to catch up.";
  const message = `${progress.counts.lost} events were lost, because history went over historyBytes. ${remedy}`;
  progress.overflow = { reason: "Overflow", message, at: new Date(upkeep.now).toISOString() };
  return lost;
}
