/** What the timeline keeps of a namespace: for each object, its status at each change. It holds no object whole. */

import type { ObjectEvent, Watch } from "../../../../src/api/index.ts";
import { atOrBetween, hasLeft, typeOf, VERBS, verbOf, watchOf } from "../../../../src/display/events.ts";
import { earliestOf } from "../../../../src/display/late.ts";
import { type KubeObject, keyOf, ownersOf, uidOf } from "../../../../src/kube/types.ts";
import type { Stretch } from "../../../base/stretches.ts";
import { clock } from "../format.ts";
import { stateOf } from "./state.ts";
import { type Weight, weightOf } from "./weight.ts";

export interface Mark extends Weight {
  sequence: string;
  /** It happened between these two, which are the same unless it was found late. */
  time: number;
  latest: number;
  when: string;
  type: string;
  verb: string;
  /** The status that it replaced, and the one that it left. */
  before: string | undefined;
  status: string;
}

export interface Track {
  id: string;
  watch: string;
  subject: string;
  kind: string;
  name: string;
  owner: { id: string; kind: string; name: string } | undefined;
  createdAt: number;
  /** For one that has no marks. */
  status: string;
  /** Oldest first. */
  marks: Mark[];
}

export interface Span extends Stretch {
  status: string;
  /** The change that began it, if that is in view. */
  mark?: Mark | undefined;
}

export type Tracks = Map<string, Track>;

/** An object has a track for each watch that holds it. One that is made again under its old name has others. */
export function trackOf(tracks: Tracks, watch: string, object: KubeObject): Track {
  const { kind = "", metadata: { name = "", creationTimestamp = 0 } = {} } = object;
  const id = uidOf(object) ?? `${kind} ${keyOf(object)}`;
  const createdAt = new Date(creationTimestamp).getTime();
  const track = tracks.get(`${watch} ${id}`) ?? {
    id,
    watch,
    subject: keyOf(object),
    kind,
    name,
    owner: undefined,
    createdAt,
    status: stateOf(object),
    marks: [],
  };
  const owner = ownersOf(object).find(({ controller }) => controller) ?? ownersOf(object)[0];
  track.owner ??= owner && { id: owner.uid, kind: owner.kind, name: owner.name };
  tracks.set(`${watch} ${id}`, track);
  return track;
}

/** Events may come in any order, or twice. */
export function addEvent(tracks: Tracks, event: ObjectEvent): void {
  const { source, sequence, time, type, data } = event;
  const { object, oldObject, happenedAt } = data;
  const { marks } = trackOf(tracks, watchOf(source), object);
  const index = marks.findLastIndex((mark) => mark.sequence <= sequence);
  if (marks[index]?.sequence === sequence) return;
  const before = type.endsWith("added") ? undefined : stateOf(oldObject ?? object);
  marks.splice(index + 1, 0, {
    sequence,
    time: earliestOf(event),
    latest: Date.parse(happenedAt ?? time),
    when: atOrBetween(event, clock),
    type: typeOf(type),
    verb: verbOf(event),
    before,
    status: stateOf(object),
    ...weightOf(event),
  });
}

export const endOf = ({ marks }: Track): Mark | undefined => marks.slice(-1).find(({ type }) => type === "deleted");

/** Such a watch loses sight of an object that leaves the selection. */
function isSelective({ labelSelector, fieldSelector, namespaceSelector }: Partial<Watch> = {}): boolean {
  return !!(labelSelector || fieldSelector || namespaceSelector);
}

/** One track for each object: that of the watch which knows most about it. */
export function clearest(tracks: Tracks, watches: Watch[], beginOf: (watch: string) => number): Track[] {
  const byName = new Map(watches.map((watch) => [watch.name, watch]));
  const flaws: ((track: Track) => number | boolean)[] = [
    ({ watch }) => isSelective(byName.get(watch)),
    (track) => endOf(track)?.verb === VERBS.unwatched,
    ({ watch }) => !!byName.get(watch)?.metadataOnly,
    ({ watch }) => byName.get(watch)?.drop.some((pointer) => pointer.startsWith("/status")) ?? false,
    ({ watch }) => beginOf(watch),
    (track) => !!endOf(track),
  ];
  const order = (a: Track, b: Track): number =>
    flaws.map((flaw) => Number(flaw(a)) - Number(flaw(b))).find(Boolean) ?? a.watch.localeCompare(b.watch);
  return [...Map.groupBy(tracks.values(), ({ id }) => id).values()].flatMap((each) => each.sort(order).slice(0, 1));
}

/** A change that was found late is never put before the one that it followed. */
export function marksOf({ marks }: Track): Mark[] {
  let floor = 0;
  return marks.map((mark, index) => {
    floor = Math.max(floor, mark.time);
    const verb = mark.verb === VERBS.existing && hasLeft(marks[index - 1]?.verb) ? VERBS.back : mark.verb;
    return { ...mark, verb, time: floor, latest: Math.max(floor, mark.latest) };
  });
}

/** Of several changes, the one to open. Of equals, it is the latest. */
export function mostTelling(marks: Mark[]): Mark {
  return (marks.findLast(({ isOfContent }) => isOfContent) ??
    marks.findLast(({ type }) => type === "deleted") ??
    marks.findLast(({ isDecided }) => isDecided) ??
    marks.findLast(({ before, status }) => before !== status) ??
    marks.at(-1)) as Mark;
}

/** The stretches of one status each in which an object existed, between two times. */
export function spansOf(track: Track, from: number, to: number): Span[] {
  const { status, createdAt } = track;
  const marks = marksOf(track);
  const spans: Span[] = [];
  const first = marks[0] ? marks[0].before : status;
  let open: Span | undefined = first === undefined ? undefined : { from: createdAt, to, status: first };
  for (const mark of marks) {
    const isGone = mark.type === "deleted";
    if (!isGone && open?.status === mark.status) continue;
    if (open) spans.push({ ...open, to: mark.time });
    open = isGone ? undefined : { from: mark.time, to, status: mark.status, mark };
  }
  if (open) spans.push(open);
  return spans
    .filter((span) => span.to >= from && span.from <= to)
    .map((span) => ({ ...span, from: Math.max(span.from, from), to: Math.min(span.to, to) }));
}

export interface Row {
  /** Unset for an owner that no watch has. */
  track: Track | undefined;
  id: string;
  kind: string;
  name: string;
  depth: number;
}

/** Each object under its owner. The families come by name, and their members by age. */
export function familiesOf(tracks: Track[]): Row[][] {
  const byId = new Map(tracks.map((track) => [track.id, track]));
  const children = Map.groupBy(tracks, ({ owner }) => owner?.id);
  const placed = new Set<string>();
  const rowsOf = ({ id, kind, name }: { id: string; kind: string; name: string }, depth: number): Row[] => {
    if (placed.has(id)) return [];
    placed.add(id);
    const owned = (children.get(id) ?? []).toSorted(
      (a, b) => a.createdAt - b.createdAt || a.name.localeCompare(b.name),
    );
    return [{ track: byId.get(id), id, kind, name, depth }, ...owned.flatMap((child) => rowsOf(child, depth + 1))];
  };
  const roots = tracks.flatMap((track) => (!track.owner ? track : byId.has(track.owner.id) ? [] : track.owner));
  roots.sort((a, b) => a.name.localeCompare(b.name) || a.kind.localeCompare(b.kind));
  // Objects that own each other have no root.
  return [...roots, ...tracks].map((root) => rowsOf(root, 0)).filter((rows) => rows.length > 0);
}
