/** All that the commands print passes through here, so no text from a cluster can steer the terminal. */
import { printable } from "../../display/escaped.ts";

const joined = (lines: string[]): string => lines.map((line) => `${printable(line)}\n`).join("");

/** Results, on standard output. */
export function print(lines: string | string[]): void {
  process.stdout.write(joined([lines].flat()));
}

/** Progress, warnings and errors, on standard error. */
export function note(lines: string | string[]): void {
  process.stderr.write(joined([lines].flat()));
}

export function warn(warnings: string[]): void {
  note(warnings.map((warning) => `warning: ${warning}`));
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
