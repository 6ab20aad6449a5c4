import { Barrier } from "../../src/informer/barrier.ts";
import { fetchResources } from "../../src/kube/discovery.ts";
import { KubeError } from "../../src/kube/errors.ts";
import { equal, parseExact } from "../../src/kube/json.ts";
import { isMember } from "../../src/kube/sets.ts";
import type { KubeObject, Resource } from "../../src/kube/types.ts";
import { Stored } from "../db/index.ts";
import type { ObjectWriter } from "../objects/index.ts";
import type { WatchSettings } from "../settings/index.ts";
import type { Coverage } from "./coverage.ts";
import { shaper } from "./shape/shape.ts";
import { above } from "./stream/run.ts";
import { scopesOf, within } from "./stream/scope.ts";
import { spendBelow } from "./stream/spent-versions.ts";
import { type Fields, StreamRecord } from "./stream/stream-record.ts";
import { evict } from "./stream/stream-store.ts";
import { isForbidden, type Stream, type StreamsContext } from "./stream/streams.ts";
import type { WatchRecord } from "./watch-record.ts";

export type Reconfiguration = { relist?: boolean; fields?: Partial<WatchRecord> };

const shapeOf = ({ drop, metadataOnly, redactSecrets }: WatchSettings): unknown => [drop, metadataOnly, redactSecrets];

/** Brings what a watch stores in line with its settings. The record says what is left to do, so a crash skips nothing. */
export class Cache {
  readonly #context: StreamsContext;
  readonly #record: Stored<WatchRecord>;
  readonly #writer: ObjectWriter;
  readonly #coverage: Coverage;
  readonly #streams: () => Stream[];
  #describing: Promise<void> | undefined;
  readonly synced = new Barrier();

  constructor(
    context: StreamsContext,
    record: Stored<WatchRecord>,
    writer: ObjectWriter,
    coverage: Coverage,
    streams: () => Stream[],
  ) {
    this.#context = context;
    this.#record = record;
    this.#writer = writer;
    this.#coverage = coverage;
    this.#streams = streams;
  }

