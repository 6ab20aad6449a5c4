import { describeDropped } from "../../display/delivery.ts";
import { labelOf, type Outcome } from "../config/plan.ts";
import { note } from "./terminal.ts";

/** Warns of the events that these changes would give up, and says whether there are any. */
export function warnOfDropped(outcomes: Outcome[]): boolean {
  const warnings = outcomes.flatMap((outcome) => {
    const change = `${outcome.action === "deleted" ? "deleting" : "changing"} ${labelOf(outcome)}`;
    return outcome.dropped ? `warning: ${change} drops ${describeDropped(outcome.dropped)}.` : [];
  });
  note(warnings);
  return warnings.length > 0;
}
