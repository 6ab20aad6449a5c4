import { LOOK_BACK_MS } from "../../src/display/causes.ts";
import { statusOf } from "../../src/display/columns/index.ts";
import { type KubeObject, splitKey } from "../../src/kube/types.ts";
import { Refusal } from "../base/refusal.ts";
import { ALWAYS, type Key, type Moment, type Point, pointAt, type Row, startOf } from "../log/index.ts";
import {
  causesOf,
  dependentsOf,
  type Found,
  identityOf,
  type Ref,
  relativesOf,
  Scene,
  troubleSince,
} from "../relations/index.ts";
import { type Gap, isWhole, type Related, requireInside, type Why } from "../settings/index.ts";
import type { QueryContext, WatchInfo } from "./context.ts";
import { gapsOf, MOST_GAPS } from "./gaps.ts";
import { requireComplete, sharedEntry, sharedWatches } from "./share.ts";

/** One object, in any of some watches of its kind. */
interface About {
  watches: string[];
  subject: string;
}

interface WhyRequest extends About {
  since?: Moment | undefined;
  until?: Moment | undefined;
  masked?: boolean | undefined;
}

/** `read` counts the versions that it took. */
export type Explanation = Pick<Why, "items" | "unrecorded" | "gaps"> & { read: number };

const MOST = { items: 50, changes: 30 };
/** An alert's event is stored, and sent. */
const IN_ALERT = { items: 3, changes: 5, unrecorded: 10, gaps: 3 };

/** Answers what an object is related to, and what changed among that. */
export class RelationReader {
  readonly #context: QueryContext;

  constructor(context: QueryContext) {
    this.#context = context;
  }

