import { describeDropped } from "../../display/delivery.ts";
import type { Outcome } from "../config/plan.ts";
import { note } from "./terminal.ts";

/** Warns of the events that these changes would give up, and says whether there are any. */
export function warnOfDropped(outcomes: Outcome[]): boolean {
  const warnings = outcomes.flatMap(({ kind, cluster, name, action, dropped }) => {
    const change = `${action === "deleted" ? "deleting" : "changing"} ${kind} ${cluster}/${name}`;
    return dropped ? `warning: ${change} drops ${describeDropped(dropped)}.` : [];
  });
  note(warnings);
  return warnings.length > 0;
}
