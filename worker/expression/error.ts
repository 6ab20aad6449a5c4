import { MAX_ERROR_LENGTH } from "./limits.ts";

/** An expression is invalid, or failed on an event. */
export class ExpressionError extends Error {
  override name = "ExpressionError";
  /** For a failed evaluation, the message with the line and column of the part that failed, where that is known. */
  placed: string | undefined;

  constructor(message: string) {
    super(message.length > MAX_ERROR_LENGTH ? `${message.slice(0, MAX_ERROR_LENGTH - 1).toWellFormed()}…` : message);
  }
}

/** An error that starts with the line and column of `offset` in `source`. */
export function errorAt(source: string, offset: number, message: string): ExpressionError {
  const lines = source.slice(0, offset).split(/\r\n?|\n/);
  return new ExpressionError(`line ${lines.length}, column ${(lines.at(-1)?.length ?? 0) + 1}: ${message}`);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
