import type { Limits } from "./limits.ts";

const ROW_BYTES = 2_000_000;
const STATEMENT_BYTES = 100_000;
const PARAMETERS = 100;
const TOO_BIG = "string or blob too big: SQLITE_TOOBIG";
const encoder = new TextEncoder();

function exceeds(value: unknown, bytes: number) {
  if (typeof value !== "string") return ((value as ArrayBuffer | null)?.byteLength ?? 0) > bytes;
  return value.length * 3 > bytes && encoder.encode(value).length > bytes;
}

/** Holds an object's SQLite to production's sizes, and makes each commit a moment for eviction. */
export function limitStorage(storage: DurableObjectStorage, limits: Limits) {
  const exec = storage.sql.exec.bind(storage.sql);
  const transactionSync = storage.transactionSync.bind(storage);

  storage.sql.exec = (query, ...parameters) => {
    if (exceeds(query, STATEMENT_BYTES)) throw new Error("statement too long: SQLITE_TOOBIG");
    if (parameters.length > PARAMETERS) throw new Error("too many SQL variables: SQLITE_ERROR");
    if (parameters.some((value) => exceeds(value, ROW_BYTES))) throw new Error(TOO_BIG);
    const cursor = exec(query, ...parameters);
    if (/\b(create|alter) table\b/i.test(query)) limitRows(exec);
    return cursor;
  };
  storage.transactionSync = (work) => {
    const result = transactionSync(work);
    limits.moment();
    return result;
  };
}

/** A row can outgrow each of its parameters, so SQLite itself has to measure it. */
function limitRows(exec: SqlStorage["exec"]) {
  const tables = exec(
    "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB '_cf_*' AND name NOT GLOB '__*' AND name NOT GLOB 'sqlite_*'",
  );
  for (const { name } of tables.toArray()) {
    const columns = exec(`SELECT * FROM "${name}" LIMIT 0`).columnNames;
    const size = columns.map((column) => `coalesce(length(CAST(NEW."${column}" AS BLOB)), 0)`).join(" + ");
    for (const write of ["INSERT", "UPDATE"]) {
      const trigger = `"limit ${write} ${name}"`;
      exec(`DROP TRIGGER IF EXISTS ${trigger}`);
      exec(`CREATE TRIGGER ${trigger} BEFORE ${write} ON "${name}" WHEN ${size} > ${ROW_BYTES}
        BEGIN SELECT RAISE(ABORT, '${TOO_BIG}'); END`);
    }
  }
}
