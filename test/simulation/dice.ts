import { seededRandom } from "../../src/testing/index.ts";

export type Dice = ReturnType<typeof dice>;

export function dice(seed: number) {
  const random = seededRandom(seed);
  const int = (least: number, most: number) => least + Math.floor(random() * (most - least + 1));
  return {
    random,
    int,
    chance: (probability: number) => random() < probability,
    pick: <T>(options: readonly T[]) => options[int(0, options.length - 1)],
    /** Picks a key with a likelihood in proportion to its weight. */
    weighted<Key extends string>(weights: Record<Key, number>) {
      const entries = Object.entries(weights) as [Key, number][];
      let left = random() * entries.reduce((sum, [, weight]) => sum + weight, 0);
      for (const [key, weight] of entries) {
        left -= weight;
        if (left < 0) return key;
      }
      return entries[0][0];
    },
  };
}
