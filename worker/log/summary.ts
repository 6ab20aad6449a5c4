/**
 * A segment's summary has a short hash of each watch, namespace and name in it. A search passes over the segments that
 * lack what it wants without unpacking them, and is now and then led to one in vain.
 */
import type { Part } from "./block.ts";
import { type Name, placeOf, type Row } from "./row.ts";

/** The rows that a reader wants. `name` goes with `namespace`. */
export interface Wanted {
  watches?: number[] | undefined;
  namespace?: string | undefined;
  name?: string | undefined;
  /** Where several namespaces are wanted. */
  namespaces?: Set<string> | undefined;
}

const HASH_LENGTH = 5;
/** The code of the last digit, and what takes that of a letter to its value. */
const [NINE, LETTERS] = [57, 87];

export function isWanted(row: Row, { watches, namespace = row.namespace, name, namespaces }: Wanted): boolean {
  if (row.type === "damage") return true;
  const isNamed = name === undefined || (row.name === name && row.type !== "sync");
  const isWithin = row.namespace === namespace && (!namespaces || namespaces.has(namespace));
  return isNamed && isWithin && (!watches || watches.includes(row.watch));
}

/** One object or namespace has few of a segment's rows. */
export function partOf(wanted: Wanted): Part | undefined {
  const { namespace, name } = wanted;
  if (namespace === undefined) return undefined;
  const from = placeOf({ namespace, name: name ?? "" });
  return {
    namespace,
    from,
    through: name === undefined ? `${from}\uffff` : from,
    needsBody: (row) => isWanted(row, wanted),
  };
}

export function summarise(rows: Row[]): string {
  const terms = rows.flatMap(({ watch, namespace, name }) => [`${watch}`, `${namespace}/`, `${namespace}/${name}`]);
  return [...new Set(terms)].map(hash).join("");
}

/** SQL that holds for each segment with a wanted row, and its parameters. */
export function mayHold({ watches, namespace, name = "" }: Wanted): [condition: string, ...params: string[]] {
  const tests: [string, string][] = [];
  if (namespace !== undefined) tests.push(["instr(summary, ?)", hash(`${namespace}/${name}`)]);
  if (watches) {
    const hashes = JSON.stringify(watches.map((watch) => hash(`${watch}`)));
    tests.push(["EXISTS (SELECT 1 FROM json_each(?) WHERE instr(summary, value))", hashes]);
  }
  return [tests.map(([sql]) => sql).join(" AND ") || "true", ...tests.map(([, param]) => param)];
}

/** Returns the function that gives those of some names which a summary may have. */
export function finderOf<Named extends Name>(names: Named[]): (summary: string) => Named[] {
  const byCode = Map.groupBy(names, (name) => codeAt(hash(placeOf(name)), 0));
  return (summary) => {
    const found: Named[] = [];
    for (let at = 0; at < summary.length; at += HASH_LENGTH) {
      const named = byCode.get(codeAt(summary, at));
      if (named) found.push(...named);
    }
    return found;
  };
}

/** A hash as its number, since to cut it out of its text would take ten times as long. */
function codeAt(text: string, from: number): number {
  let code = 0;
  for (let at = from; at < from + HASH_LENGTH; at++) {
    const character = text.charCodeAt(at);
    code = code * 32 + (character > NINE ? character - LETTERS : character & 15);
  }
  return code;
}

/** FNV-1a, as five characters. Stored summaries depend on it, so it never changes. */
function hash(term: string): string {
  let sum = 0x811c9dc5;
  for (let i = 0; i < term.length; i++) sum = Math.imul(sum ^ term.charCodeAt(i), 0x01000193);
  return (sum >>> 7).toString(32).padStart(HASH_LENGTH, "0");
}
