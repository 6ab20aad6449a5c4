import { type Watch, watchesHolding } from "../../../../src/api/index.ts";
import { joinKey, qualifiedKind } from "../../../../src/kube/types.ts";
import type { Owner } from "../../../../src/receiver/events.ts";
import { linkToDialog } from "../shell/route.ts";

export const linkToObject = (watch: string, subject: string): string =>
  linkToDialog({ open: "object", of: watch, subject });

/** An object's history, open at one of its events. */
export const linkToChange = (watch: string, subject: string, sequence?: string): string =>
  linkToDialog({ open: "history", of: watch, subject, event: sequence });

/** Opens a pane of an object that is known by its kind and name. There is no link if no watch holds that kind. */
export function linkToKnown(watches: Watch[], object: Owner, pane = "object"): string | undefined {
  const { namespace, name } = object;
  const mayHave = watches.filter((watch) => watch.namespaces?.includes(namespace) ?? true);
  const [watch] = watchesHolding(mayHave, qualifiedKind(object));
  return watch && linkToDialog({ open: pane, of: watch, subject: joinKey(namespace, name) });
}
