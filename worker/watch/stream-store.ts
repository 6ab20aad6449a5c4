import type { Change, Checkpoint, List, Store, Version, Writer } from "../../src/informer/store.ts";
import { equal } from "../../src/kube/json.ts";
import { canBeLeft } from "../../src/kube/selection.ts";
import { type KubeObject, splitKey } from "../../src/kube/types.ts";
import type { Context, Entry, Listing, ObjectWriter } from "../log/index.ts";
import { ScopeChange, within } from "./scope.ts";
import type { StreamRecord } from "./stream-record.ts";

export interface StreamContext extends Context {
  writer: ObjectWriter;
  shape(object: KubeObject): Entry;
  isSynced(): boolean;
  whenSynced(signal: AbortSignal): Promise<void>;
  /** Called within the commit that completes a list. */
  onListed(): void;
}

type Work = Parameters<Writer<Entry>["commit"]>[0];
type OpenList = { listing: Listing; scopes: ScopeChange };

/** The reflector's store for one stream: it turns changes into rows of the log. */
export class StreamStore implements Store<Entry> {
  readonly #context: StreamContext;
  readonly #record: StreamRecord;
  readonly #deletionMeansGone: boolean;

  constructor(context: StreamContext, record: StreamRecord) {
    this.#context = context;
    this.#record = record;
    this.#deletionMeansGone = !canBeLeft(record.scope);
  }

  get checkpoint(): Checkpoint {
    return this.#record.value.checkpoint;
  }

  get outdated(): boolean {
    const { reshape, covered } = this.#record.value;
    return reshape || !equal(covered, [this.#record.scope]);
  }

  /** How much of a namespace this stream has cached, or `undefined` if it is another stream's. */
  coverageOf(namespace: string): "current" | "outdated" | "none" | undefined {
    if (!within(this.#record.scope, namespace)) return undefined;
    if (!this.outdated) return "current";
    return this.#record.value.covered.some((scope) => within(scope, namespace)) ? "outdated" : "none";
  }

  prepare(object: KubeObject): Entry {
    return this.#context.shape(object);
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
    const [head, contactAt] = [log.head, platform.clock.now()];
    let lastWatched: string | undefined;
    writer.transact(() => {
      const checkpoint = work((change) => {
        const isWatched = (change.type === "added" || change.type === "updated") && change.cause === "watch";
        lastWatched = isWatched ? change.entry.resourceVersion : undefined;
        return change.type === "deleted" ? this.#delete(change, list) : this.#put(change, list);
      });
      const hasMoved = !equal(checkpoint, this.checkpoint) || (log.head !== head && !list);
      if (hasMoved) this.#record.advance(checkpoint, contactAt, lastWatched);
    }, entries);
  }

  beginList(exact: boolean): List<Entry> {
    const { writer, platform, onListed } = this.#context;
    const { scope, value } = this.#record;
    const list = {
      listing: writer.beginListing(scope.namespace),
      scopes: new ScopeChange(value.covered, scope, exact),
    };
    return {
      commit: (work, entries) => this.commit(work, entries, list),
      missing: () => list.listing.missing(),
      finish: (checkpoint) =>
        writer.transact(() => {
          list.listing.clear();
          this.#record.amend({ checkpoint, contactAt: platform.clock.now(), covered: [scope], reshape: false });
          onListed();
        }),
    };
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
      const isGained = change.type === "added" && list?.scopes.isGained(entry.namespace, entry.body);
      writer.put(entry, isGained ? "gained" : change.type, isGained ? "existing" : change.cause);
      return true;
    }
    if (this.#record.value.reshape && !writer.sameContent(entry)) return this.#putSilently(entry);
    list?.listing.confirm(entry);
    if (change.type === "touched") writer.touch(entry);
    return change.type === "touched";
  }

  #putSilently(entry: Entry): true {
    const { writer, isSynced } = this.#context;
    if (!isSynced()) writer.discard(entry);
    writer.put(entry, "listed", "");
    return true;
  }

  #delete({ key, entry, cause, replaced }: Change<Entry> & { type: "deleted" }, list: OpenList | undefined): true {
    const { writer, isSynced } = this.#context;
    const name = splitKey(key);
    const lastBody = (): string => writer.objects.get(name) ?? "{}";
    const excluded = !entry && !replaced && list?.scopes.isExcluded(name.namespace, lastBody);
    const gone = replaced === true || (this.#deletionMeansGone && !excluded);
    if (isSynced()) writer.delete(name, { last: entry, cause: excluded ? "scope" : cause, gone });
    else writer.discard(name);
    return true;
  }
}
