/**
 * One cluster's part of a backup is lines of JSON: a start, pages of rows, and an end with a checksum of all before it.
 * Backups are stored data, so each later release must read these.
 */
import { fromBase64, toBase64 } from "@exodus/bytes/base64.js";
import { sha256 } from "@noble/hashes/sha2.js";
import { bytesToHex, utf8ToBytes } from "@noble/hashes/utils.js";
import { z } from "zod";
import type { SqlValue } from "../base/platform.ts";
import { type Database, insertInto } from "../db/index.ts";
import type { Page } from "./snapshot.ts";

const value = z.union([z.string(), z.number(), z.null(), z.object({ base64: z.string() })]);

export const backupLine = z.union([
  /** `schema` is the version whose tables the pages are of. */
  z.object({ cluster: z.string(), schema: z.int().min(4), locationHint: z.string().optional() }),
  z.object({ table: z.string().regex(/^[a-z_]+$/), rows: z.array(z.array(value).min(1).max(50)) }),
  z.object({ end: z.string(), checksum: z.string() }),
]);

type BackupLine = z.output<typeof backupLine>;
export type PageLine = Extract<BackupLine, { table: string }>;

/** The checksum of the lines so far, from that of those before. */
export function checksumAfter(before: string, line: string | Uint8Array): string {
  const bytes = typeof line === "string" ? utf8ToBytes(line) : line;
  return bytesToHex(sha256.create().update(utf8ToBytes(before)).update(bytes).digest());
}

export function writePage({ table, rows }: Page): string {
  const write = (each: SqlValue): unknown =>
    each && typeof each === "object" ? { base64: toBase64(new Uint8Array(each)) } : each;
  return JSON.stringify({ table, rows: rows.map((row) => row.map(write)) });
}

export function readPage({ table, rows }: PageLine): Page {
  return {
    table,
    rows: rows.map((row) => row.map((each) => (each && typeof each === "object" ? fromBase64(each.base64) : each))),
  };
}

/** It needs a transaction. A row that is there already stays. */
export function insertPage(db: Database, { table, rows }: Page): void {
  const insert = insertInto(table, rows[0]?.length ?? 1, "ON CONFLICT DO NOTHING");
  for (const row of rows) db.insert(insert, ...row);
}
