/** What is kept of each stream, and what a stream inherits when its watch's settings change. */

import { z } from "zod";
import type { Checkpoint } from "../../../src/informer/reflector/store.ts";
import { equal } from "../../../src/kube/json.ts";
import { compareVersions, newer } from "../../../src/kube/versions.ts";
import { Mirror, Stored } from "../../db/index.ts";
import type { Context } from "../../log/index.ts";
import type { Bookmark, Bookmarks } from "./bookmarks.ts";
import { run } from "./run.ts";
import { type Scope, scope } from "./scope.ts";

const schema = z.object({
  checkpoint: z.looseObject({ resourceVersion: z.string().optional(), latest: z.string().optional() }),
  /** The log's head when this was saved. */
  savedAt: z.number(),
  /** Differs each time that it is saved. */
  stamp: z.number().default(0),
  contactAt: z.number().optional(),
  /** While it reads what it missed, the last contact before that. */
  behindSince: z.number().optional(),
  /** The scopes under which the cached objects were last listed in full. */
  covered: z.array(scope),
  /** Some cached objects may have been stored under other settings. */
  reshape: z.boolean(),
  run: run.default({}),
  /** The namespaces that were listed by themselves, each with a version that the checkpoint has yet to reach. */
  ahead: z.array(z.tuple([z.string(), z.string()])).optional(),
});

type RecordContext = Context & { bookmarks: Bookmarks };

export type Fields = Omit<z.output<typeof schema>, "checkpoint"> & { checkpoint: Checkpoint };

/**
 * A commit that ends in a change needs no row for its checkpoint, since the change's own row holds the version. That
 * saves a fifth of a lone event's writes. The checkpoint is saved anyway after this many rows, to bound the search.
 */
const UNSAVED_ROWS = 1000;

function atVersion(checkpoint: Checkpoint, version: string): Checkpoint {
  return { ...checkpoint, resourceVersion: version, latest: version };
}

/** The stored record, brought up to the stream's bookmark and its last change in the log. A list makes up for one that is damaged. */
export class StreamRecord {
  readonly #context: RecordContext;
  readonly #watch: number;
  readonly #stored: Stored<Fields>;
  /** `written` is what it was at its last write, and lacks any bookmark since. */
  readonly #state: Mirror<{ value: Fields; written: Fields }>;
  readonly scope: Scope;

