/** Finds what someone changed among an object's relatives, and puts the likeliest cause of its trouble first. */
import { fieldsBetween, isAfter } from "../../src/display/causes.ts";
import { controllerOf, decidedForm, isDecided, type Occasion } from "../../src/display/decided.ts";
import type { Disclosure } from "../../src/display/disclosure.ts";
import { equal } from "../../src/kube/json.ts";
import type { KubeObject } from "../../src/kube/types.ts";
import type { Authors } from "../audit/index.ts";
import { type EventType, formatSequence, isEvent, type Log, positionBefore, type Row } from "../log/index.ts";
import type { Cause } from "../settings/index.ts";
import { knownKind } from "./references.ts";
import type { Relative } from "./relatives.ts";
import type { Scene } from "./scene.ts";

interface Ranked {
  cause: Cause;
  /** Compared in order. The lowest is the likeliest. */
  rank: number[];
}

export interface CauseOptions {
  authors: Authors;
  /** Gives an object as the reader may have it. */
  parse(row: Row): KubeObject;
  mostChanges: number;
  disclosure?: Disclosure | undefined;
  /** When the trouble began, if that is known and before the scene's moment. */
  began?: number | undefined;
}

/** How many versions of one object are read. One that Kubernetes' controllers own has many, and few that were decided. */
const MOST_VERSIONS = { free: 500, owned: 10 };
/** To add one of these takes something away. A new object of any other kind seldom breaks one that is there. */
const RESTRICTING = ["NetworkPolicy", "ResourceQuota", "LimitRange", "HorizontalPodAutoscaler", "PodDisruptionBudget"];
/** It is added to each age, so that among changes of the same minute, nearness counts more than time. */
const RECENT_MS = 60_000;

export function occasionOf(log: Log, row: Row, user: string | undefined): Occasion {
  const oldObject = (): KubeObject | undefined => {
    const old = log.previousOf(row);
    return old && log.parse(old);
  };
  return { type: row.type, object: log.parse(row), oldObject, manager: row.manager, user };
}

/** The fields that a row changed. An object that is made again is compared with the one that was deleted. */
export function changesOf(
  log: Log,
  row: Row,
  {
    most,
    disclosure,
    parse = (each) => log.parse(each),
  }: { most: number; disclosure?: Disclosure | undefined; parse?(row: Row): KubeObject },
): Pick<Cause, "changes" | "omitted"> {
  const old = row.type !== "deleted" && log.previousOf(row);
  if (!old) return { changes: [] };
  const [before, after] = [decidedForm(parse(old)), decidedForm(parse(row))];
  if (row.type === "added") delete before.metadata?.deletionTimestamp;
  return fieldsBetween(before, after, most, disclosure);
}

export function causesOf(scene: Scene, relatives: Relative[], options: CauseOptions): Cause[] {
  const ranked = relatives.flatMap((relative) => {
    const causes = decidedOf(scene, relative, options);
    markUndone(causes);
    return causes.map((cause, index): Ranked => {
      const isRemade = causes[index - 1]?.type === "deleted";
      return { cause, rank: rankOf(cause, relative, { now: scene.moment.time, began: options.began, isRemade }) };
    });
  });
  const compare = (a: Ranked, b: Ranked): number => a.rank.map((each, n) => each - (b.rank[n] ?? 0)).find(Boolean) ?? 0;
  return ranked.sort(compare).map(({ cause }) => cause);
}

/** Oldest first. */
function decidedOf(scene: Scene, { ref, relation }: Relative, options: CauseOptions): Cause[] {
  const { authors, parse, mostChanges, disclosure } = options;
  const { log } = scene;
  const found = scene.find(ref);
  if (!found) return [];
  const isOwned = knownKind(controllerOf(found.object) ?? {}) !== "";
  const rows = scene.history(found, MOST_VERSIONS[isOwned ? "owned" : "free"]);
  if (rows.length > MOST_VERSIONS.free) scene.isTruncated = true;
  const changes = rows.filter((row) => row.seq > scene.after && isEvent(row) && row.cause !== "scope").reverse();
  return changes.flatMap((row) => {
    const author = authors.of(row);
    if (!isDecided(occasionOf(log, row, author?.user), { ofOperators: true })) return [];
    const [happenedAfter, happenedAt] = row.late?.map((time) => new Date(time ?? 0).toISOString()) ?? [];
    return {
      object: found.ref,
      relation,
      watch: found.watch.record.name,
      type: row.type as EventType,
      time: new Date(row.time).toISOString(),
      sequence: formatSequence(row.seq),
      before: formatSequence(positionBefore(log, row.seq)),
      happenedAfter,
      happenedAt,
      manager: row.manager || undefined,
      ...author,
      ...changesOf(log, row, { most: mostChanges, parse, disclosure }),
    };
  });
}

/** Marks each change of one object that a later one took back, and that later one if it did nothing else. */
function markUndone(causes: Cause[]): void {
  for (const [index, cause] of causes.entries()) {
    const { type, changes, object } = cause;
    const inverse = changes.map(({ path, from, to }) => ({ path, from: to, to: from }));
    const isTakenBack = (earlier: Cause): boolean =>
      type === "updated"
        ? earlier.type === type &&
          earlier.changes.length === inverse.length &&
          inverse.every((each) => earlier.changes.some((other) => equal(each, other)))
        : type === "added"
          ? earlier.type === "deleted"
          : RESTRICTING.includes(object.kind) && earlier.type === "added";
    const earlier = causes.slice(0, index).findLast((each) => !each.undone && isTakenBack(each));
    if (earlier) earlier.undone = true;
    if (earlier && (type !== "added" || changes.length === 0)) cause.undone = true;
  }
}

function rankOf(
  cause: Cause,
  { distance }: Relative,
  { now, began = Infinity, isRemade }: { now: number; began: number | undefined; isRemade: boolean },
): number[] {
  const { type, object, changes, undone } = cause;
  const isSetUp = type === "added" && !isRemade && !RESTRICTING.includes(object.kind);
  const isSlight = type === "updated" && changes.every((change) => seldomBreaks(object.kind, change));
  const age = Math.abs(Math.min(now, began) - Date.parse(cause.happenedAt ?? cause.time));
  return [
    Number(isAfter(cause, began)),
    Number(undone === true),
    (age + RECENT_MS) * distance * (isSetUp ? 8 : isSlight ? 5 : 1),
    -Number(cause.sequence),
  ];
}

/** A restart or one more replica brings out trouble that was there. Some kinds are selected by their labels, or set up by annotations. */
function seldomBreaks(kind: string, { path, from, to }: Cause["changes"][number]): boolean {
  if (path === "spec.replicas") return Number(to) > Number(from);
  if (path.startsWith("metadata.labels")) return kind !== "Node" && kind !== "Pod";
  return path.startsWith("metadata.annotations")
    ? kind !== "Ingress" && kind !== "ServiceAccount"
    : path.includes("kubectl.kubernetes.io/restartedAt");
}
