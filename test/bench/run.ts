/** What every measure is given: the options, the rig, and the way that rounds are taken. */
import { type Inspect, profile } from "./profile.ts";
import { type Remote, spawnHost } from "./remote.ts";
import type { createCluster } from "./rig/process.ts";
import { median } from "./timing.ts";

export type Cluster = Remote<Awaited<ReturnType<typeof createCluster>>>;
export type Run = ReturnType<typeof startRun>;

export interface Options {
  scale: number;
  rounds: number;
  profile: boolean;
}

/** Runs `work`, and then closes the resource. */
export async function closing<R extends { close(): unknown }, T>(
  opening: Promise<R>,
  work: (resource: R) => Promise<T>,
) {
  const resource = await opening;
  try {
    return await work(resource);
  } finally {
    await resource.close();
  }
}

export function startRun(options: Options) {
  const rig = spawnHost<typeof createCluster>(new URL("./rig/process.ts", import.meta.url));
  return {
    ...options,
    cluster: rig.create,
    close: rig.close,
    /** A full size, at this run's scale. */
    size: (full: number, least = 1) => Math.max(least, Math.round(full * options.scale)),
    profiled: <T>(name: string, inspect: Inspect, work: () => Promise<T>) =>
      options.profile ? profile(name, inspect, work) : work(),

    /** Runs each side once a round, in an order that flips each round, and gives the median of each figure. */
    async alternate<S extends string, F extends Record<string, number>>(sides: S[], take: (side: S) => Promise<F>) {
      const taken = new Map(sides.map((side) => [side, [] as F[]]));
      for (let round = 1; round <= options.rounds; round++) {
        for (const side of round % 2 ? sides : sides.toReversed()) {
          const figures = await take(side);
          taken.get(side)?.push(figures);
          const shown = Object.entries(figures).map(([name, value]) => `${name} ${Number(value.toPrecision(4))}`);
          console.error(`  round ${round}, ${side}: ${shown.join(", ")}`);
        }
      }
      const medians = (all: F[]) =>
        Object.fromEntries(Object.keys(all[0]).map((name) => [name, median(all.map((figures) => figures[name]))]));
      return Object.fromEntries([...taken].map(([side, all]) => [side, medians(all)])) as Record<S, F>;
    },
  };
}
