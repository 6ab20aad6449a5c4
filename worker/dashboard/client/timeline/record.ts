/** What the timeline keeps of a namespace: for each object, its status at each change. It holds no object whole. */
import { statusOf } from "../../../../src/display/columns/index.ts";
import { type KubeObject, keyOf, ownersOf, uidOf } from "../../../../src/kube/types.ts";
import type { ObjectEvent, Watch } from "../api/types.ts";
import { verbOf, watchOf } from "../format.ts";

export interface Mark {
  sequence: string;
  time: number;
  type: string;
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

export interface Span {
  from: number;
  to: number;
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
    status: statusOf(object),
    marks: [],
  };
  const owner = ownersOf(object).find(({ controller }) => controller) ?? ownersOf(object)[0];
  track.owner ??= owner && { id: owner.uid, kind: owner.kind, name: owner.name };
  tracks.set(`${watch} ${id}`, track);
  return track;
}

/** Events may come in any order, or twice. */
export function addEvent(tracks: Tracks, { source, sequence, time, type, data }: ObjectEvent): void {
  const { object, oldObject, cause } = data;
  const { marks } = trackOf(tracks, watchOf(source), object);
  if (cause === "existing") return;
  const index = marks.findLastIndex((mark) => mark.sequence <= sequence);
  if (marks[index]?.sequence === sequence) return;
  const before = type.endsWith("added") ? undefined : statusOf(oldObject ?? object);
  marks.splice(index + 1, 0, {
    sequence,
    time: Date.parse(time),
    type: verbOf(type),
    before,
    status: statusOf(object),
  });
}

export const endOf = ({ marks }: Track): Mark | undefined => marks.slice(-1).find(({ type }) => type === "deleted");

/** To such a watch, an object that leaves the selection is deleted. */
export function isSelective({ labelSelector, fieldSelector, namespaceSelector }: Partial<Watch> = {}): boolean {
  return !!(labelSelector || fieldSelector || namespaceSelector);
}

/** One track for each object: that of the watch which knows most about it. */
export function clearest(tracks: Tracks, watches: Watch[], beginOf: (watch: string) => number): Track[] {
  const byName = new Map(watches.map((watch) => [watch.name, watch]));
  const flaws: ((track: Track) => number | boolean)[] = [
    ({ watch }) => isSelective(byName.get(watch)),
    ({ watch }) => !!byName.get(watch)?.metadataOnly,
    ({ watch }) => byName.get(watch)?.drop.some((pointer) => pointer.startsWith("/status")) ?? false,
    ({ watch }) => beginOf(watch),
    (track) => !!endOf(track),
  ];
  const order = (a: Track, b: Track): number =>
    flaws.map((flaw) => Number(flaw(a)) - Number(flaw(b))).find(Boolean) ?? a.watch.localeCompare(b.watch);
  return [...Map.groupBy(tracks.values(), ({ id }) => id).values()].flatMap((each) => each.sort(order).slice(0, 1));
}

/** The stretches of one status each in which an object existed, between two times. */
export function spansOf({ marks, status, createdAt }: Track, from: number, to: number): Span[] {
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

export function toneOf(status: string): "good" | "warn" | "bad" | "info" | "muted" {
  const [, ready, wanted] = /^(\d+)\/(\d+) ready$/.exec(status) ?? [];
  if (wanted === "0" && ready === "0") return "muted";
  if (wanted) return Number(ready) >= Number(wanted) ? "good" : "warn";
  if (/Err|Fail|BackOff|OOM|Evicted|Invalid|Exceeded|Lost|NotReady|Unknown|ExitCode|Signal|CannotRun/.test(status))
    return "bad";
  if (/Pending|Creating|Init|Terminating|Gated|Disabled|Suspended|Released/.test(status)) return "warn";
  if (/^(Running|Ready|Active|Bound|Available)/.test(status)) return "good";
  return status ? "info" : "muted";
}
