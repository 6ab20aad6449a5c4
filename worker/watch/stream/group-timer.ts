import type { GroupTimer } from "../../../src/informer/reflector/recorder.ts";
import type { Clock } from "../../../src/kube/clock.ts";

/** The longest that a change waits for others to commit with. */
const GROUP_MS = 50;
const LEAST_GAP_MS = 4;
/** A group holds up to 256 KB, and hundreds of streams can be busy at once. */
const MOST_WAITING = 8;

/**
 * Makes the changes of one busy watch commit in groups. A commit that fails on the timer aborts `connection`.
 * `waiting` has the cluster's groups that are held back.
 */
export function createGroupTimer(clock: Clock, connection: AbortController, waiting: Set<object>): GroupTimer {
  let nextCommitAt = 0;
  let cancelTimer: (() => void) | undefined;
  return {
    schedule(commit) {
      if (cancelTimer) return;
      // The first event after a quiet spell commits at once. Only those that follow it closely wait for each other.
      const wait = Math.min(GROUP_MS, nextCommitAt - clock.now());
      if (wait <= 0 || waiting.size >= MOST_WAITING) return commit();
      waiting.add(connection);
      cancelTimer = clock.after(wait, () => {
        try {
          commit();
        } catch (error) {
          connection.abort(error);
        }
      });
    },
    cancel() {
      waiting.delete(connection);
      cancelTimer?.();
      cancelTimer = undefined;
    },
    committed(count) {
      // The busier the stream, the longer the gap, since a commit costs much the same for one change as for many.
      nextCommitAt = clock.now() + Math.min(GROUP_MS, LEAST_GAP_MS + count);
    },
  };
}
