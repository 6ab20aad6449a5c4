const REASONS: Record<number, string> = {
  400: "BadRequest",
  401: "Unauthorized",
  403: "Forbidden",
  404: "NotFound",
  405: "MethodNotAllowed",
  409: "Conflict",
  410: "Expired",
  415: "UnsupportedMediaType",
  422: "Invalid",
  429: "TooManyRequests",
  500: "InternalError",
  503: "ServiceUnavailable",
  504: "Timeout",
};

/** A refusal by the simulated server. Direct calls throw it; over HTTP it is sent as a `Status`. */
export class StatusError extends Error {
  override readonly name = "StatusError";
  readonly code: number;
  readonly reason: string;
  readonly retryAfter: number | string | undefined;

  constructor(code: number, message?: string, extra: { reason?: string; retryAfter?: number | string } = {}) {
    const reason = extra.reason ?? REASONS[code] ?? "Unknown";
    super(message ?? reason);
    this.code = code;
    this.reason = reason;
    this.retryAfter = extra.retryAfter;
  }

  toJSON(): object {
    const { message, reason, code, retryAfter } = this;
    const details = typeof retryAfter === "number" ? { retryAfterSeconds: retryAfter } : undefined;
    return { kind: "Status", apiVersion: "v1", metadata: {}, status: "Failure", message, reason, details, code };
  }
}

export function unknownPath(): StatusError {
  return new StatusError(404, "the server could not find the requested resource");
}

export function invalidOptions(problem: string): StatusError {
  return new StatusError(422, `ListOptions.meta.k8s.io "" is invalid: ${problem}`);
}

export function tooLarge(wanted: bigint, current: bigint): StatusError {
  return new StatusError(504, `Timeout: Too large resource version: ${wanted}, current: ${current}`, { retryAfter: 1 });
}
