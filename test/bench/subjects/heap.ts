/** Peak memory of the Worker's isolate: its heap and its buffers, garbage included, sampled through the inspector. */
import { setTimeout as sleep } from "node:timers/promises";
import { type Deployment, deploy } from "./worker.ts";

const SAMPLE_MS = 20;

/** With the heap capped, workerd crashes where production would reset the object, and the measure fails. */
export async function deployCapped() {
  process.env.MINIFLARE_WORKERD_V8_FLAGS = "--max-old-space-size=128";
  try {
    return await deploy({ inspector: true });
  } finally {
    delete process.env.MINIFLARE_WORKERD_V8_FLAGS;
  }
}

export async function peakMegabytes({ inspect }: Deployment, work: () => Promise<unknown>) {
  let working = true;
  let peak = 0;
  const sample = async () => {
    do {
      await sleep(SAMPLE_MS);
      const usage = (await inspect("Runtime.getHeapUsage")) as { usedSize: number; backingStorageSize: number };
      peak = Math.max(peak, usage.usedSize + usage.backingStorageSize);
    } while (working);
  };
  const stop = () => {
    working = false;
  };
  await Promise.all([sample(), work().finally(stop)]);
  return peak / 1e6;
}
