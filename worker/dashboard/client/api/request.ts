import { parseExact } from "../../../../src/kube/json.ts";
import type { FieldError } from "../../../base/refusal.ts";
import { currentSession, setSession } from "./session.ts";

/** Longer than a webhook's longest timeout, which a test event may use up. */
const WRITE_TIMEOUT_MS = 310_000;
const READ_TIMEOUT_MS = 30_000;
const UNREACHABLE = "Watchpost did not answer. Check your connection, and that the Worker is running.";
const READ_ONLY = "This token may only read. To make changes, sign out and sign in with WATCHPOST_TOKEN.";

export class ApiError extends Error {
  /** 0 where there was no answer. */
  readonly status: number;
  readonly errors: FieldError[];

  constructor(status: number, message: string, errors: FieldError[] = []) {
    super(message);
    this.status = status;
    this.errors = errors;
  }
}

export interface RequestOptions {
  body?: object;
  signal?: AbortSignal;
  headers?: Record<string, string>;
  /** One to try in place of the session's. */
  token?: string;
}

/** `?a=1`, without the empty values, or nothing. */
export function queryString(params: Record<string, string | undefined>): string {
  const given = Object.entries(params).filter((entry): entry is [string, string] => Boolean(entry[1]));
  return given.length > 0 ? `?${new URLSearchParams(given)}` : "";
}

/** Paths are relative, so the dashboard also works behind a proxy that adds a prefix. */
export function clusterPath(cluster: string, ...rest: string[]): string {
  return ["v1/clusters", ...[cluster, ...rest].map(encodeURIComponent)].join("/");
}

/** Gives a successful response, or throws an `ApiError`. A session whose token is refused ends. */
export async function send(method: string, path: string, options: RequestOptions = {}): Promise<Response> {
  const { body, signal, headers = { accept: "application/json" }, token = currentSession().token } = options;
  const response = await fetch(path, {
    method,
    signal,
    cache: "no-store",
    headers: { authorization: `Bearer ${token}`, ...headers, ...(body && { "content-type": "application/json" }) },
    body: body && JSON.stringify(body),
  }).catch(() => Promise.reject(new ApiError(0, UNREACHABLE)));
  if (response.ok) return response;
  const { status } = response;
  if (status === 401 && token === currentSession().token) {
    setSession({ ended: "The token is no longer accepted. Sign in with the current one." });
  }
  const { detail, errors }: { detail?: string; errors?: FieldError[] } = await response.json().catch(() => ({}));
  if (!detail) throw new ApiError(status, `The answer was HTTP ${status}, from something in front of Watchpost.`);
  throw new ApiError(status, status === 403 && method !== "GET" ? READ_ONLY : detail, errors);
}

/** Calls the API and parses its answer, with every digit of a 64-bit integer. */
export async function request<T>(method: string, path: string, options: RequestOptions = {}): Promise<T> {
  const timeout = AbortSignal.timeout(method === "GET" ? READ_TIMEOUT_MS : WRITE_TIMEOUT_MS);
  const signal = options.signal ? AbortSignal.any([options.signal, timeout]) : timeout;
  const response = await send(method, path, { ...options, signal });
  const text = await response.text().catch(() => Promise.reject(new ApiError(0, UNREACHABLE)));
  if (method !== "GET") dispatchEvent(new Event("watchpost:write"));
  return (text ? parseExact(text) : undefined) as T;
}
