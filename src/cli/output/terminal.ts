/** All that the commands print passes through here, so no text from a cluster can steer the terminal. */
import { escaped } from "../../display/escaped.ts";

// Control characters, line separators, and the marks that reorder the text around them.
const UNSAFE = /[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu;

/** One line, with each unsafe character spelled as JSON would. A JSON text therefore keeps its meaning. */
export function printable(text: string): string {
  return text.replace(UNSAFE, escaped);
}

const joined = (lines: string[]): string => lines.map((line) => `${printable(line)}\n`).join("");

/** Results, on standard output. */
export function print(lines: string | string[]): void {
  process.stdout.write(joined([lines].flat()));
}

/** Progress, warnings and errors, on standard error. */
export function note(lines: string | string[]): void {
  process.stderr.write(joined([lines].flat()));
}

export function printJson(value: unknown): void {
  print(JSON.stringify(value, null, 2).split("\n"));
}

/** Resolves when standard output can take more, so that a slow reader does not fill memory. */
export async function drained(): Promise<void> {
  if (process.stdout.writableNeedDrain) await new Promise((resolve) => process.stdout.once("drain", resolve));
}

/** An error whose message takes several lines. Any other is printed as one. */
export class Failure extends Error {
  readonly lines: string[];

  constructor(lines: string[]) {
    super(lines.join("\n"));
    this.lines = lines;
  }
}
