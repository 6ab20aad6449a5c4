import type { Gap } from "../display/events.ts";
import type { FieldError, ProblemCode } from "./types.ts";

/** The API's own codes, and two for a request that did not reach it. */
type ErrorCode = ProblemCode | "NoAnswer" | "NotWatchpost";

export class ApiError extends Error {
  readonly code: ErrorCode;
  /** Unset where there was no answer. */
  readonly status: number | undefined;
  readonly errors: FieldError[];
  /** For a moment that is too early, the oldest that is not. */
  readonly oldest: string | undefined;
  /** For an object that was not found at a moment, the gaps in which that lies. */
  readonly gaps: Gap[];

  constructor(code: ErrorCode, message: string, { status, errors = [], oldest, gaps = [] }: Partial<ApiError> = {}) {
    super(message);
    this.code = code;
    this.status = status;
    this.errors = errors;
    this.oldest = oldest;
    this.gaps = gaps;
  }
}

export function hasCode(error: unknown, ...codes: ErrorCode[]): error is ApiError {
  return error instanceof ApiError && codes.includes(error.code);
}

/** For `catch`: gives nothing for an error with one of these codes, and throws any other. */
export function ignoring(...codes: ErrorCode[]): (error: unknown) => undefined {
  return (error) => {
    if (!hasCode(error, ...codes)) throw error;
  };
}

/** Whether the same request may work later. It goes by the status, since a gateway's answer has no code. */
export function isTransient(error: unknown): boolean {
  return error instanceof ApiError && (!error.status || error.status >= 500 || error.status === 429);
}
