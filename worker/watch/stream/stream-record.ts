/** What is kept of each stream, and what a stream inherits when its watch's settings change. */
import { z } from "zod";
import type { Checkpoint } from "../../../src/informer/reflector/store.ts";
import { equal } from "../../../src/kube/json.ts";
import { compareVersions, newer } from "../../../src/kube/versions.ts";
import { Mirror, Stored } from "../../db/index.ts";
import type { Context } from "../../log/index.ts";
import { run } from "./run.ts";
import { type Scope, scope } from "./scope.ts";

const schema = z.object({
  checkpoint: z.looseObject({ resourceVersion: z.string().optional(), latest: z.string().optional() }),
  /** The log's head when this was saved. */
  savedAt: z.number(),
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

export type Fields = Omit<z.output<typeof schema>, "checkpoint"> & { checkpoint: Checkpoint };

/**
 * A commit that ends in a change needs no row for its checkpoint, since the change's own row holds the version. That
 * saves a fifth of a lone event's writes. The checkpoint is saved anyway after this many rows, to bound the search.
 */
const UNSAVED_ROWS = 1000;

function atVersion(checkpoint: Checkpoint, version: string): Checkpoint {
  return { ...checkpoint, resourceVersion: version, latest: version };
}

/** The stored record, brought up to the stream's last change in the log. A list makes up for one that is damaged. */
export class StreamRecord {
  readonly #log: Context["log"];
  readonly #stored: Stored<Fields>;
  readonly #current: Mirror<Fields>;
  readonly scope: Scope;

  constructor({ db, log }: Context, watch: number, scope: Scope) {
    const blank = (): Fields => ({
      checkpoint: { mustList: true },
      savedAt: log.head,
      covered: [scope],
      reshape: false,
      run: {},
    });
    this.#log = log;
    this.scope = scope;
    this.#stored = new Stored<Fields>(db, { kind: `stream/${watch}`, schema, blank }, scope.namespace);
    this.#current = new Mirror(db, () => {
      const saved = this.#stored.fault ? blank() : this.#stored.value;
      const wanted = { watches: [watch], namespace: scope.namespace || undefined };
      const last = log
        .before(saved.savedAt + UNSAVED_ROWS + 1, wanted, saved.savedAt)
        .find((row) => row.cause === "watch");
      if (!last) return saved;
      const [checkpoint, run] = [atVersion(saved.checkpoint, last.version), { ...saved.run, changed: last.version }];
      return { ...saved, contactAt: last.time, checkpoint, run };
    });
  }

  get value(): Fields {
    return this.#current.value;
  }

  /** Whether its objects must be listed again before they are what the settings ask for. */
  get outdated(): boolean {
    return this.value.reshape || !equal(this.value.covered, [this.scope]);
  }

  amend(fields: Partial<Fields>): void {
    const value = { ...this.value, ...fields, savedAt: this.#log.head };
    value.ahead &&= value.ahead.filter(([, version]) => compareVersions(version, value.checkpoint.resourceVersion) > 0);
    this.#stored.save(value);
    this.#current.set(value);
  }

  /** Saves a checkpoint that is only in the log, if its row may be among those up to a position. */
  saveBefore(position: number): void {
    if (this.value !== this.#stored.value && this.value.savedAt < position) this.amend({});
  }

  /** Takes a new checkpoint. `lastWatched` is the version in the commit's last row, if the watch brought that. */
  advance(fields: Pick<Fields, "checkpoint" | "contactAt" | "run">, lastWatched: string | undefined): void {
    const { savedAt, checkpoint, run } = this.value;
    const isInLog =
      lastWatched !== undefined &&
      this.#log.head <= savedAt + UNSAVED_ROWS &&
      fields.run.from === run.from &&
      equal(fields.checkpoint, atVersion(checkpoint, lastWatched));
    if (isInLog) this.#current.set({ ...this.value, ...fields });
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
}
