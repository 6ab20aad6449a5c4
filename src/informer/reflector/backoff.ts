/** The wait after a number of failures in a row: it doubles, and jitter takes off up to a half. */
export function backoffMs(failures: number, firstMs: number, longestMs: number, random: () => number): number {
  return Math.ceil(Math.min(firstMs * 2 ** (failures - 1), longestMs) * (1 - random() / 2));
}

/** The wait before a handler or a reconciler that has thrown is called again. */
export function handlerBackoffMs(failures: number, random: () => number): number {
  return backoffMs(failures, 100, 300_000, random);
}
