import { rm } from "node:fs/promises";
import { afterAll, expect, it } from "vitest";
import { temporaryFolder } from "../support/worker.ts";
import { dice } from "./dice.ts";
import { MUTANTS, withMutant } from "./mutants.ts";
import { plan } from "./plan.ts";

const MOST_SEEDS = 5000;
const folder = await temporaryFolder();
afterAll(() => rm(folder, { recursive: true }));

it.for(MUTANTS)("notices when it no longer holds that %s", { timeout: 300_000 }, async (mutant) => {
  const runSeed = await withMutant(mutant, folder);
  let violations: string[] = [];
  const [, , , , { from = 1, needs = () => true } = {}] = mutant;
  for (let seed = from; seed < from + MOST_SEEDS && violations.length === 0; seed++) {
    if (needs(plan(dice(seed)))) ({ violations } = await runSeed(seed));
  }
  expect(violations).not.toEqual([]);
});
