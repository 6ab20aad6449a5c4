/** What a log record can be found by: OpenTelemetry's names where it has them, and else Watchpost's own. */
import { isBuiltIn } from "../../../src/display/disclosure.ts";
import { isRecord, valueAt } from "../../../src/kube/json.ts";
import type { Event } from "../../events/index.ts";
import type { Facts } from "./facts.ts";

type Attributes = Record<string, unknown>;

/** The kinds for which the conventions have a name and a UID, such as `k8s.pod.name` and `k8s.pod.uid`. */
const CONVENTIONAL =
  /^(pod|node|deployment|(replica|stateful|daemon)set|(cron)?job|replicationcontroller|resourcequota|hpa|service|persistentvolume(claim)?)$/;

/** Leaves out whatever is not text, or is empty. */
export function keyValues(attributes: Attributes): object[] {
  return Object.entries(attributes).flatMap(([key, value]) =>
    typeof value === "string" && value ? { key, value: { stringValue: value.toWellFormed() } } : [],
  );
}

export function attributesOf({ attributes, data }: Event, { watch, object, alert, stall }: Facts): Attributes {
  const { apiVersion, kind, metadata, spec, involvedObject, regarding } = fieldsOf(alert ? undefined : object);
  const about: Attributes = alert ? { ...alert.owner } : { ...fieldsOf(metadata), apiVersion, kind };
  const builtInKind = isBuiltIn(about) && about.kind;
  const others = builtInKind === "Event" ? [involvedObject ?? regarding] : [about.ownerReferences].flat();
  return {
    "log.record.uid": attributes.id,
    // Some stores drop the record's own field for this.
    "event.name": attributes.type,
    "k8s.namespace.name": builtInKind === "Namespace" ? about.name : about.namespace,
    "k8s.node.name": builtInKind === "Pod" && valueAt(spec, ["nodeName"]),
    ...Object.assign({}, ...[...others, about].map(conventionsOf)),
    "watchpost.object.api_version": about.apiVersion,
    "watchpost.object.kind": about.kind,
    "watchpost.object.name": about.name,
    "watchpost.object.uid": about.uid,
    "watchpost.watch": alert?.watch ?? watch,
    "watchpost.sequence": attributes.sequence,
    "watchpost.cause": (alert ?? stall ?? data).cause,
    "watchpost.manager": data.manager,
    "watchpost.alert": alert?.alert,
    "watchpost.instance": (alert ?? stall)?.instance,
  };
}

function conventionsOf(reference: unknown): Attributes {
  const { kind, name, uid } = fieldsOf(reference);
  const word = kind === "HorizontalPodAutoscaler" ? "hpa" : String(kind).toLowerCase();
  // Knative's Service is not the one that the conventions mean.
  if (!isBuiltIn(reference) || !CONVENTIONAL.test(word)) return {};
  return { [`k8s.${word}.name`]: name, [`k8s.${word}.uid`]: uid };
}

function fieldsOf(value: unknown): Attributes {
  return isRecord(value) ? value : {};
}
