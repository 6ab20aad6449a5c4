import { setTimeout as sleep } from "node:timers/promises";

/** Milliseconds on a clock that every process of this machine shares. */
export const now = () => Number(process.hrtime.bigint()) / 1e6;

/** How long anything may stand still before a measure fails. */
export const PATIENCE_MS = 300_000;

/** Polls until `read` gives something. */
export async function until<T>(
  what: string,
  read: () => T | false | undefined | Promise<T | false | undefined>,
  everyMs = 50,
) {
  for (const deadline = now() + PATIENCE_MS; now() < deadline; await sleep(everyMs)) {
    const value = await read();
    if (value) return value;
  }
  throw new Error(`gave up waiting for ${what}`);
}

export async function timed(work: () => Promise<unknown>) {
  const start = now();
  await work();
  return now() - start;
}

/** By nearest rank. */
export function percentile(values: number[], fraction: number) {
  return values.toSorted((a, b) => a - b)[Math.max(0, Math.ceil(values.length * fraction) - 1)];
}

export function median(values: number[]) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}
