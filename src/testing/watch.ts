import type { Matcher } from "../kube/selectors.ts";
import { apiVersionOf, type KubeObject } from "../kube/types.ts";
import type { Exchange } from "./exchange.ts";
import { withGarbage } from "./faults.ts";
import { integerOption, metadataOf, requestedVersion, selection, wantsMetadata } from "./read-options.ts";
import { isTrue, type SimulatedRequest } from "./request.ts";
import { invalidOptions, StatusError, tooLarge } from "./status.ts";
import { atVersion } from "./store.ts";
import type { Revision, Table } from "./table.ts";
import type { Wire } from "./wire.ts";

const BOOKMARK_INTERVAL_MS = 60_000;
const LAST_BOOKMARK_LEAD_MS = 2_000;
const DEFAULT_TIMEOUT_SECONDS = 1800;

/** A watch connection that the client still holds. */
export interface OpenWatch {
  readonly request: SimulatedRequest;
}

export class Watch implements OpenWatch {
  readonly request: SimulatedRequest;
  readonly table: Table;
  readonly wire: Wire;
  readonly #exchange: Exchange;
  readonly #matches: Matcher;
  readonly #metadataOnly: boolean;
  #from: bigint;
  #sent = 0;
  #stopped = false;
  #cancelTimer: (() => void) | undefined;

  /** Starts the watch, or throws the `StatusError` that refuses it. */
  constructor(exchange: Exchange, table: Table) {
    this.request = exchange.request;
    this.table = table;
    this.wire = exchange.wire;
    this.#exchange = exchange;
    if (!table.resource.watchable) throw new StatusError(405, `watch is not supported on ${table.resource.plural}`);
    this.#matches = selection(this.request, table.resource);
    this.#metadataOnly = wantsMetadata(this.request);
    this.#from = requestedVersion(this.request);
    const timeoutSeconds = Math.max(0, integerOption(this.request, "timeoutSeconds")) || DEFAULT_TIMEOUT_SECONDS;

    const failure = this.#catchUp();
    if (failure) {
      this.inject(JSON.stringify({ type: "ERROR", object: failure }));
      this.end();
    } else this.#schedule(timeoutSeconds * 1000);
    exchange.wire.onClose(() => this.silence());
  }

  /** Sends what precedes the live events. Returns the error to send instead, if there is one. */
  #catchUp(): StatusError | undefined {
    const { store, behavior, fault } = this.#exchange;
    const { sendInitialEvents, resourceVersionMatch } = this.request.query;
    if (sendInitialEvents !== undefined && behavior.streamingList === "unprocessable") {
      throw invalidOptions("sendInitialEvents is forbidden for watch unless the WatchList feature gate is enabled");
    }
    if ((resourceVersionMatch ?? "") !== (sendInitialEvents === undefined ? "" : "NotOlderThan")) {
      throw invalidOptions("on a watch, sendInitialEvents and resourceVersionMatch=NotOlderThan go together");
    }
    const streaming = isTrue(sendInitialEvents);
    if (streaming && behavior.streamingList === "error-event") {
      return new StatusError(500, "a watch stream was requested but the storage does not support progress requests");
    }
    if (streaming && this.#from > store.version) return tooLarge(this.#from, store.version);

    if (streaming || this.#from === 0n) {
      this.#from = store.version;
      const existing = streaming || sendInitialEvents === undefined;
      for (const { object } of existing ? this.table.scan(store.version, { matches: this.#matches }) : []) {
        this.#send("ADDED", object);
      }
      if (streaming && behavior.streamingList === "works") this.bookmark({ "k8s.io/initial-events-end": "true" });
      return undefined;
    }
    if (this.#from < this.table.oldest) {
      const expired = new StatusError(410, `too old resource version: ${this.#from} (${this.table.oldest})`);
      if (behavior.expiredWatch === "status") throw expired;
      return expired;
    }
    const replayed = fault?.type === "replay" ? (fault.last ?? Infinity) : 0;
    const first = Math.max(0, this.table.indexAfter(this.#from) - replayed);
    for (const revision of this.table.history.slice(first)) this.#report(revision);
    return undefined;
  }

  /** Sets the one timer: the next bookmark or, after the last of them, the timeout. */
  #schedule(leftMs: number): void {
    const wait =
      leftMs > LAST_BOOKMARK_LEAD_MS ? Math.min(BOOKMARK_INTERVAL_MS, leftMs - LAST_BOOKMARK_LEAD_MS) : leftMs;
    this.#cancelTimer = this.#exchange.clock.after(wait, () => {
      if (wait === leftMs) return this.end();
      this.#schedule(leftMs - wait);
      if (this.#exchange.behavior.bookmarks) this.bookmark();
    });
  }

  notify(revision: Revision): void {
    if (revision.version > this.#from) this.#report(revision);
  }

  #report({ object, deleted, previous, version }: Revision): void {
    const before = previous && !previous.deleted && this.#matches(previous.object) ? previous.object : undefined;
    if (!deleted && this.#matches(object)) this.#send(before ? "MODIFIED" : "ADDED", object);
    else if (before) this.#send("DELETED", atVersion(this.table.resource, before, version));
  }

  bookmark(annotations?: Record<string, string>): void {
    const { version } = this.#exchange.store;
    const { resource } = this.table;
    if (!isTrue(this.request.query.allowWatchBookmarks) || version < this.#from || !resource.versioned) return;
    const metadata = { resourceVersion: `${version}`, annotations };
    this.#send("BOOKMARK", { kind: resource.kind, apiVersion: apiVersionOf(resource), metadata });
  }

  #send(type: string, object: KubeObject): void {
    const line = JSON.stringify({ type, object: this.#metadataOnly ? metadataOf(object) : object });
    const lines = type === "BOOKMARK" ? [line] : withGarbage(this.#exchange.fault, this.#sent++, line);
    for (const text of lines) this.inject(text);
  }

  inject(line: string): void {
    if (!this.#stopped) this.wire.write(line.endsWith("\n") ? line : `${line}\n`);
  }

  /** Sends nothing more, not even the end of the stream. */
  silence(): void {
    this.#stopped = true;
    this.#cancelTimer?.();
  }

  end(): void {
    this.silence();
    this.wire.end();
  }
}
