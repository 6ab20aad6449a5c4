import { compileSelectors, type Selectors } from "../../../src/kube/selectors.ts";
import type { KubeObject } from "../../../src/kube/types.ts";
import { compareVersions } from "../../../src/kube/versions.ts";
import { Refusal } from "../../base/refusal.ts";
import { BEFORE_ALL, type Name, type Row, withVersion } from "../../log/index.ts";
import type { Namespaces, QueryContext } from "../context.ts";
import type { Feed } from "../follow.ts";
import type { View } from "../view.ts";
import { walk } from "../walk.ts";
import { type Presenter, statusOf } from "./form.ts";
import { tooOld, type Versions } from "./versions.ts";

export interface WatchOptions {
  resourceVersion?: string | undefined;
  timeoutSeconds?: number | undefined;
  allowWatchBookmarks: boolean;
  sendInitialEvents?: boolean | undefined;
}

/** What one watcher is sent. */
export interface Source {
  view: View;
  versions: Versions;
  present: Presenter;
  selectors: Selectors & { namespace: string; namespaces: Namespaces };
  /** Throws if the watch can no longer answer the request. */
  check(): void;
}

interface Position {
  seq: number;
  /** The last version that the client was given. */
  version: string;
  /** The version of `seq` itself, for a bookmark. */
  reached: string;
  /** While the existing objects are being sent: the last of them. */
  after?: Name | undefined;
}

type Page = Awaited<ReturnType<Feed<Position>["read"]>>;

const PAGE = { objects: 25, bytes: 64 * 1024 };

function line(type: string, object: string): string {
  return `{"type":"${type}","object":${object}}\n`;
}

/** The events of a Kubernetes watch. At a change that did not come from a watch itself, it ends with 410. */
export class WatchFeed implements Feed<Position> {
  readonly #context: QueryContext;
  readonly #source: Source;
  readonly #options: WatchOptions;
  readonly #matches: ((row: Row) => boolean) | undefined;
  #told: string;
  readonly key: unknown;
  readonly start: Position;
  readonly endsAt: number | undefined;

  constructor(context: QueryContext, source: Source, options: WatchOptions, key: unknown) {
    const { log, platform } = context;
    const { resourceVersion = "0", timeoutSeconds, sendInitialEvents = resourceVersion === "0" } = options;
    const { selectors, versions } = source;
    const matches = compileSelectors(selectors);
    const isNow = sendInitialEvents || resourceVersion === "0";
    const version = isNow ? versions.at(log.head) : resourceVersion;
    this.#context = context;
    this.#source = source;
    this.#options = options;
    if (selectors.labelSelector || selectors.fieldSelector)
      this.#matches = (row) => matches(log.parse(row) as KubeObject);
    this.#told = version;
    this.key = key;
    const after = sendInitialEvents ? { ...BEFORE_ALL, namespace: selectors.namespace } : undefined;
    this.start = { seq: isNow ? log.head : 0, version, reached: version, after };
    this.endsAt = timeoutSeconds ? platform.clock.now() + timeoutSeconds * 1000 : undefined;
  }

  async read(from: Position, to?: Position): Promise<Page> {
    this.#source.check();
    // Found here, so that a refusal is an event of the stream, as the API server has it.
    const seq = from.seq || (await this.#source.versions.positionOf(from.version));
    const page = await (from.after ? this.#existing(from) : this.#changes({ ...from, seq }, to));
    this.#source.check();
    return page;
  }

  /** Where no bookmark is due, a space, which any reader of JSON passes over. */
  heartbeat(at: Position): string {
    return this.#bookmark(at) || " ";
  }

  farewell(at: Position, refusal?: Refusal): string {
    return refusal ? line("ERROR", JSON.stringify(statusOf(410, "Expired", refusal.message))) : this.#bookmark(at);
  }

  #bookmark({ reached, version, after }: Position): string {
    if (!this.#options.allowWatchBookmarks || after || reached === this.#told) return "";
    if (compareVersions(reached, version) < 0) return "";
    this.#told = reached;
    return line("BOOKMARK", this.#source.present.bookmark({ resourceVersion: reached }));
  }

  async #existing(from: Position): Promise<Page> {
    const { view, selectors, present } = this.#source;
    const { allowWatchBookmarks, sendInitialEvents } = this.#options;
    const query = { ...selectors, limit: PAGE.objects, after: from.after, position: from.seq, latestVersions: true };
    const { items, next: after } = await view.watch.objects.page(query);
    const annotations = sendInitialEvents ? { "k8s.io/initial-events-end": "true" } : undefined;
    // Their versions are in no order, so the last is no place to resume from.
    const end = line("BOOKMARK", present.bookmark({ resourceVersion: from.version, annotations }));
    const text = items.map((body) => line("ADDED", present.one(body))).join("");
    const isEnded = !after && (allowWatchBookmarks || sendInitialEvents);
    return { text: isEnded ? text + end : text, next: { ...from, after }, state: "more" };
  }

  async #changes(from: Position, to: Position | undefined): Promise<Page> {
    const { log } = this.#context;
    const { view, selectors, versions, present } = this.#source;
    const wanted = { watches: [view.watch.record.id], namespace: selectors.namespace || undefined };
    const check = (seq: number): void => {
      if (seq < log.horizon) throw tooOld(from.version);
    };
    let [text, version] = ["", from.version];
    const { reached: seq, stopped } = await walk(this.#context, { from: from.seq, wanted, check }, (row) => {
      if (text.length >= PAGE.bytes || (to && row.seq > to.seq)) return true;
      const event = this.#eventOf(row);
      if (!event) return false;
      const age = compareVersions(row.version, version);
      if (row.cause !== "watch" || age < 0 || (age === 0 && row.type !== "deleted")) {
        if (text) return true;
        throw new Refusal("expired", "Watchpost has had to list this resource again. List again too.");
      }
      text += line(event.type, present.one(event.body));
      version = row.version;
      return false;
    });
    const next = to ?? { seq, version, reached: stopped || seq !== log.head ? version : versions.at(seq) };
    const isLate = this.#context.platform.clock.now() >= (this.endsAt ?? Infinity);
    return { text, next, state: stopped && !isLate ? "more" : "waiting" };
  }

  /** An object that enters the selector is added. One that leaves is deleted, as it was, with the version that left. */
  #eventOf(row: Row): { type: string; body: string } | undefined {
    const { log } = this.#context;
    if (row.type === "sync") return undefined;
    const isNew = row.type === "added" || row.type === "gained";
    const old = isNew || !this.#matches ? undefined : log.version(row, row.prev);
    const was = !isNew && (!this.#matches || this.#matches(old ?? row));
    const is = row.type !== "deleted" && (this.#matches?.(row) ?? true);
    if (is) return { type: was ? "MODIFIED" : "ADDED", body: log.body(row) };
    if (!was) return undefined;
    const hasLeft = old && !this.#matches?.(row);
    return { type: "DELETED", body: hasLeft ? withVersion(log.body(old), old.version, row.version) : log.body(row) };
  }
}
