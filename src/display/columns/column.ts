import type { KubeObject } from "../../kube/types.ts";

export type Cell = string | number | boolean | null;

/** One column of a kind's table, as the API server defines it. `cell` never throws. */
export interface Column {
  name: string;
  type: string;
  format: string;
  description: string;
  /** Above 0, only `-o wide` shows it. */
  priority: number;
  cell(object: KubeObject, now: number): Cell;
}

/** Gives a cell's value. It may throw on an object that is not what its kind says. */
export type Read<T> = (object: T, now: number) => Cell | undefined;

/** A kind's columns by name, in order. */
export interface Layout<T> {
  columns: Record<string, Read<T>>;
  /** Those that only `-o wide` shows. They follow the others, unless `order` names them all. */
  wide?: Record<string, Read<T>>;
  order?: string[];
  /** A word or two on its state, where the fields that most kinds share would mislead. */
  status?: Read<T>;
}

/** By `group/Kind`, and by `group/Kind/version` where the fields differ. */
export type Layouts = Record<string, Layout<never>>;

/** Gives the columns of one entry in `Layouts` the type of their object. */
export const layout = <T>(given: Layout<T>): Layout<T> => given;

export const NONE = "<none>";

export const Name: Read<KubeObject> = ({ metadata }) => metadata?.name;
export const Age: Read<KubeObject> = ({ metadata }, now) => since(metadata?.creationTimestamp, now);

export function timeOf(time: unknown): number {
  return Date.parse(String(time));
}

export function since(time: unknown, now: number): string {
  return time ? duration(now - timeOf(time)) : "<unknown>";
}

/** The size of each unit in seconds, and below how many of the first it is shown with the second. */
const UNITS = { s: 1, m: 60, h: 3600, d: 86_400, y: 365 * 86_400 };
const RANGES: [below: number, unit: keyof typeof UNITS, rest?: keyof typeof UNITS][] = [
  [120, "s"],
  [10, "m", "s"],
  [180, "m"],
  [8, "h", "m"],
  [48, "h"],
  [8, "d", "h"],
  [730, "d"],
  [8, "y", "d"],
  [Infinity, "y"],
];

/** With two or three digits, as kubectl has it: `90s`, `5m30s`, `26h`. */
export function duration(ms: number): string {
  const seconds = Math.trunc(ms / 1000);
  const [, unit, rest] = RANGES.find(([below, unit]) => seconds < below * UNITS[unit]) ?? [];
  if (!unit || seconds < -1) return "<invalid>";
  const remainder = rest ? Math.floor((seconds % UNITS[unit]) / UNITS[rest]) : 0;
  return `${Math.max(0, Math.floor(seconds / UNITS[unit]))}${unit}${remainder ? `${remainder}${rest}` : ""}`;
}

/** The first few, and how many more there are. */
export function some(items: unknown[], most: number): string {
  return items.slice(0, most).join() + (items.length > most ? ` + ${items.length - most} more...` : "");
}

export function labels(map: Record<string, string> | undefined): string {
  return selector({ matchLabels: map });
}

type Requirement = { key: string; operator: string; values?: string[] | undefined };

export function selector(given?: { matchLabels?: Record<string, string>; matchExpressions?: Requirement[] }): string {
  const write = ({ key, operator, values = [] }: Requirement): string => {
    if (operator === "Exists") return key;
    if (operator === "DoesNotExist") return `!${key}`;
    return `${key} ${operator.toLowerCase()} (${values.toSorted()})`;
  };
  const equalities = Object.entries(given?.matchLabels ?? {}).map(([key, value]) => ({ key, text: `${key}=${value}` }));
  const terms = [...equalities, ...(given?.matchExpressions ?? []).map((each) => ({ ...each, text: write(each) }))];
  terms.sort((a, b) => Number(a.key > b.key) - Number(a.key < b.key));
  return terms.map(({ text }) => text).join() || NONE;
}

export function isTrue(conditions: { type: string; status: string }[] | undefined, type: string): boolean {
  return conditions?.some((condition) => condition.type === type && condition.status === "True") ?? false;
}