  constructor(context: RecordContext, watch: number, scope: Scope) {
    const { db, log } = context;
    const blank = (): Fields => ({
      checkpoint: { mustList: true },
      savedAt: log.head,
      stamp: -1,
      covered: [scope],
      reshape: false,
      run: {},
    });
    this.#context = context;
    this.#watch = watch;
    this.scope = scope;
    this.#stored = new Stored<Fields>(db, { kind: `stream/${watch}`, schema, blank }, scope.namespace);
    this.#state = new Mirror(db, () => {
      const value = this.#withLastChange(this.#withBookmark(this.#stored.fault ? blank() : this.#stored.value));
      return { value, written: value };
    });
  }

  get value(): Fields {
    return this.#state.value.value;
  }

  /** What a crash would not take back. */
  get saved(): { latest: string | undefined; contactAt: number } {
    const { checkpoint, contactAt = 0, stamp } = this.#state.value.written;
    const bookmark = this.#findBookmark(stamp);
    return {
      latest: newer(checkpoint.latest, bookmark?.latest),
      contactAt: Math.max(contactAt, bookmark?.contactAt ?? 0),
    };
  }

  get bookmark(): Bookmark {
    const { stamp, checkpoint, run, contactAt } = this.value;
    const { resourceVersion, latest } = checkpoint;
    return { stamp, resourceVersion, latest, changed: run.changed, contactAt };
  }

  /** Whether its objects must be listed again before they are what the settings ask for. */
  get outdated(): boolean {
    return this.value.reshape || !equal(this.value.covered, [this.scope]);
  }

  amend(fields: Partial<Fields>): void {
    const { log, platform } = this.#context;
    const stamp = Math.max(this.value.stamp, fields.stamp ?? 0, Math.floor(platform.clock.now())) + 1;
    const value = { ...this.value, ...fields, savedAt: log.head, stamp };
    value.ahead &&= value.ahead.filter(([, version]) => compareVersions(version, value.checkpoint.resourceVersion) > 0);
    this.#stored.save(value);
    this.#state.set({ value, written: value });
  }

  /**
   * Takes a new checkpoint. `lastRow` is the version in the commit's last row, if the watch brought that and it is no
   * deletion. For a commit with no row it is `null`.
   */
  advance(fields: Pick<Fields, "checkpoint" | "contactAt" | "run">, lastRow: string | null | undefined): void {
    const { savedAt, stamp, checkpoint, run, ahead = [] } = this.value;
    const { latest = "" } = fields.checkpoint;
    const isPlain = fields.run.from === run.from && equal(fields.checkpoint, atVersion(checkpoint, latest));
    const isNear = this.#context.log.head <= (this.#findBookmark(stamp)?.savedAt ?? savedAt) + UNSAVED_ROWS;
    const isBookmark = lastRow === null && ahead.length === 0 && compareVersions(latest, checkpoint.latest) > 0;
    const value = { ...this.value, ...fields };
    if (isPlain && isBookmark) this.#state.set({ ...this.#state.value, value });
    else if (isPlain && isNear && lastRow === latest) this.#state.set({ value, written: value });
    else this.amend(fields);
  }

  /** Saves the record of a stream that follows `old` ones. It takes over whatever they cached of its namespace. */
  inherit(old: Map<string, Fields>, { relist, reshape }: { relist: boolean; reshape: boolean }, least?: string): void {
    const { namespace } = this.scope;
    const overlaps = (other: string): boolean => !other || !namespace || other === namespace;
    const overlapping = [...old].filter(([other]) => overlaps(other)).map(([, s]) => s);
    // The other namespaces are evicted, so to a later, wider stream their objects are new.
    const scopes = overlapping
      .flatMap((s) => s.covered)
      .filter((scope) => overlaps(scope.namespace))
      .map((scope) => ({ ...scope, namespace: namespace || scope.namespace }));
    const covered = new Map(scopes.map((scope) => [JSON.stringify(scope), scope]));
    const fields = old.get(namespace) ?? {
      checkpoint: {
        mustList: true,
        latest: overlapping.map((s) => s.checkpoint.latest).reduce(newer, undefined),
        rewound: overlapping.some((s) => s.checkpoint.rewound),
      },
      contactAt: overlapping[0]?.contactAt,
      covered: [...covered.values()],
      reshape: old.size > 0,
      run: { least: overlapping.map((s) => s.run.least).reduce(newer, least) },
    };
    const checkpoint = relist ? { ...fields.checkpoint, mustList: true } : fields.checkpoint;
    this.amend({ ...fields, checkpoint, reshape: fields.reshape || reshape });
  }

  #findBookmark(stamp: number): ReturnType<Bookmarks["find"]> {
    return this.#context.bookmarks.find(this.#watch, this.scope.namespace, stamp);
  }

  #withBookmark(saved: Fields): Fields {
    const bookmark = this.#findBookmark(saved.stamp);
    if (!bookmark) return saved;
    const { resourceVersion, latest, changed, contactAt, savedAt } = bookmark;
    const checkpoint = { ...saved.checkpoint, resourceVersion, latest };
    return { ...saved, checkpoint, run: { ...saved.run, changed }, contactAt, savedAt };
  }

  #withLastChange(saved: Fields): Fields {
    const wanted = { watches: [this.#watch], namespace: this.scope.namespace || undefined };
    const last = this.#context.log
      .before(saved.savedAt + UNSAVED_ROWS + 1, wanted, saved.savedAt)
      .find((row) => row.cause === "watch");
    if (!last) return saved;
    const checkpoint = atVersion(saved.checkpoint, last.version);
    return { ...saved, checkpoint, run: { ...saved.run, changed: last.version }, contactAt: last.time };
  }
}
