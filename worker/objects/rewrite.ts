import { BEFORE_ALL, isInParts, type Name, type Sealer, type Storage, type StoredRow } from "../log/index.ts";

const BATCH = 100;

/** Calls `work` with the names of a watch, deleted ones too, a batch at a time. */
export async function eachName(
  { table, platform }: Storage,
  watch: number,
  signal: AbortSignal,
  work: (names: Name[]) => void,
  namespace?: string,
): Promise<void> {
  const isWithin = (name: Name): boolean => name.namespace === (namespace ?? name.namespace);
  for (let after: Name | undefined = { ...BEFORE_ALL, namespace: namespace ?? "" }; after; await platform.yield()) {
    signal.throwIfAborted();
    const names: Name[] = table.namesAfter({ ...after, watch }, BATCH).filter(isWithin);
    work(names);
    after = names[BATCH - 1];
  }
}

/**
 * Passes each stored version of a watch through `mask`, or with no mask removes it. It goes in steps, and can be run
 * again. The order is that in which a row moves, so none can slip behind it.
 */
export async function rewrite(
  storage: Storage,
  sealer: Sealer,
  watch: number,
  signal: AbortSignal,
  mask: ((body: string) => string) | undefined,
): Promise<void> {
  const { db, platform, blocks, tail, table, segments, spared, parts } = storage;
  /** Runs each step in a transaction, until one returns false. */
  const inSteps = async (step: () => boolean): Promise<void> => {
    for (signal.throwIfAborted(); db.transact(step); signal.throwIfAborted()) await platform.yield();
  };
  /** Gives the same row if that need not be written again. */
  const revise = (row: StoredRow): StoredRow | undefined => {
    if (row.watch !== watch || (mask && row.type === "sync")) return row;
    if (!mask) return void parts.remove(row);
    const before = parts.read(row);
    const body = before && mask(before);
    if (body === before) return row;
    if (!isInParts(row)) return { ...row, body };
    parts.remove(row);
    parts.write(row.seq, body);
    return row;
  };

  const end = tail.last;
  await inSteps(() => sealer.isBehind(end) && sealer.seal() > 0);
  tail.wipe();

  await eachName(storage, watch, signal, (names) =>
    db.transact(() => {
      for (const key of names.map((name) => ({ ...name, watch }))) {
        const row = table.row(key);
        const revised = row && revise(row);
        if (revised && revised !== row) table.writeBody(revised);
        if (mask) continue;
        table.remove(key);
        table.removeDeleted(key, Number.MAX_SAFE_INTEGER);
      }
    }),
  );

  let at = 0;
  await inSteps(() => {
    const block = segments.blockAfter(at, { watches: [watch] });
    if (!block) return false;
    at = block.at(-1)?.seq ?? 0;
    const rows = block.flatMap((row) => {
      const [previous, revised] = [row.previous && revise(row.previous), revise(row)];
      return revised && previous !== row.previous ? { ...revised, previous } : (revised ?? []);
    });
    if (block.every((row, index) => row === rows[index])) return true;
    segments.remove(at, at);
    if (rows.length > 0) segments.add(rows);
    blocks.forget();
    return true;
  });

  at = 0;
  await inSteps(() => {
    const seqs = spared.seqsAfter(at, BATCH, watch);
    for (const seq of seqs) {
      const revised = revise(spared.row(seq) as StoredRow);
      if (revised) spared.add(revised);
      else spared.remove(seq);
      at = seq;
    }
    return seqs.length > 0;
  });
}
