import { expect, it } from "vitest";
import { catchingSeed, MUTANTS, withoutFault } from "./mutants.ts";

it.for(MUTANTS)("notices when it no longer holds that %s", { timeout: 300_000 }, async (mutant) => {
  const [rule, , , , { from }] = mutant;
  const seed = await catchingSeed(mutant);
  const { violations } = await withoutFault(mutant, seed);
  expect(violations, `the seed ${seed} fails with no fault too, so it catches nothing`).toEqual([]);
  if (seed !== from) process.stderr.write(`To spare the search, give "${rule}" { from: ${seed} }\n`);
});
