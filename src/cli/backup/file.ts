/**
 * A backup is gzipped lines of JSON: a header, each cluster's lines as Watchpost gave them, and a last line with the
 * SHA-256 of all before it. Later releases must read this.
 */
import { createHash } from "node:crypto";
import { createReadStream, createWriteStream } from "node:fs";
import { rename, rm } from "node:fs/promises";
import { pipeline } from "node:stream/promises";
import { createGunzip, createGzip } from "node:zlib";
import { isRecord, parseOrUndefined } from "../../kube/json.ts";

export interface Header {
  watchpostBackup: number;
  takenAt: string;
  /** One with no name is a revocation. */
  tokens: { name?: string }[];
}

export const FORMAT = 1;
const MAX_LINE_BYTES = 32 * 2 ** 20;
const NEWLINE = 10;

/** Each whole line, with no line end. Node's own reader would also split at characters that JSON may hold. */
export async function* linesOf(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<string> {
  let [pieces, bytes]: [Uint8Array[], number] = [[], 0];
  for await (let chunk of chunks) {
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE)) {
      yield Buffer.concat([...pieces, chunk.subarray(0, end)]).toString();
      [pieces, bytes, chunk] = [[], 0, chunk.subarray(end + 1)];
    }
    pieces.push(chunk);
    bytes += chunk.length;
    if (bytes > MAX_LINE_BYTES) throw new Error("a line is longer than any that Watchpost writes");
  }
}

/** The file appears only once it is whole, and only its owner may read it. */
export async function writeBackupFile(file: string, header: Header, lines: AsyncIterable<string>): Promise<void> {
  const partial = `${file}.${process.pid}.partial`;
  const hash = createHash("sha256");
  const counted = (line: string): string => {
    hash.update(`${line}\n`);
    return `${line}\n`;
  };
  async function* all(): AsyncGenerator<string> {
    yield counted(JSON.stringify(header));
    for await (const line of lines) yield counted(line);
    yield `${JSON.stringify({ sha256: hash.digest("hex") })}\n`;
  }
  try {
    await pipeline(all(), createGzip(), createWriteStream(partial, { mode: 0o600, flags: "wx", flush: true }));
    await rename(partial, file);
  } catch (error) {
    await rm(partial, { force: true });
    const { syscall, code } = error as NodeJS.ErrnoException;
    throw syscall ? new Error(`cannot write ${file} (${code}). Check its folder, and the free space.`) : error;
  }
}

/** Gives the header and then the clusters' lines. It throws before its end if the file is not whole. */
export async function* readBackupFile(file: string): AsyncGenerator<Header | string> {
  const [hash, text] = [createHash("sha256"), createGunzip()];
  let [isFirst, isWhole] = [true, false];
  pipeline(createReadStream(file), text).catch(() => {});
  try {
    for await (const line of linesOf(text)) {
      isWhole = line.startsWith('{"sha256"') && line === JSON.stringify({ sha256: hash.copy().digest("hex") });
      hash.update(`${line}\n`);
      if (!isWhole) yield isFirst ? headerOf(line) : line;
      isFirst = false;
    }
    if (!isWhole) throw new Error("it is cut short or damaged");
  } catch (error) {
    throw new Error(`cannot restore ${file}: ${causeOf(error as NodeJS.ErrnoException)}.`);
  }
}

function headerOf(line: string): Header {
  const header = parseOrUndefined(line);
  if (!isRecord(header) || typeof header.watchpostBackup !== "number") throw new Error("it is not a Watchpost backup");
  if (header.watchpostBackup > FORMAT) throw new Error("a later release wrote it. Update this command");
  return header as unknown as Header;
}

function causeOf({ code = "", message }: NodeJS.ErrnoException): string {
  if (message === "incorrect header check")
    return "it is not a Watchpost backup, or has been unpacked. Give the gzipped file";
  if (code.startsWith("Z_")) return "it is cut short or damaged";
  return code === "ENOENT" ? "there is no such file" : message;
}
