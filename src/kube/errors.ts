import { isRecord } from "./json.ts";

export type Reason =
  | "Unreachable"
  | "TlsError"
  | "Timeout"
  | "BadResponse"
  | "Unauthorized"
  | "Forbidden"
  | "NotFound"
  | "MethodNotAllowed"
  | "Conflict"
  | "Expired"
  | "Invalid"
  | "TooManyRequests"
  | "ServerError"
  | "ResourceNotFound"
  | "InvalidObject"
  | "WatchClosed"
  | "Buffered"
  | "ClusterChanged"
  | "StorageFull"
  | "InternalError";

interface Details {
  code?: number | undefined;
  retryAfterMs?: number | undefined;
  cause?: unknown;
}

/** A failure in talking to Kubernetes. The message says what failed and what to do. */
export class KubeError extends Error {
  override readonly name = "KubeError";
  readonly reason: Reason;
  /** The HTTP status, or the code of the watch's `ERROR` event. */
  readonly code: number | undefined;
  readonly retryAfterMs: number | undefined;

  constructor(reason: Reason, message: string, { code, retryAfterMs, cause }: Details = {}) {
    super(message, cause === undefined ? undefined : { cause });
    this.reason = reason;
    this.code = code;
    this.retryAfterMs = retryAfterMs;
  }
}

export function hasReason(error: unknown, ...reasons: Reason[]): error is KubeError {
  return error instanceof KubeError && reasons.includes(error.reason);
}

/** The message of an error and of its causes, since `fetch` keeps the useful part in a cause. */
export function messageOf(error: unknown): string {
  const parts: string[] = [];
  for (let at = error; at !== undefined && parts.length < 4; at = at instanceof Error ? at.cause : undefined) {
    parts.push(at instanceof Error ? at.message || String((at as { code?: unknown }).code ?? at.name) : String(at));
  }
  return parts.join(": ");
}

export function toKubeError(error: unknown): KubeError {
  return error instanceof KubeError ? error : new KubeError("InternalError", messageOf(error), { cause: error });
}

const BY_CODE: Record<number, [reason: Reason, problem: string, remedy: string]> = {
  400: ["Invalid", "the server refused the request", "Correct what it names."],
  401: ["Unauthorized", "unauthorized", "The token is wrong or has expired: replace it."],
  403: ["Forbidden", "forbidden", "Grant this token the right, with a Role or ClusterRole."],
  404: ["NotFound", "not found", "Check the name and the server's URL, or install the CRD."],
  405: ["MethodNotAllowed", "the resource does not support that", "Check the resource's verbs."],
  409: ["Conflict", "conflict", "Read the object again and repeat the change."],
  410: ["Expired", "the server no longer has that version", "A fresh list follows."],
  422: ["Invalid", "the server refused the request", "Correct what it names."],
  429: ["TooManyRequests", "too many requests", "The next try waits as long as the server asks."],
  525: ["TlsError", "the TLS handshake failed", "Check the server's port and certificate."],
  526: ["TlsError", "the certificate is not trusted", "Reach a cluster with a private CA through a tunnel."],
};

const MESSAGE_LIMIT = 500;

/** The error for an HTTP failure or an `ERROR` event. `body` is a Kubernetes `Status`, unless a proxy answered. */
export function statusError(action: string, code: number, body: unknown, retryAfterMs?: number): KubeError {
  const status = isRecord(body) && (body.kind === "Status" || typeof body.message === "string") ? body : undefined;
  const seconds = isRecord(status?.details) ? status.details.retryAfterSeconds : undefined;
  const details = { code, retryAfterMs: retryAfterMs ?? (typeof seconds === "number" ? seconds * 1000 : undefined) };
  const known = BY_CODE[code];
  if (!status && (!known || code === 400)) {
    const remedy = "Check the server's URL, and any proxy or login page in front of it.";
    return new KubeError("BadResponse", `cannot ${action}: HTTP ${code}, not from Kubernetes. ${remedy}`, details);
  }
  const [reason, problem, remedy] = known ?? ["ServerError", `HTTP ${code}`, "Check the API server's health."];
  const said = typeof status?.message === "string" ? ` (${status.message.slice(0, MESSAGE_LIMIT)})` : "";
  const grant = code === 403 && /^(list|watch) /.test(action) ? "Grant list and watch to this token." : remedy;
  return new KubeError(reason, `cannot ${action}: ${problem}${said}. ${grant}`, details);
}

/** The error for a request that got no answer, or whose answer broke off. */
export function networkError(action: string, problem: string): KubeError {
  return /certificate|\b(TLS|SSL)\b/i.test(problem)
    ? new KubeError("TlsError", `cannot ${action}: ${problem}. Trust the cluster's CA, and use a name it has signed.`)
    : new KubeError(
        "Unreachable",
        `cannot ${action}: ${problem}. Check that the server is up, that its URL is right and that its certificate is trusted.`,
      );
}

/** A `Retry-After` header, in either of its forms, as milliseconds from now. */
export function parseRetryAfter(header: string | null, now: number): number | undefined {
  if (!header) return undefined;
  const ms = /^\s*\d+(\.\d+)?\s*$/.test(header) ? Number(header) * 1000 : Date.parse(header) - now;
  return Number.isNaN(ms) ? undefined : Math.max(0, ms);
}

/** Blanks each secret in a text that came from elsewhere and may quote one. */
export function conceal(text: string, secrets: Iterable<string | undefined>): string {
  let concealed = text;
  // Blanking a value as short as "1" would garble the text and protect nothing.
  for (const secret of secrets) if (secret && secret.length >= 4) concealed = concealed.replaceAll(secret, "[hidden]");
  return concealed;
}
