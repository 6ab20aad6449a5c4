/** Counts work, not time: a Worker's clock stands still while it computes, and a retry must get the same answer. */
import { ExpressionError } from "./error.ts";
import { CHARACTERS_PER_STEP, MAX_STEPS } from "./limits.ts";

const OVER_BUDGET = `the expression needs more than ${MAX_STEPS} steps. Use fewer nested loops, simpler patterns or smaller fields.`;

// Evaluation is synchronous and never nested, so one counter serves every expression.
let budget = { steps: 0 };

/** The steps of the last evaluation. */
export function stepsTaken(): number {
  return budget.steps;
}

/** Runs `work` with a fresh budget, and throws if it overspent. */
export function withBudget<T>(work: () => T): T {
  budget = { steps: 0 };
  const result = work();
  // CEL lets `|| true` swallow an error, so the last word is here.
  charge(0);
  return result;
}

/** Identifies the running evaluation, for state that must not outlive it. */
export function currentBudget(): object {
  return budget;
}

/** Pays for work before it is done. Once this has thrown, it throws for the rest of the evaluation. */
export function charge(steps: number): void {
  budget.steps += steps;
  if (budget.steps > MAX_STEPS) throw new ExpressionError(OVER_BUDGET);
}

export function chargeText(characters: number): void {
  charge(characters / CHARACTERS_PER_STEP);
}
