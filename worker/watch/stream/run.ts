/**
 * A client of `/kube/` resumes from a resourceVersion, which must lead back to one position in the log. It does within
 * a run: a stretch in which each of a stream's rows came from its watch, with a higher version than all before.
 * A relist that finds a difference, a restore, and two deletions with one version each end the run.
 */
import { z } from "zod";
import { compareVersions, newer } from "../../../src/kube/versions.ts";

export const run = z.object({
  /** The position at which it began. During a list that has ended the last run, there is none. */
  from: z.number().optional(),
  /** A lower version may have been given out for another state than the one that it stands for now. */
  least: z.string().optional(),
  /** No row of the run has a higher version. */
  changed: z.string().optional(),
});

export type Run = z.output<typeof run>;

/** The run after a row from the watch. `latest` is the stream's version before that. */
export function afterWatched(run: Run, latest: string | undefined, row: { seq: number; version: string }): Run {
  const { seq, version } = row;
  if (run.from !== undefined && compareVersions(version, latest) > 0) return { ...run, changed: version };
  const highest = newer(latest, version);
  return { from: seq, least: newer(run.least, above(highest)), changed: highest };
}

/** The run after a row from a list. */
export function ended(run: Run, latest: string | undefined): Run {
  return run.from === undefined ? run : { least: newer(run.least, above(latest)) };
}

/** The run after a list at `version`. One that is not at `latest` has passed over versions that were never seen. */
export function afterList(run: Run, latest: string | undefined, version: string | undefined, head: number): Run {
  const { from, least, changed } = compareVersions(version, latest) >= 0 ? run : ended(run, latest);
  if (from === undefined) return { from: head, least: newer(least, version), changed: version };
  return { from, least: version === latest ? least : newer(least, version), changed };
}

export function above(version: string | undefined): string | undefined {
  return version && /^\d+$/.test(version) ? String(BigInt(version) + 1n) : undefined;
}
