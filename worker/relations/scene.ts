import { CATCH_UP_MS } from "../../src/display/late.ts";
import { apiVersionOf, groupOf, type KubeObject, type Resource } from "../../src/kube/types.ts";
import type { Stretch } from "../base/stretches.ts";
import type { Log, Point, Row } from "../log/index.ts";
import type { Objects } from "../objects/index.ts";
import type { Share, WatchSettings } from "../settings/index.ts";
import { keyOf, type Ref, refTo } from "./references.ts";

/** What a scene knows of a watch. */
export interface Holder {
  record: { name: string; resource?: Resource; settings: WatchSettings };
  objects: Objects;
  covers(namespace: string): boolean;
  gaps(namespace?: string): Stretch[];
}

/** An object's last version up to the moment, which may be its deletion. */
export interface Found {
  ref: Ref;
  watch: Holder;
  row: Row;
  object: KubeObject;
}

interface Where {
  namespace?: string | undefined;
  prefix?: string;
  /** Besides those that have changed, the objects whose JSON has this. */
  text?: string | undefined;
  limit?: number;
}

/** One question reads at most this many versions. */
const MOST_READ = 5000;

const isNarrow = ({ record: { settings } }: Holder): boolean =>
  Boolean(settings.metadataOnly || settings.labelSelector || settings.fieldSelector);

/** The cluster at one moment, and what changed in a stretch before it, as far as a share may see. It remembers what it has read. */
export class Scene<Watch extends Holder = Holder> {
  readonly log: Log;
  /** Changes count from after this position. */
  readonly after: number;
  readonly moment: Point;
  readonly #share: Share;
  readonly #byKind: Map<string, Watch[]>;
  readonly #through = new Map<Holder, number>();
  readonly #found = new Map<string, Found | undefined>();
  /** The watches that an answer rests on, and the kinds that it would have needed one for. */
  readonly consulted = new Set<Watch>();
  readonly unwatched = new Set<string>();
  read = 0;
  /** It has left something out for its limits. */
  isTruncated = false;

  /** `watches` are those of the share. */
  constructor(log: Log, watches: Watch[], share: Share, { after, moment }: { after: number; moment: Point }) {
    this.log = log;
    this.after = after;
    this.moment = moment;
    this.#share = share;
    const widestFirst = watches.toSorted((a, b) => Number(isNarrow(a)) - Number(isNarrow(b)));
    this.#byKind = Map.groupBy(widestFirst, ({ record: { resource } }) => `${resource?.group}/${resource?.kind}`);
  }

  /** An owner's reference does not say whether that is in a namespace. */
  place(ref: Ref): Ref {
    const [watch] = this.#ofKind(ref);
    return watch?.record.resource?.namespaced === false ? { ...ref, namespace: "" } : ref;
  }

  /** Whether the share may be told of an object. */
  shows(ref: Ref): boolean {
    const { namespaces, watches } = this.#share;
    return (namespaces?.includes(ref.namespace) ?? true) && (!watches || this.#ofKind(ref).length > 0);
  }

  /** Whether any change of an object would have been recorded. */
  records(ref: Ref): boolean {
    const isWhole = (watch: Holder): boolean =>
      !watch.record.settings.metadataOnly && (!isNarrow(watch) || this.find(ref)?.watch === watch);
    return this.#holders(ref).some((watch) => watch.covers(ref.namespace) && isWhole(watch));
  }

  find(ref: Ref): Found | undefined {
    const key = keyOf(ref);
    if (!this.#found.has(key))
      this.#found.set(
        key,
        this.#first(ref, (watch) => this.#versions(watch, ref).next().value),
      );
    return this.#found.get(key);
  }

  /** The same, or else the object as it is now, if it came later. */
  findEver(ref: Ref): Found | undefined {
    return this.find(ref) ?? this.#first(ref, ({ objects }) => objects.last(ref));
  }

  /** The objects of a known kind that changed in the stretch or after it, or have a text. */
  search(kind: string, { limit = MOST_READ, ...where }: Where): Found[] {
    const type = refTo(kind, where.namespace ?? "", "");
    const watches = this.#ofKind(type);
    const shared = this.#share.namespaces;
    const namespaces =
      watches[0]?.record.resource?.namespaced === false
        ? [undefined]
        : where.namespace
          ? [where.namespace]
          : (shared ?? [undefined]);
    if (watches.length === 0) this.unwatched.add(kind);
    const names = watches.flatMap((watch) => {
      this.consulted.add(watch);
      return namespaces.flatMap((namespace) => watch.objects.search({ ...where, namespace, after: this.after, limit }));
    });
    const refs = new Map(names.map(({ namespace, name }) => [`${namespace}/${name}`, { ...type, namespace, name }]));
    return [...refs.values()].flatMap((ref) => this.find(ref) ?? []);
  }

  /** An object's rows of the stretch, newest first, and then the one that they began from. */
  history({ watch, ref, row }: Found, most: number): Row[] {
    const rows: Row[] = [];
    for (const each of row.seq > this.after ? this.#versions(watch, ref) : [row]) {
      rows.push(each);
      if (each.seq <= this.after || rows.length > most) break;
    }
    return rows;
  }

  #ofKind({ apiVersion, kind }: Ref): Watch[] {
    return this.#byKind.get(`${groupOf(apiVersion)}/${kind}`) ?? [];
  }

  #holders(ref: Ref): Watch[] {
    return this.shows(ref) ? this.#ofKind(ref) : [];
  }

  #first(ref: Ref, rowIn: (watch: Holder) => Row | undefined): Found | undefined {
    for (const watch of this.#holders(ref)) {
      this.consulted.add(watch);
      const row = rowIn(watch);
      const { resource } = watch.record;
      if (!row || !resource) continue;
      const { kind, namespace, name } = ref;
      return {
        ref: { apiVersion: apiVersionOf(resource), kind, namespace, name },
        watch,
        row,
        object: this.log.parse(row),
      };
    }
    return undefined;
  }

  /** A change that was found after the moment counts if it may have happened before. */
  *#versions(watch: Holder, ref: Ref): Generator<Row, undefined> {
    for (const row of this.#hasRoom ? watch.objects.versions(ref, this.#endOf(watch)) : []) {
      this.read++;
      if (row.seq <= this.moment.seq || (row.late && (row.late[1] ?? row.late[0]) <= this.moment.time)) yield row;
      if (!this.#hasRoom) return;
    }
  }

  get #hasRoom(): boolean {
    this.isTruncated ||= this.read >= MOST_READ;
    return this.read < MOST_READ;
  }

  #endOf(watch: Holder): number {
    const { seq, time } = this.moment;
    const end = (): number => {
      const gap = watch.gaps().findLast(({ from, to }) => from <= time && time < to + CATCH_UP_MS);
      return gap ? Math.max(seq, gap.to < Infinity ? this.log.positionAt(gap.to + CATCH_UP_MS) : this.log.head) : seq;
    };
    const through = this.#through.get(watch) ?? (seq < this.log.head ? end() : seq);
    this.#through.set(watch, through);
    return through;
  }
}
