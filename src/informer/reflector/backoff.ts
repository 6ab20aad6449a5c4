import { type Clock, sleep } from "../../kube/clock.ts";
import { type KubeError, toKubeError } from "../../kube/errors.ts";

/** The wait after a number of failures in a row: it doubles, and jitter takes off up to a half. */
export function backoffMs(failures: number, firstMs: number, longestMs: number, random: () => number): number {
  return Math.ceil(Math.min(firstMs * 2 ** (failures - 1), longestMs) * (1 - random() / 2));
}

/** The wait before a handler or a reconciler that has thrown is called again. */
export function handlerBackoffMs(failures: number, random: () => number): number {
  return backoffMs(failures, 100, 300_000, random);
}

export interface Retrying {
  clock: Clock;
  random: () => number;
  signal: AbortSignal;
  onError(error: KubeError): void;
}

/** Reports each failure of `work` and tries again, until it succeeds or `signal` aborts. */
export async function retry<T>(work: () => Promise<T>, { clock, random, signal, onError }: Retrying): Promise<T> {
  for (let failures = 1; ; failures++) {
    try {
      return await work();
    } catch (error) {
      signal.throwIfAborted();
      onError(toKubeError(error));
      await sleep(clock, backoffMs(failures, 800, 30_000, random), signal);
    }
  }
}
