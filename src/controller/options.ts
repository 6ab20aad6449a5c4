import { checkOptions, INFORMER_OPTIONS, SELECTION_OPTIONS, type Selection } from "../informer/options.ts";
import { need } from "../kube/errors.ts";
import { refuseUnknown } from "../kube/known-options.ts";
import type { ControllerOptions } from "./types.ts";

const OWN_OPTIONS = ["reconcile", "trigger", "finalizer", "owns", "watches", "leaderElection", "fieldManager"];
const CACHE_OPTIONS = ["metadataOnly", "transform"];

export const selectionOf = (owned: string | Selection): Selection =>
  typeof owned === "string" ? { resource: owned } : owned;

/** Throws for a mistake that no retry could mend. */
export function checkControllerOptions<T>(options: ControllerOptions<T>): void {
  const { reconcile, trigger = "generation", finalizer, owns = [], watches = [], fieldManager } = options;
  need(typeof reconcile === "function", "reconcile must be a function");
  need(trigger === "generation" || trigger === "any", 'trigger must be "generation" or "any"');
  if (finalizer) {
    need(finalizer.name && typeof finalizer.cleanup === "function", "finalizer needs a name and a cleanup function");
    refuseUnknown("finalizer", finalizer, ["name", "cleanup"]);
  }
  need(
    fieldManager === undefined || /^[ -~]{1,128}$/.test(fieldManager),
    "fieldManager must be 1 to 128 printable characters",
  );
  need(Array.isArray(owns) && Array.isArray(watches), "owns and watches must be lists");
  for (const owned of owns.map(selectionOf)) {
    checkOptions(owned);
    refuseUnknown("owns", owned, [...SELECTION_OPTIONS, ...CACHE_OPTIONS]);
  }
  for (const watched of watches) {
    need(typeof watched?.map === "function", "each of watches needs a resource and a map function");
    checkOptions(watched);
    refuseUnknown("watches", watched, [...SELECTION_OPTIONS, ...CACHE_OPTIONS, "map"]);
  }
  refuseUnknown("createController", options, [...OWN_OPTIONS, ...INFORMER_OPTIONS]);
}
