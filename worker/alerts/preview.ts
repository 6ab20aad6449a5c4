/** What an alert would make of one cached object. Nothing is written. */
import { bytesToHex } from "@noble/hashes/utils.js";
import { messageOf } from "../../src/kube/errors.ts";
import { splitKey } from "../../src/kube/types.ts";
import { Refusal } from "../base/refusal.ts";
import type { Event } from "../events/index.ts";
import type { AlertPreview, AlertSettings } from "../settings/index.ts";
import { Cache } from "./cache.ts";
import type { AlertsContext } from "./context.ts";
import { firing } from "./notices.ts";
import { type OnError, Rule } from "./rule.ts";

type Named = { name: string; settings: AlertSettings };

/** Fires whether or not the condition holds. */
function fire(context: AlertsContext, { name: alert, settings }: Named, subject: string, onError: OnError) {
  const cache = new Cache(context);
  const rule = new Rule(settings, onError);
  for (const watch of cache.watchesOf(settings).values()) {
    const row = watch.objects.last(splitKey(subject));
    if (!row) continue;
    const instance = { ...rule.groupOf(cache, watch, row), since: context.platform.clock.now() };
    const extent = { count: 1, namespace: row.namespace, watches: [row.watch] };
    const id = bytesToHex(context.platform.randomBytes(12));
    const fired = firing(context, cache, rule, { alert, settings, instance, matches: [row], extent, id, watch, row });
    // Only so that its failure is reported.
    rule.since(cache, watch, row);
    return { ...fired, holds: (): boolean => rule.judge(cache, watch, row) !== undefined };
  }
  throw new Refusal("missing", `the watch "${settings.watch}" has no object ${JSON.stringify(subject)}.`);
}

export function sampleEvent(context: AlertsContext, alert: Named, subject: string): Event {
  const { notice, fired } = fire(context, alert, subject, (setting, error) => {
    throw new Refusal("conflict", `the alert's ${setting} fails on this object: ${messageOf(error)}`);
  });
  return context.events.ofNotice(notice, { seq: context.log.head, time: fired.at });
}

export function preview(context: AlertsContext, alert: Named, subject: string): AlertPreview {
  let error: AlertPreview["error"] = null;
  const { fired, holds } = fire(context, alert, subject, (setting, cause) => {
    error = { reason: "Expression", message: `${setting}: ${messageOf(cause)}` };
  });
  return { holds: holds(), group: fired.data.group, summary: fired.data.summary, error };
}