  /** Saves the settings, and the records of the streams that take over from the present ones. Within a transaction. */
  configure(settings: WatchSettings, { relist = false, fields }: Reconfiguration): void {
    const { db, log } = this.#context;
    const { id, settings: before, evict, scrub } = this.#record.value;
    const isNew = !this.#record.exists;
    const reshape = !isNew && !equal(shapeOf(before), shapeOf(settings));
    const old = new Map(this.#streams().map(({ record }) => [record.scope.namespace, record.value]));
    if (this.#coverage.selected && !settings.namespaceSelector) withoutSelector(old, this.#coverage);
    Stored.deleteAll(db, `stream/${id}`);
    this.#record.amend({
      settings,
      evict: !isNew && (evict || !equal(before.namespaces, settings.namespaces)),
      scrub: settings.redactSecrets && (scrub || !before.redactSecrets),
      ...(fields?.isLate && { synced: true, isPartial: true }),
      ...fields,
    });
    if (isNew && this.#record.value.synced) log.mark([id]);
    const streams = scopesOf(this.#record.value).map((scope) => new StreamRecord(this.#context, id, scope));
    const dropped = [...old].filter(([namespace]) => !streams.some(({ scope }) => scope.namespace === namespace));
    const ends = dropped.map(([, { checkpoint }]) => above(checkpoint.latest));
    const least = spendBelow(db, ends);
    for (const stream of streams) stream.inherit(old, { relist, reshape }, least);
    this.beginEra(streams, isNew);
  }

  /** Does the work on cached objects that a change of settings has left. */
  async finishChange(signal: AbortSignal): Promise<void> {
    const { db, log } = this.#context;
    const { id, settings, synced, isPartial, isDropped, scrub, evict: mustEvict } = this.#record.value;
    const kept = new Set(isDropped ? [] : settings.namespaces);
    if (scrub) await this.#writer.rewrite(signal);
    if (this.#record.value.recheck) await this.#recheck(signal);
    if (mustEvict && (isDropped || kept.size > 0)) {
      await this.#writer.eachName(signal, (name) => kept.has(name.namespace) || evict(this.#writer, name, synced));
    }
    signal.throwIfAborted();
    const end = mustEvict && isDropped && { retiredAt: log.head };
    if (scrub || mustEvict) this.#record.amend({ scrub: false, evict: false, ...end });
    log.mask(id, undefined);
    // The one stream that the others were waiting for may have been taken out of the watch.
    if ((!synced || isPartial) && this.#streams().length > 0) db.transact(() => this.completeSync());
  }

  /** Tells the coverage what the cache holds from now on. */
  beginEra(streams = this.#streams().map(({ record }) => record), isFirstList = false): void {
    const { synced, isPartial, retiredAt, settings, resource } = this.#record.value;
    if (!synced || retiredAt !== undefined || this.#record.fault) return;
    const covered = streams.flatMap(({ outdated, scope }) => (outdated ? [] : scope.namespace));
    this.#coverage.hold(
      { settings, version: resource?.version, covered, isPartial: isPartial || undefined },
      isFirstList,
    );
  }

  /** Takes the resource that discovery has found. */
  adopt(resource: Resource, signal: AbortSignal): Resource {
    signal.throwIfAborted();
    const { resource: known, settings } = this.#record.value;
    if (settings.namespaceSelector && !resource.namespaced) {
      throw new KubeError("Invalid", `${resource.plural} are cluster-scoped. Leave namespaceSelector out.`);
    }
    if (!resource.categories) this.#describing ??= this.#describe(resource, signal);
    if (!resource.categories || equal(known, resource)) return resource;
    this.#context.db.transact(() => {
      this.#record.amend({ resource });
      // Another API version gives every object another form, with no new resourceVersion.
      if (known && known.version !== resource.version) this.#reshape();
    });
    return resource;
  }

  /** A namespace that is forbidden keeps no other waiting. Its objects count as gained once it can be listed. */
  completeSync(): void {
    const { db, log, platform } = this.#context;
    const { id, name, synced, isPartial } = this.#record.value;
    const behind = this.#streams().filter(({ store }) => store.outdated || (!synced && store.checkpoint.mustList));
    if (behind.length === this.#streams().length || !behind.every(isForbidden)) return;
    if (!synced) {
      this.#record.amend({ synced: true, isPartial: behind.length > 0 });
      log.mark([id]);
      db.onCommit(() => this.synced.open());
    } else if (isPartial && behind.length === 0) {
      this.#record.amend({ isPartial: false, completeAt: log.head });
    }
    this.beginEra(undefined, !synced);
    // A set has some fifty members, whose lines would bury all others.
    if (behind.length > 0 || (synced && !isPartial) || isMember(name)) return;
    db.onCommit(() =>
      platform.report("info", "first list complete", { watch: name, objects: this.#writer.objects.count() }),
    );
  }

  /** Adds the categories to a resource that an earlier release stored. After a failure, the next connection tries again. */
  async #describe(stored: Resource, signal: AbortSignal): Promise<void> {
    const client = this.#context.access.client(this.#record.value.name);
    try {
      const served = await fetchResources(client, stored, { action: `describe ${stored.plural}`, signal });
      const resource = served.find(({ plural }) => plural === stored.plural);
      if (resource && !this.#record.value.resource?.categories) this.adopt(resource, signal);
    } catch {
      this.#describing = undefined;
    }
  }

  /** Finds out whether any cached object would now be stored otherwise. */
  async #recheck(signal: AbortSignal): Promise<void> {
    const { db, log } = this.#context;
    const shape = shaper(this.#record.value.settings, log.secret);
    let differs = false;
    await this.#writer.eachName(signal, (name) => {
      const body = this.#writer.objects.get(name);
      differs ||= body !== undefined && shape(parseExact(body) as KubeObject).body !== body;
    });
    signal.throwIfAborted();
    db.transact(() => {
      if (differs) this.#reshape();
      this.#record.amend({ recheck: undefined });
    });
  }

  /** Has the streams list again. */
  #reshape(): void {
    for (const { record } of this.#streams()) record.amend({ reshape: true });
    this.beginEra();
  }
}

/** For a watch that loses its selector: its stream has covered only the held namespaces, and lists again. */
function withoutSelector(streams: Map<string, Fields>, coverage: Coverage): void {
  const namespaces = coverage.selected ?? [];
  for (const [key, fields] of streams) {
    const covered = fields.covered.flatMap((scope) =>
      namespaces.filter((namespace) => within(scope, namespace)).map((namespace) => ({ ...scope, namespace })),
    );
    streams.set(key, { ...fields, covered, checkpoint: { ...fields.checkpoint, mustList: true } });
  }
  coverage.unselect();
}
