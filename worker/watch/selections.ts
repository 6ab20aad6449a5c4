import { Barrier } from "../../src/informer/barrier.ts";
import { type Health, newHealth } from "../../src/informer/reflector/health.ts";
import { reflect } from "../../src/informer/reflector/reflector.ts";
import type { Change, Checkpoint, Store, Version } from "../../src/informer/reflector/store.ts";
import { createApiSource } from "../../src/kube/api-source.ts";
import { type Clock, onAbort } from "../../src/kube/clock.ts";
import { compileSelectors } from "../../src/kube/selectors.ts";
import type { KubeObject, Resource } from "../../src/kube/types.ts";
import type { Platform } from "../base/platform.ts";
import type { Access } from "./context.ts";
import { createdAtOf } from "./shape/own-times.ts";

const NAMESPACES: Resource = {
  ...{ group: "", version: "v1", plural: "namespaces", singular: "namespace", kind: "Namespace" },
  ...{ shortNames: [], namespaced: false, watchable: true },
};
const RELIST_MS = 3_600_000;

export interface Namespace extends Version {
  matches: boolean;
  /** When it was created, if it may have matched ever since. Else 0. */
  bornAt: number;
  /** By the cluster's clock. */
  createdAt: number;
}

/**
 * The cluster's namespaces, and which of them match a label selector now. It follows them all, so that it can tell a new
 * one from one that was relabelled. Nothing of it is stored: each start lists them again.
 */
export class Selection {
  readonly #all = new Map<string, Namespace>();
  readonly listed = new Barrier();
  readonly health: Health = newHealth();
  /** Called when the names or the health may have changed. */
  readonly listeners = new Set<() => void>();
  readonly running = new AbortController();
  /** Rises whenever a name comes or goes. */
  revision = 0;

  constructor({ clock, random, report }: Platform, access: Access, labelSelector: string) {
    const resolver = { resolve: async () => NAMESPACES, forget() {} };
    const client = access.client(`namespaces ${labelSelector}`);
    void reflect({
      ...{ clock, random, health: this.health, signal: this.running.signal, relistMs: RELIST_MS },
      source: createApiSource({ client, resolver, random, namespace: "", metadataOnly: true }),
      store: this.#store(clock, compileSelectors({ labelSelector })),
      guard: () => access.verify(),
      onContact: this.#tell,
      onError: ({ reason, message }) => {
        report("warn", message, { namespaceSelector: labelSelector, reason });
        this.#tell();
      },
    });
  }

  get names(): string[] {
    return [...this.#all.keys()].filter((name) => this.has(name));
  }

  has(namespace: string): boolean {
    return this.find(namespace)?.matches === true;
  }

  /** Whether it matches or not. */
  find(namespace: string): Namespace | undefined {
    return this.#all.get(namespace);
  }

  /** Whether a namespace was created with matching labels, at this time or later. */
  isNewSince(namespace: string, time: number): boolean {
    return (this.find(namespace)?.bornAt ?? 0) >= time;
  }

  readonly #tell = (): void => {
    for (const listener of [...this.listeners]) listener();
  };

  #store(clock: Clock, matches: (object: KubeObject) => boolean): Store<Namespace> {
    const all = this.#all;
    const commit = (work: Parameters<Store<Namespace>["commit"]>[0], seen?: Set<string>): void => {
      const { revision } = this;
      store.checkpoint = work((change: Change<Namespace>) => {
        const key = change.type === "deleted" ? change.key : change.entry.key;
        const before = all.get(key);
        if (change.type === "deleted") {
          all.delete(key);
        } else {
          // The watch brings a new one at once, so then it is dated by this clock and not by the cluster's.
          const bornAt = before?.bornAt ?? (seen ? change.entry.bornAt : clock.now());
          all.set(key, { ...change.entry, bornAt: change.entry.matches ? bornAt : 0 });
          seen?.add(key);
        }
        if (this.has(key) !== (before?.matches ?? false)) this.revision++;
        return change.type !== "confirmed";
      });
      if (this.revision !== revision) this.#tell();
    };
    const store: Store<Namespace> & { checkpoint: Checkpoint } = {
      checkpoint: { mustList: true },
      commit: (work) => commit(work),
      prepare: (object) => {
        const { name: key = "", uid = "", resourceVersion = "" } = object.metadata ?? {};
        const createdAt = createdAtOf(object);
        return { key, uid, resourceVersion, createdAt, bornAt: createdAt, matches: matches(object) };
      },
      stored: ({ key }) => all.get(key),
      sameContent: () => true,
      synced: async () => {},
      beginList: () => {
        const seen = new Set<string>();
        return {
          commit: (work) => commit(work, seen),
          missing: () => [[...all.keys()].filter((name) => !seen.has(name))],
          finish: (checkpoint) => {
            store.checkpoint = checkpoint;
            // A namespace whose entry could not be read must not be taken for one that has left.
            if (!checkpoint.repairAt) this.listed.open();
          },
        };
      },
    };
    return store;
  }
}

/** The watches that have one selector share its stream of namespaces. */
export class Selections {
  readonly #platform: Platform;
  readonly #access: Access;
  readonly #bySelector = new Map<string, Selection>();

  constructor(platform: Platform, access: Access) {
    this.#platform = platform;
    this.#access = access;
  }

  /** Tells `listener` of changes until `signal` aborts. */
  follow(selector: string, signal: AbortSignal, listener: () => void): Selection {
    const selection = this.#bySelector.get(selector) ?? new Selection(this.#platform, this.#access, selector);
    this.#bySelector.set(selector, selection);
    selection.listeners.add(listener);
    onAbort(signal, async () => {
      selection.listeners.delete(listener);
      // A watch that is restarting follows it again at once.
      await undefined;
      if (selection.listeners.size > 0) return;
      selection.running.abort();
      if (this.#bySelector.get(selector) === selection) this.#bySelector.delete(selector);
    });
    return selection;
  }

  /** The way to the cluster has changed, so whoever follows next starts a new stream. */
  reset(): void {
    this.#bySelector.clear();
  }
}
