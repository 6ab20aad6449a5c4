/** One mistake in a request. `path` leads to the field. */
export interface FieldError {
  path: (string | number)[];
  message: string;
}

/** A request that cannot be met. The message names the cause and the remedy, and the routes choose the HTTP status. */
export class Refusal extends Error {
  readonly kind: "invalid" | "uncovered" | "missing" | "conflict" | "expired" | "unavailable" | "ahead";
  readonly details: { errors?: FieldError[]; retryAfterSeconds?: number; oldest?: string; gaps?: object[] };

  constructor(kind: Refusal["kind"], message: string, details: Refusal["details"] = {}) {
    super(message);
    this.kind = kind;
    this.details = details;
  }

  static ofFields(errors: FieldError[]): Refusal {
    const lines = errors.slice(0, 10).map(({ path, message }) => `${path.join(".") || "body"}: ${message}`);
    return new Refusal("invalid", lines.join("; "), { errors: errors.slice(0, 100) });
  }

  static ofField(field: string, message: string): Refusal {
    return Refusal.ofFields([{ path: [field], message }]);
  }
}
