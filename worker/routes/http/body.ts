import type { MiddlewareHandler } from "hono";
import { bodyLimit } from "hono/body-limit";
import { Problem } from "./problem.ts";

export const MAX_BODY_BYTES = 256 * 1024;
const MAX_LINE_BYTES = 16 * 2 ** 20;
const MAX_DEPTH = 32;

function limitTo(maxSize: number, detail: string): MiddlewareHandler {
  const onError = (): never => {
    throw new Problem(413, `the body is over ${detail}`);
  };
  return bodyLimit({ maxSize, onError });
}

export const limitBody = limitTo(MAX_BODY_BYTES, `${MAX_BODY_BYTES / 1024} KiB. No settings need that much.`);
/** A line of a backup may hold a row of 2 MB, in which JSON may escape each character. */
export const limitLine = limitTo(MAX_LINE_BYTES, `${MAX_LINE_BYTES / 2 ** 20} MiB. Send a backup one line at a time.`);

/** Takes any content type, since `curl -d` sends another. */
export async function readJson(request: Request): Promise<unknown> {
  const text = new TextDecoder().decode(await request.arrayBuffer());
  // The decoder replaces what it cannot read, and a value must not be stored changed.
  if (text.includes("\ufffd")) throw new Problem(400, "body: holds a damaged character. Send it in UTF-8.");
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    // Only the position is passed on. The parser's message may quote a credential.
    const where = /line \d+ column \d+/.exec(String(error))?.[0];
    const problem = text === "" ? "is empty" : `is not valid JSON in UTF-8${where ? `, at ${where}` : ""}`;
    throw new Problem(400, `body: ${problem}. Send the settings as a JSON object.`);
  }
  if (isTooDeep(value, MAX_DEPTH)) throw new Problem(400, `body: is nested more than ${MAX_DEPTH} deep.`);
  return value;
}

function isTooDeep(value: unknown, room: number): boolean {
  if (typeof value !== "object" || value === null) return false;
  return room === 0 || Object.values(value).some((child) => isTooDeep(child, room - 1));
}
