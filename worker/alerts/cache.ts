import { controllerOf } from "../../src/display/decided.ts";
import { parseExact, valueAt } from "../../src/kube/json.ts";
import { groupOf, type KubeObject, qualifiedName } from "../../src/kube/types.ts";
import { RULES } from "../../src/preset/index.ts";
import type { Name, Row } from "../log/index.ts";
import { identityOf } from "../relations/index.ts";
import type { AlertData, AlertSettings, Owner } from "../settings/index.ts";
import type { AlertsContext, WatchInfo } from "./context.ts";

type Reference = Omit<Owner, "namespace"> & { uid?: string; controller?: boolean };

/** An owner, with its last row if the cache has that. */
type Traced = { owner: Owner; row?: Row | undefined };

/** References can form a ring. */
const MOST_OWNERS = 10;
const EVENTS = { searched: 200, given: 5, characters: 1000 };

/** The cluster's cache, as alerts read it. It remembers what it has looked up, so it serves for one turn. */
export class Cache {
  readonly #context: AlertsContext;
  readonly #named = new Map<AlertSettings, Map<number, WatchInfo>>();
  readonly #owners = new Map<string, Traced>();
  #byKind: Map<string | undefined, WatchInfo[]> | undefined;

  constructor(context: AlertsContext) {
    this.#context = context;
  }

  /** Whether a watch that may hold an owner has yet to be listed. */
  get isStarting(): boolean {
    return this.#context.watches.all().some(({ isStarting }) => isStarting);
  }

  /** Whether a watch that has been listed is out of contact, or has yet to read what it missed. */
  get isCatchingUp(): boolean {
    return this.#context.watches.all().some((watch) => watch.record.synced && watch.currentFrom() === Infinity);
  }

  /** The watches and sets that an alert judges. Where there is none, it is the name that the settings give. */
  namesOf({ rule, watch }: AlertSettings): string[] {
    const { watches } = this.#context;
    const resources = rule ? RULES[rule].resources : [];
    const holders = watch === resources[0] ? resources.flatMap((resource) => watches.bestHolding(resource)) : [];
    return holders.length > 0 ? holders : watches.resolve(watch);
  }

  /** The same that have been listed, by id. Of a set, a rule takes only its own kinds. */
  watchesOf(settings: AlertSettings): Map<number, WatchInfo> {
    const kinds: string[] | undefined = settings.rule && RULES[settings.rule].resources;
    const isJudged = ({ record: { synced, resource } }: WatchInfo): boolean =>
      synced && (!kinds || (resource !== undefined && kinds.includes(qualifiedName(resource))));
    const listed = (): WatchInfo[] => this.#context.watches.named(this.namesOf(settings)).filter(isJudged);
    const found = this.#named.get(settings) ?? new Map(listed().map((watch) => [watch.record.id, watch]));
    this.#named.set(settings, found);
    return found;
  }

  /** A Secret is always redacted, since an alert's events outlast the watch and its settings. */
  body({ record }: WatchInfo, row: Row): string {
    const { log, redact } = this.#context;
    return record.resource?.kind === "Secret" ? redact(log.body(row)) : log.body(row);
  }

  object(watch: WatchInfo, row: Row): KubeObject {
    const isSecret = watch.record.resource?.kind === "Secret";
    return (isSecret ? parseExact(this.body(watch, row)) : this.#context.log.parse(row)) as KubeObject;
  }

  /** The version that a change replaced. It is empty for a new object. */
  oldObject(watch: WatchInfo, row: Row): object {
    const old = row.type === "updated" && this.#context.log.version(row, row.prev);
    return old ? this.object(watch, old) : {};
  }

  /** The topmost controller that can be traced, or the object itself. */
  ownerOf(object: KubeObject): Owner {
    return this.#ownerOf(object)?.owner ?? identityOf(object);
  }

  /** That owner as the cache has it now. It is empty if no watch does. */
  ownerObject(object: KubeObject): object {
    const traced = this.#ownerOf(object);
    return !traced ? object : traced.row && traced.owner.kind !== "Secret" ? this.#context.log.parse(traced.row) : {};
  }

  /** Newest first. An Event is named after its object, and is in `default` if that is in no namespace. */
  eventsOf({ kind, metadata: { namespace, name, uid } = {} }: KubeObject): AlertData["events"] {
    const { log } = this.#context;
    const start: Name = { namespace: namespace || "default", name: `${name}.` };
    const found = new Map<string, AlertData["events"][number]>();
    for (const watch of this.ofKind("Event", "", "events.k8s.io")) {
      for (const [key, row] of watch.objects.asOf(log.head, start, EVENTS.searched)) {
        if (key.namespace !== start.namespace || !key.name.startsWith(start.name)) break;
        const event = row && log.parse(row);
        const about = (valueAt(event, ["involvedObject"]) ?? valueAt(event, ["regarding"]) ?? {}) as Partial<Reference>;
        // The kubelet gives a node's name as its UID.
        const isOwn = about.kind === kind && about.name === name && [uid, name, undefined].includes(about.uid);
        if (event && isOwn) found.set(key.name, summarise(event));
      }
    }
    return [...found.values()]
      .reverse()
      .sort((a, b) => Date.parse(b.time) - Date.parse(a.time))
      .slice(0, EVENTS.given);
  }

  #ownerOf(object: KubeObject): Traced | undefined {
    const [controller, namespace] = [controllerOf(object), object.metadata?.namespace ?? ""];
    if (!controller) return undefined;
    const key = `${controller.uid} ${controller.kind} ${namespace}/${controller.name}`;
    const traced = this.#owners.get(key) ?? this.#trace(controller, namespace, MOST_OWNERS);
    this.#owners.set(key, traced);
    return traced;
  }

  /** A controller that has just been deleted is still traced, so that its objects do not change hands as they go. */
  #trace({ apiVersion, kind, name, uid }: Reference, within: string, room: number): Traced {
    const watches = this.ofKind(kind, groupOf(apiVersion));
    const namespace = (watches[0]?.record.resource?.namespaced ?? kind !== "Node") ? within : "";
    const row = watches
      .map(({ objects }) => objects.last({ namespace, name }))
      .find((each) => each && each.uid === uid);
    const next = row && room > 1 && controllerOf(this.#context.log.parse(row));
    return next ? this.#trace(next, namespace, room - 1) : { owner: { apiVersion, kind, namespace, name }, row };
  }

  ofKind(kind: string, ...groups: string[]): WatchInfo[] {
    this.#byKind ??= Map.groupBy(this.#context.watches.all(), ({ record }) => record.resource?.kind);
    return (this.#byKind.get(kind) ?? []).filter(({ record }) => groups.includes(record.resource?.group ?? ""));
  }
}

/** The core API and events.k8s.io name these fields differently. */
function summarise(event: object): AlertData["events"][number] {
  const first = (...paths: string[]): unknown => paths.map((path) => valueAt(event, path.split("."))).find(Boolean);
  const text = (...paths: string[]): string => String(first(...paths) ?? "").slice(0, EVENTS.characters);
  return {
    type: text("type"),
    reason: text("reason"),
    message: text("message", "note"),
    count: Number(first("series.count", "count", "deprecatedCount") ?? 1),
    time: text(
      "series.lastObservedTime",
      "lastTimestamp",
      "deprecatedLastTimestamp",
      "eventTime",
      "metadata.creationTimestamp",
    ),
  };
}
