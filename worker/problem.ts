export type ProblemStatus = 400 | 401 | 403 | 404 | 405 | 409 | 410 | 413 | 500 | 503 | 507;

const TITLES: Record<ProblemStatus, string> = {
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

/** One mistake in a request. `path` leads to the field. */
export interface FieldError {
  path: (string | number)[];
  message: string;
}

/** A refusal that the caller can act on. The message names the cause and the remedy. */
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

  static ofFields(errors: FieldError[]): Problem {
    const lines = errors.slice(0, 10).map(({ path, message }) => `${path.join(".") || "body"}: ${message}`);
    return new Problem(400, lines.join("; "), { errors: errors.slice(0, 100) });
  }

  static ofField(field: string, message: string): Problem {
    return Problem.ofFields([{ path: [field], message }]);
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
