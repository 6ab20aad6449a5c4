import { rm } from "node:fs/promises";
import { afterAll, expect, it } from "vitest";
import { temporaryFolder } from "../support/worker.ts";
import { MUTANTS, withMutant } from "./mutants.ts";

const MOST_SEEDS = 2000;
const folder = await temporaryFolder();
afterAll(() => rm(folder, { recursive: true }));

it.for(MUTANTS)("notices when it no longer holds that %s", { timeout: 300_000 }, async (mutant) => {
  const runSeed = await withMutant(mutant, folder);
  let violations: string[] = [];
  for (let seed = 1; seed <= MOST_SEEDS && violations.length === 0; seed++) ({ violations } = await runSeed(seed));
  expect(violations).not.toEqual([]);
});
