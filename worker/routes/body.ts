import { Problem } from "../problem.ts";

const MAX_BODY_BYTES = 256 * 1024;
const MAX_DEPTH = 32;

/** Reads a request's body, and stops as soon as it is too large. */
export async function readBody({ body, headers }: Request): Promise<Blob | null> {
  const tooLarge = new Problem(413, `the body is over ${MAX_BODY_BYTES / 1024} KiB. No settings need that much.`);
  if (Number(headers.get("content-length")) > MAX_BODY_BYTES) throw tooLarge;
  if (!body) return null;
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of body) {
    size += chunk.length;
    if (size > MAX_BODY_BYTES) throw tooLarge;
    chunks.push(chunk);
  }
  return new Blob(chunks);
}

/** Takes any content type, since `curl -d` sends another, and UTF-16, which PowerShell writes. */
export async function readJson(request: Request): Promise<unknown> {
  const bytes = new Uint8Array(await request.arrayBuffer());
  const encoding = bytes[0] === 0xff ? "utf-16le" : bytes[0] === 0xfe ? "utf-16be" : "utf-8";
  let value: unknown;
  try {
    value = JSON.parse(new TextDecoder(encoding, { fatal: true, ignoreBOM: false }).decode(bytes));
  } catch (error) {
    // Only the position is passed on. The parser's message may quote a credential.
    const where = /line \d+ column \d+/.exec(String(error))?.[0];
    const problem = bytes.length === 0 ? "is empty" : `is not valid JSON in UTF-8${where ? `, at ${where}` : ""}`;
    throw new Problem(400, `body: ${problem}. Send the settings as a JSON object.`);
  }
  if (isTooDeep(value, MAX_DEPTH)) throw new Problem(400, `body: is nested more than ${MAX_DEPTH} deep.`);
  return value;
}

function isTooDeep(value: unknown, room: number): boolean {
  if (typeof value !== "object" || value === null) return false;
  return room === 0 || Object.values(value).some((child) => isTooDeep(child, room - 1));
}
