export interface BackoffRange {
  firstMs: number;
  longestMs: number;
}

/** The wait after a number of failures in a row: it doubles, and jitter takes off up to a half. */
export function backoffMs(failures: number, { firstMs, longestMs }: BackoffRange, random: () => number): number {
  return Math.min(firstMs * 2 ** (failures - 1), longestMs) * (1 - random() / 2);
}