  why({ since, until, masked, ...about }: WhyRequest): Why {
    const { log, share } = this.#context;
    const moment = this.#pointOf(until);
    const after = since && startOf(log, since);
    const from = since
      ? (since.time ?? log.after(after ?? 0).next().value?.time ?? moment.time)
      : moment.time - LOOK_BACK_MS;
    const scene = this.#scene(moment, after ?? this.#positionBefore(from));
    const subject = this.#subjectOf(scene, about);
    const isThere = subject.row.type !== "deleted";
    const began = isThere ? troubleSince(subject.object) : undefined;
    const parse = (row: Row): KubeObject => log.parse(row);
    const { items, unrecorded, gaps } = this.#explain(scene, [subject], from, {
      parse,
      began,
      mostChanges: MOST.changes,
      disclosure: masked ? "masked" : "all",
    });
    return {
      object: subject.ref,
      status: isThere ? statusOf(subject.object) : "deleted",
      troubleSince: began === undefined ? undefined : new Date(began).toISOString(),
      since: new Date(from).toISOString(),
      until: new Date(moment.time).toISOString(),
      items: items.slice(0, MOST.items),
      unrecorded,
      unwatched: share.watches ? [] : [...scene.unwatched].sort(),
      gaps,
      scoped: !isWhole(share) || undefined,
      truncated: scene.isTruncated || items.length > MOST.items || undefined,
    };
  }

  related({ at, ...about }: About & { at?: Moment | undefined }): Related {
    const moment = this.#pointOf(at);
    const scene = this.#scene(moment, moment.seq);
    const subject = this.#subjectOf(scene, about);
    const all = [...relativesOf(scene, [subject], false), ...dependentsOf(scene, subject)];
    const distinct = new Map(
      all.slice(1).map(({ ref, relation }) => [JSON.stringify([ref, relation]), { object: ref, relation }]),
    );
    const gaps = this.#gapsOf(scene, subject.ref, moment.time - 1, MOST_GAPS.body);
    return { items: [...distinct.values()], gaps, truncated: scene.isTruncated || undefined };
  }

  /** For an alert whose condition began to hold for some objects at a time. `parse` gives an object as an alert may have it. */
  explain(keys: Key[], time: number, parse: (row: Row) => KubeObject): Explanation {
    const { log, watches } = this.#context;
    const from = time - LOOK_BACK_MS;
    const scene = this.#scene({ seq: log.positionAt(time), time }, this.#positionBefore(from));
    const subjects = keys.flatMap((key) => {
      const row = watches.byId(key.watch)?.objects.last(key);
      return (row && scene.findEver(identityOf(log.parse(row)))) || [];
    });
    const { items, unrecorded, gaps } = this.#explain(
      scene,
      subjects,
      from,
      { parse, mostChanges: IN_ALERT.changes },
      IN_ALERT.gaps,
    );
    return {
      items: items.slice(0, IN_ALERT.items),
      unrecorded: unrecorded.slice(0, IN_ALERT.unrecorded),
      gaps,
      read: scene.read,
    };
  }

  #explain(
    scene: Scene<WatchInfo>,
    subjects: Found[],
    from: number,
    options: Omit<Parameters<typeof causesOf>[2], "authors">,
    mostGaps = MOST_GAPS.body,
  ): Omit<Explanation, "read"> {
    const relatives = relativesOf(scene, subjects, true);
    return {
      items: causesOf(scene, relatives, { ...options, authors: this.#context.authors }),
      unrecorded: relatives.flatMap(({ ref, relation }) => (relation === "itself" || scene.records(ref) ? [] : ref)),
      gaps: this.#gapsOf(scene, subjects[0]?.ref, from, mostGaps),
    };
  }

  /** The time before history begins was not seen either. */
  #gapsOf({ consulted, moment }: Scene<WatchInfo>, subject: Ref | undefined, from: number, most: number): Gap[] {
    const { log, share } = this.#context;
    const asked = { from, to: moment.time };
    const shown = [...consulted].filter(({ record }) => !share.namespaces || record.resource?.namespaced);
    const ofScope = (namespaced: boolean): WatchInfo[] =>
      shown.filter(({ record }) => record.resource?.namespaced === namespaced);
    const gaps = [
      ...gapsOf(this.#context, ofScope(true), { ...asked, namespace: subject?.namespace }, most),
      ...gapsOf(this.#context, ofScope(false), asked, most),
    ];
    const trimmed = {
      watch: "*",
      from: new Date(from).toISOString(),
      to: new Date(Math.max(from, log.horizonTime)).toISOString(),
    };
    return trimmed.from === trimmed.to ? gaps : [trimmed, ...gaps];
  }

  #scene(moment: Point, after: number): Scene<WatchInfo> {
    const { log, share } = this.#context;
    const watches = sharedWatches(this.#context);
    return new Scene(log, watches, share, { after, moment: { ...moment, seq: Math.max(moment.seq, log.horizon) } });
  }

  /** A time to come stands for now. */
  #pointOf(moment: Moment | undefined): Point {
    const { log, platform } = this.#context;
    const now = Math.floor(platform.clock.now());
    return !moment || (moment.time ?? 0) >= now ? { seq: log.head, time: now } : pointAt(log, moment, ALWAYS, now);
  }

  #positionBefore(time: number): number {
    const { log } = this.#context;
    return Math.max(log.positionAt(time - 1), log.horizon);
  }

  #subjectOf(scene: Scene, { watches: names, subject }: About): Found {
    const { namespace, name } = splitKey(subject);
    requireInside(this.#context.share, { namespace });
    const [watch] = names.map((each) => sharedEntry(this.#context, each) && this.#context.watches.get(each));
    const { group = "", kind = "", namespaced } = watch?.record.resource ?? {};
    if (namespaced && !namespace) throw Refusal.ofField("subject", "must be namespace/name");

    const found = scene.find({ apiVersion: `${group}/v1`, kind, namespace, name });
    if (found) return found;
    if (watch) requireComplete(this.#context, watch, namespace ? [namespace] : undefined);
    const then = scene.moment.seq < this.#context.log.head ? " at that moment" : "";
    throw new Refusal(
      "missing",
      `no ${kind} ${JSON.stringify(subject)} is recorded${then}. Check its name and namespace.`,
    );
  }
}
