import type { Change, Checkpoint, List, Store, Version, Writer } from "../../../src/informer/reflector/store.ts";
import { equal } from "../../../src/kube/json.ts";
import { canBeLeft } from "../../../src/kube/selection.ts";
import { type KubeObject, splitKey } from "../../../src/kube/types.ts";
import { compareVersions, newer } from "../../../src/kube/versions.ts";
import type { Context, Entry, Late, Name } from "../../log/index.ts";
import type { Listing, ObjectWriter } from "../../objects/index.ts";
import { managerOf, writeTimeOf } from "../shape/managers.ts";
import { lateBetween, type OwnTimes, ownTimesOf, wholeSecond } from "../shape/own-times.ts";
import type { CatchUp } from "./catch-up.ts";
import { afterList, afterWatched, ended } from "./run.ts";
import { ScopeChange, within } from "./scope.ts";
import { spendBelow } from "./spent-versions.ts";
import type { StreamRecord } from "./stream-record.ts";

export interface StreamContext extends Context {
  writer: ObjectWriter;
  shape(object: KubeObject): Entry;
  isSynced(): boolean;
  /** For a set's new member: an object that was created after this time is a change, and not one that was there. */
  createdAfter(): number | undefined;
  whenSynced(signal: AbortSignal): Promise<void>;
  /** Called within the commit that completes a list. */
  onListed(): void;
}

type Work = Parameters<Writer<Entry>["commit"]>[0];

interface OpenList {
  listing?: Listing;
  scopes: ScopeChange;
  /** What it finds happened after this time. */
  after: number | undefined;
  /** Of the objects that it gains, those that were created since then are added. */
  addsNew: boolean;
}

/** Removes an object that is no longer within its watch. */
export function evict(writer: ObjectWriter, name: Name, isSynced: boolean): void {
  if (isSynced) writer.delete(name, { cause: "scope", gone: false });
  else writer.discard(name);
}

/** The reflector's store for one stream: it turns changes into rows of the log. */
export class StreamStore implements Store<Entry> {
  readonly #context: StreamContext;
  readonly #record: StreamRecord;
  readonly #catchUp: CatchUp;
  readonly #deletionMeansGone: boolean;
  /** For the entries that may be late. */
  readonly #ownTimes = new WeakMap<Entry, OwnTimes>();

  constructor(context: StreamContext, record: StreamRecord, catchUp: CatchUp) {
    this.#context = context;
    this.#catchUp = catchUp;
    this.#record = record;
    this.#deletionMeansGone = !canBeLeft(record.scope);
  }

  get checkpoint(): Checkpoint {
    return this.#record.value.checkpoint;
  }

  get outdated(): boolean {
    return this.#record.outdated;
  }

