/** A replay moves the cursor back. The events up to the head of that time then go as any others do, but are marked. */
import type { Progress } from "./progress.ts";
import type { State } from "./state.ts";
import type { Syncs } from "./syncs.ts";

/** A dead letter keeps its mark through this many later replays. */
const MOST_REMEMBERED = 20;

/** The replay that the event at a position belongs to. */
export function replayOf({ replays }: Progress, seq: number): Progress["replays"][number] | undefined {
  return replays.findLast(({ after, through }) => seq > after && seq <= through);
}

/** Has every event after a position sent again. No request may be in flight once this is saved. */
export function replay(state: State, syncs: Syncs, after: number, acknowledgedThrough: number): void {
  const { progress, queue, dead, settings, context } = state;
  // A deleted watch's events would be the last word on objects that its successor listed with none.
  const remadeAt = (name: string): number =>
    Math.max(0, ...context.watches.named([name]).map(({ record }) => record.since));
  const firstOwed = Math.min(acknowledgedThrough + 1, dead.oldest);
  const skipped = (name: string): number => (remadeAt(name) <= firstOwed ? remadeAt(name) : 0);
  const bringsFormer = settings.watches.some((name) => remadeAt(name) > Math.max(after, skipped(name)));
  const id = (progress.replays.at(-1)?.id ?? 0) + 1;
  progress.replays = [...progress.replays, { id, after, through: context.log.head }].slice(-MOST_REMEMBERED);
  const before = { through: context.log.head, settled: firstOwed - 1, joined: progress.joined };
  context.notes.add(state.name, progress.notes, [after + 1, "replay", before]);
  progress.markersRead = Math.max(progress.markersRead, progress.cursor);
  progress.cursor = Math.min(progress.cursor, after);
  progress.joined = Object.fromEntries(
    Object.entries(progress.joined).map(([watch, joined]) => [
      watch,
      Math.max(Math.min(joined, after), skipped(watch)),
    ]),
  );
  // What waited is read again in its turn. A sync starts over behind the replay, so that nothing older follows it.
  const ofSyncs = queue.dropForReplay(after) + dead.dropForReplay(after);
  if (syncs.abandon(() => true) || ofSyncs > 0 || (bringsFormer && settings.existing)) syncs.request(settings.watches);
}
