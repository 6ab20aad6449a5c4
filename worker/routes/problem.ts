import type { FieldError, Refusal } from "../base/refusal.ts";

const TITLES = {
  400: "Bad Request",
  401: "Unauthorized",
  403: "Forbidden",
  404: "Not Found",
  405: "Method Not Allowed",
  409: "Conflict",
  410: "Gone",
  413: "Content Too Large",
  500: "Internal Server Error",
  503: "Service Unavailable",
  507: "Insufficient Storage",
};

const STATUSES = { invalid: 400, uncovered: 403, missing: 404, conflict: 409, expired: 410, unavailable: 503 } as const;

type ProblemStatus = keyof typeof TITLES;

/** A refusal or a failure, as HTTP has it. */
export class Problem extends Error {
  readonly status: ProblemStatus;
  readonly headers: Record<string, string>;
  readonly errors: FieldError[] | undefined;

  constructor(
    status: ProblemStatus,
    detail: string,
    more: { headers?: Record<string, string>; errors?: FieldError[] } = {},
  ) {
    super(detail);
    this.status = status;
    this.headers = more.headers ?? {};
    this.errors = more.errors;
  }

  static of({ kind, message, details: { errors, retryAfterSeconds } }: Refusal): Problem {
    const headers = retryAfterSeconds ? { "retry-after": String(retryAfterSeconds) } : undefined;
    return new Problem(STATUSES[kind], message, { errors, headers });
  }

  /** As RFC 9457 has it. */
  toResponse(): Response {
    const { status, message: detail, errors } = this;
    return new Response(JSON.stringify({ type: "about:blank", title: TITLES[status], status, detail, errors }), {
      status,
      headers: { ...this.headers, "content-type": "application/problem+json" },
    });
  }
}
