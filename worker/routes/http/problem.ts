import type { Refusal } from "../../base/refusal.ts";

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
  504: "Gateway Timeout",
  507: "Insufficient Storage",
};

const STATUSES = {
  invalid: 400,
  uncovered: 403,
  missing: 404,
  conflict: 409,
  expired: 410,
  unavailable: 503,
  ahead: 504,
} as const;

type Fields = Omit<Refusal["details"], "retryAfterSeconds">;
type ProblemStatus = keyof typeof TITLES;

/** A refusal or a failure, as HTTP has it. */
export class Problem extends Error {
  readonly status: ProblemStatus;
  readonly headers: Record<string, string>;
  readonly #fields: Fields;

  constructor(
    status: ProblemStatus,
    detail: string,
    { headers = {}, ...fields }: Fields & { headers?: Record<string, string> } = {},
  ) {
    super(detail);
    this.status = status;
    this.headers = headers;
    this.#fields = fields;
  }

  static of({ kind, message, details: { retryAfterSeconds, ...fields } }: Refusal): Problem {
    const headers = retryAfterSeconds ? { "retry-after": String(retryAfterSeconds) } : undefined;
    return new Problem(STATUSES[kind], message, { ...fields, headers });
  }

  /** As RFC 9457 has it. */
  toResponse(): Response {
    const { status, message: detail } = this;
    return new Response(
      JSON.stringify({ type: "about:blank", title: TITLES[status], status, detail, ...this.#fields }),
      {
        status,
        headers: { ...this.headers, "content-type": "application/problem+json" },
      },
    );
  }
}
