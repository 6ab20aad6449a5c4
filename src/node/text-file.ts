import { closeSync, openSync, readSync } from "node:fs";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";

const MAX_MEBIBYTES = 16;
const READ_FAILURES: Record<string, string> = {
  ENOENT: "there is no such file",
  EISDIR: "it is a folder",
  EACCES: "this user may not read it",
};

/** Reads UTF-8, or UTF-16 with a byte order mark, and gives `\n` for each line end. `role` names the file in errors. */
export function readTextFile(file: string, role: string): string {
  let bytes: Buffer;
  try {
    bytes = readBounded(file);
  } catch (error) {
    const { code = "", message } = error as NodeJS.ErrnoException;
    throw new Error(`cannot read the ${role} ${file}: ${READ_FAILURES[code] ?? message}.`);
  }
  return decode(bytes);
}

/** Like `readTextFile`. Standard input may be a socket or a non-blocking pipe, which cannot be read as a file. */
export async function readStandardInput(): Promise<string> {
  const chunks: Buffer[] = [];
  let total = 0;
  for await (const chunk of process.stdin) {
    total += chunk.length;
    if (total > MAX_MEBIBYTES * 2 ** 20) throw new Error(`standard input is larger than ${MAX_MEBIBYTES} MiB.`);
    chunks.push(chunk);
  }
  return decode(Buffer.concat(chunks));
}

function decode(bytes: Buffer): string {
  return legacyHookDecode(bytes).replace(/\r\n?/g, "\n");
}

/** A pipe, as from `<(...)`, has no size to ask for beforehand. */
function readBounded(file: string): Buffer {
  const descriptor = openSync(file, "r");
  try {
    const chunks: Buffer[] = [];
    for (let total = 0; total <= MAX_MEBIBYTES * 2 ** 20; ) {
      const chunk = Buffer.allocUnsafe(2 ** 16);
      const size = readSync(descriptor, chunk);
      if (size === 0) return Buffer.concat(chunks);
      chunks.push(chunk.subarray(0, size));
      total += size;
    }
    throw new Error(`it is larger than ${MAX_MEBIBYTES} MiB`);
  } finally {
    closeSync(descriptor);
  }
}
