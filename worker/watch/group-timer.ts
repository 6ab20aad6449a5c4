import type { GroupTimer } from "../../src/informer/recorder.ts";
import type { Clock } from "../../src/kube/clock.ts";

/** The longest that a change waits for others to commit with. */
const GROUP_MS = 50;
const LEAST_GAP_MS = 4;

/** Makes the changes of one busy watch commit in groups. A commit that fails on the timer aborts `connection`. */
export function createGroupTimer(clock: Clock, connection: AbortController): GroupTimer {
  let nextCommitAt = 0;
  let cancelTimer: (() => void) | undefined;
  return {
    schedule(commit) {
      if (cancelTimer) return;
      // The first event after a quiet spell commits at once. Only those that follow it closely wait for each other.
      const wait = Math.min(GROUP_MS, nextCommitAt - clock.now());
      if (wait <= 0) return commit();
      cancelTimer = clock.after(wait, () => {
        try {
          commit();
        } catch (error) {
          connection.abort(error);
        }
      });
    },
    cancel() {
      cancelTimer?.();
      cancelTimer = undefined;
    },
    committed(count) {
      // The busier the stream, the longer the gap, since a commit costs much the same for one change as for many.
      nextCommitAt = clock.now() + Math.min(GROUP_MS, LEAST_GAP_MS + count);
    },
  };
}
