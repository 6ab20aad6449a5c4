import { joinKey, splitKey } from "../../../src/kube/types.ts";
import { isNotice, type Name, type Row } from "../../log/index.ts";
import type { Share } from "../../settings/index.ts";

export const KINDS = ["event", "existing", "synced"] as const;

/** One event that a webhook owes. It holds positions in the log, and no copy of the object. */
export interface Item {
  /** The watch and key. A lane's items go one at a time, in order. */
  lane: string;
  /** `existing` is an object sent at a `sync` marker, and `synced` is the event that follows the last of those. */
  kind: (typeof KINDS)[number];
  /** The event's position. For `existing` and `synced`, that of the marker. */
  seq: number;
  /** The row that holds the object. */
  row: number;
  /** The row that holds `oldObject`, or 0. */
  old: number;
  /** The position of the first update that was merged into this one; else `seq`. */
  since: number;
  /** 1 once a receiver may have seen it. From then on its content is fixed. */
  attempted: number;
  /** Failed attempts. */
  attempts: number;
  /** The last one's `Failure`, as JSON. */
  error?: string | null;
}

/** The items that are given up together: changes of objects, all that belongs to syncs, or notices. */
export type Sort = "changes" | "syncs" | "notices";

export const ITEM_COLUMNS = "lane, seq, kind, row, old, since, attempts, error";

export function newItem(lane: string, kind: Item["kind"], seq: number, row = seq, old = 0): Item {
  return { lane, kind, seq, row, old, since: seq, attempted: 0, attempts: 0 };
}

/** By the watch's name and not its id, so that order holds when a watch is deleted and made again. */
export function laneOf(watch: string, { namespace, name }: Name): string {
  return `${watch} ${joinKey(namespace, name)}`;
}

/** For a notice, its topic stands in for the watch. */
export function laneOfRow(watch: string, row: Row): string {
  return isNotice(row) ? `${watch} ${row.uid}` : laneOf(watch, row);
}

/** SQL for the lanes of the watch that is given twice as a parameter. "!" is the character after the space. */
export const LANES_OF_WATCH = "lane >= ? || ' ' AND lane < ? || '!'";

/** SQL for the watch or topic of a lane. */
export const TOPIC_OF_LANE = "substr(lane, 1, instr(lane, ' ') - 1)";

export type TopicCount = { topic: string; n: number };

/** SQL that counts the items of the webhook that is its parameter. */
export function countByTopic(table: string, condition = "true"): string {
  return `SELECT ${TOPIC_OF_LANE} AS topic, count(*) AS n FROM ${table} WHERE webhook = ? AND ${condition} GROUP BY 1`;
}

/** SQL for the lanes that a share has, and its parameters. */
export function lanesOfShare({ watches, namespaces }: Share): [condition: string, ...params: string[]] {
  const tests: [string, string][] = [];
  const isMemberOf = "instr(lane, value || '.') = 1 AND NOT instr(value, '.')";
  const some = (test: string): string => `EXISTS (SELECT 1 FROM json_each(?) WHERE ${test})`;
  if (watches) tests.push([some(`instr(lane, value || ' ') = 1 OR ${isMemberOf}`), JSON.stringify(watches)]);
  if (namespaces) tests.push([some("instr(lane, ' ' || value || '/') = instr(lane, ' ')"), JSON.stringify(namespaces)]);
  return [tests.map(([sql]) => sql).join(" AND ") || "true", ...tests.map(([, param]) => param)];
}

export function watchOf({ lane }: Pick<Item, "lane">): string {
  return lane.slice(0, lane.indexOf(" "));
}

/** Only a topic has a slash. */
export function isOfNotice(item: Pick<Item, "lane">): boolean {
  return watchOf(item).includes("/");
}

export function nameOf({ lane }: Pick<Item, "lane">): Name {
  return splitKey(lane.slice(lane.indexOf(" ") + 1));
}
