/** SQLite: transactions, memory that mirrors them, records, the schema and encrypted credentials. */
export { Database, insertInto, unlessFull } from "./database.ts";
export { Mirror } from "./mirror.ts";
export { dropTables, hasSchema, hasTable, MIGRATIONS, migrate, schemaVersion, tablesOf } from "./schema.ts";
export { BALLAST_BYTES, dropBallast, isFull, keepBallast } from "./space.ts";
export { splitText } from "./split-text.ts";
export { type RecordType, Stored } from "./stored.ts";
export { KeyError, Vault } from "./vault.ts";