  /** How much of a namespace this stream has cached, or `undefined` if it is another stream's. */
  coverageOf(namespace: string): "current" | "outdated" | "none" | undefined {
    if (!within(this.#record.scope, namespace)) return undefined;
    if (!this.outdated) return "current";
    return this.#record.value.covered.some((scope) => within(scope, namespace)) ? "outdated" : "none";
  }

  prepare(object: KubeObject): Entry {
    const mayBeLate = this.#catchUp.leftAt < Infinity || this.#catchUp.isLate(object.metadata?.resourceVersion);
    // First, since shaping drops them.
    const times = mayBeLate && this.#context.isSynced() && ownTimesOf(object);
    const entry = this.#context.shape(object);
    if (times) this.#ownTimes.set(entry, times);
    return entry;
  }

  stored(entry: Entry): Omit<Version, "key"> | undefined {
    return this.#context.writer.stored(entry);
  }

  sameContent(entry: Entry): boolean {
    return this.#context.writer.sameContent(entry);
  }

  /** The changes and the checkpoint are one transaction. */
  commit(work: Work, entries?: Entry[], list?: OpenList): void {
    const { writer, log, platform } = this.#context;
    const [before, contactAt] = [this.#record.value, platform.clock.now()];
    let lastRow: string | null | undefined = null;
    let [run, latest] = [before.run, before.checkpoint.latest];
    writer.transact(() => {
      const checkpoint = work((change) => {
        const [seq, version = ""] = [log.head, change.entry?.resourceVersion];
        const wrote = change.type === "deleted" ? this.#delete(change, list) : this.#put(change, list);
        const isWatched = !list && log.head !== seq;
        if (log.head !== seq) lastRow = isWatched && change.type !== "deleted" ? version : undefined;
        if (isWatched) run = afterWatched(run, latest, { seq: log.head, version });
        else if (log.head !== seq) run = ended(run, latest);
        if (isWatched) latest = newer(latest, version);
        return wrote;
      });
      const hasMoved = !equal(checkpoint, before.checkpoint) || run !== before.run;
      if (hasMoved) this.#record.advance({ checkpoint, contactAt, run }, lastRow);
    }, entries);
  }

  beginList(exact: boolean): List<Entry> {
    const { db, writer, log, platform, onListed } = this.#context;
    const { scope, value } = this.#record;
    const createdAfter = this.#context.createdAfter();
    const list = {
      listing: writer.beginListing(scope.namespace),
      scopes: new ScopeChange(value.covered, scope, exact),
      // What an exact list finds, the watch has missed at some time since the last list.
      after: createdAfter ?? (exact ? value.checkpoint.listedAt : this.#catchUp.seenUntil),
      addsNew: createdAfter !== undefined,
    };
    return {
      commit: (work, entries) => this.commit(work, entries, list),
      missing: () => list.listing.missing(),
      finish: (checkpoint) =>
        writer.transact(() => {
          list.listing.clear();
          const { least } = this.#record.value.run;
          const run = afterList(
            this.outdated ? { least } : this.#record.value.run,
            this.checkpoint.latest,
            checkpoint.latest,
            log.head,
          );
          const contactAt = platform.clock.now();
          const behindSince = exact ? this.#record.value.behindSince : undefined;
          this.#record.amend({
            checkpoint,
            contactAt,
            behindSince,
            covered: [scope],
            reshape: false,
            run,
            ahead: undefined,
          });
          if (!exact) db.onCommit(() => this.#catchUp.listed());
          if (compareVersions(run.least, checkpoint.latest) > 0) spendBelow(db, [run.least]);
          onListed();
        }),
    };
  }

  /**
   * Takes in the objects of a namespace that has joined, and leaves the checkpoint where it is. Those of a namespace that was
   * `createdAfter` some time are changes.
   */
  gain(createdAfter: number | undefined): Writer<Entry> {
    const scopes = new ScopeChange([], this.#record.scope, false);
    const list = { scopes, after: createdAfter, addsNew: createdAfter !== undefined };
    const unmoved =
      (work: Work): Work =>
      (apply) =>
        work(apply) && this.checkpoint;
    return { commit: (work, entries) => this.commit(unmoved(work), entries, list) };
  }

  /** Deletes the objects of a namespace that has left. */
  evict(namespace: string, signal: AbortSignal): Promise<void> {
    const { writer, isSynced } = this.#context;
    const each = (name: Name): void => {
      if (!writer.stored(name)) return;
      const { run, checkpoint } = this.#record.value;
      if (run.from !== undefined) this.#record.amend({ run: ended(run, checkpoint.latest) });
      evict(writer, name, isSynced());
    };
    return writer.eachName(signal, each, namespace);
  }

  synced(signal: AbortSignal): Promise<void> {
    return this.#context.whenSynced(signal);
  }

  yield(): Promise<void> {
    return this.#context.platform.yield();
  }

  #put(change: Exclude<Change<Entry>, { type: "deleted" }>, list: OpenList | undefined): boolean {
    const { writer, isSynced } = this.#context;
    const { entry } = change;
    if ("cause" in change) {
      if (!isSynced()) return this.#putSilently(entry);
      if (change.type === "added" && list && this.#isGained(entry, list)) {
        writer.put(entry, "gained", { cause: "existing" });
      } else {
        const manager = list ? undefined : this.#managerOf(change.type, entry);
        writer.put(entry, change.type, { cause: change.cause, manager, late: this.#lateOf(change, list) });
      }
      return true;
    }
    if (this.#record.value.reshape && !writer.sameContent(entry)) return this.#putSilently(entry);
    list?.listing?.confirm(entry);
    if (change.type === "touched") writer.touch(entry);
    return change.type === "touched";
  }

  #isGained(entry: Entry, { scopes, after = 0, addsNew }: OpenList): boolean {
    const isNew = addsNew && Date.parse(String(this.#ownTimes.get(entry)?.createdAt)) >= wholeSecond(after);
    return !isNew && scopes.isGained(entry.namespace, entry.body);
  }

  #lateOf({ type, entry }: Change<Entry>, list: OpenList | undefined): Late | undefined {
    const { writer, platform } = this.#context;
    const after = list
      ? list.after
      : this.#catchUp.isLate(entry?.resourceVersion)
        ? this.#catchUp.seenUntil
        : undefined;
    if (after === undefined) return undefined;
    this.#catchUp.foundLate();
    const { createdAt, writtenAt = [] } = (entry && this.#ownTimes.get(entry)) ?? {};
    let times: unknown[] = [];
    // An object that enters a selector is added too, and then its creation is not the change.
    if (type === "added" && this.#deletionMeansGone) times = [createdAt];
    if (type === "updated") times = list ? writtenAt : [writeTimeOf(writer.managed(entry), entry.managed)];
    return lateBetween(after, platform.clock.now(), times);
  }

  /** An object that enters a selector is added too, and what it was before is not known. */
  #managerOf(type: "added" | "updated", entry: Entry): string | undefined {
    if (type === "updated") return managerOf(this.#context.writer.managed(entry), entry.managed);
    return this.#deletionMeansGone ? managerOf("", entry.managed) : undefined;
  }

  #putSilently(entry: Entry): true {
    const { writer, isSynced } = this.#context;
    if (!isSynced()) writer.discard(entry);
    writer.put(entry, "listed", { cause: "" });
    return true;
  }

  #delete(change: Change<Entry> & { type: "deleted" }, list: OpenList | undefined): true {
    const { key, entry, cause, replaced } = change;
    const { writer, isSynced } = this.#context;
    const name = splitKey(key);
    const lastBody = (): string => writer.objects.get(name) ?? "{}";
    const excluded = !entry && !replaced && list?.scopes.isExcluded(name.namespace, lastBody);
    const gone = replaced === true || (this.#deletionMeansGone && !excluded);
    const late = excluded ? undefined : this.#lateOf(change, list);
    if (isSynced()) writer.delete(name, { last: entry, cause: excluded ? "scope" : cause, gone, late });
    else writer.discard(name);
    return true;
  }
}
