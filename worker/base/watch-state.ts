/** Where a watch is in its life. It has a file here because the readers of the log may not import `watch/`. */
export type WatchState =
  /** It is making its first list, so it has no events and answers no query. */
  | { is: "listing" }
  /** It has events and answers queries, though some namespace has yet to complete a first list. */
  | { is: "partial" }
  | { is: "complete" }
  /** A member that its set has retired, `at` a position. It deletes its objects while `dropping`, and its history stays. */
  | { is: "dropping" | "dropped"; at: number }
  /** Its objects went with no event. Its rows stay until no webhook needs them. */
  | { is: "deleted"; at: number; wasPartial: boolean };

export function isRetired(state: WatchState): state is Extract<WatchState, { at: number }> {
  return "at" in state;
}

export function isDropped({ is }: WatchState): boolean {
  return is === "dropping" || is === "dropped";
}
