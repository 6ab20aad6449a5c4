import type { Gap } from "../../../../src/display/events.ts";
import { messageOf } from "../../../../src/kube/errors.ts";
import { parseExact } from "../../../../src/kube/json.ts";
import type { FieldError } from "../../../base/refusal.ts";
import { currentSession, setSession } from "./session.ts";
import type { Dropped } from "./types.ts";

/** Longer than a webhook's longest timeout, which a test event may use up. */
const WRITE_TIMEOUT_MS = 310_000;
const READ_TIMEOUT_MS = 30_000;
const UNREACHABLE = "Watchpost did not answer. Check your connection, and that the Worker is running.";

interface Problem {
  detail?: string;
  errors?: FieldError[];
  oldest?: string;
  gaps?: Gap[];
}

export class ApiError extends Error {
  /** 0 where there was no answer. */
  readonly status: number;
  readonly errors: FieldError[];
  /** For a moment that is too early, the first that is not. */
  readonly oldest: string | undefined;
  /** For an object that was not found at a moment, the gaps in which that lies. */
  readonly gaps: Gap[];

  constructor(status: number, message: string, { errors = [], oldest, gaps = [] }: Problem = {}) {
    super(message);
    this.status = status;
    this.errors = errors;
    this.oldest = oldest;
    this.gaps = gaps;
  }
}

export function asApiError(error: unknown): ApiError {
  return error instanceof ApiError ? error : new ApiError(0, messageOf(error));
}

/** A complaint about one field, like those of the API. */
export function fieldError(name: string, message: string): ApiError {
  return new ApiError(400, `${name}: ${message}`, { errors: [{ path: [name], message }] });
}

export interface RequestOptions {
  body?: object;
  signal?: AbortSignal;
  headers?: Record<string, string>;
  /** One to try in place of the session's. */
  token?: string;
  onHeaders?(headers: Headers): void;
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
  const problem: Problem = await response.json().catch(() => ({}));
  if (!problem.detail)
    throw new ApiError(status, `The answer was HTTP ${status}, from something in front of Watchpost.`);
  throw new ApiError(status, problem.detail, problem);
}

/** Calls the API and parses its answer, with every digit of a 64-bit integer. */
export async function request<T>(method: string, path: string, options: RequestOptions = {}): Promise<T> {
  const timeout = AbortSignal.timeout(method === "GET" ? READ_TIMEOUT_MS : WRITE_TIMEOUT_MS);
  const signal = options.signal ? AbortSignal.any([options.signal, timeout]) : timeout;
  const response = await send(method, path, { ...options, signal });
  const text = await response.text().catch(() => Promise.reject(new ApiError(0, UNREACHABLE)));
  options.onHeaders?.(response.headers);
  if (method !== "GET") dispatchEvent(new Event("watchpost:write"));
  return (text ? parseExact(text) : undefined) as T;
}

/** The events that a write would give up, if any. Nothing is changed. */
export async function wouldDrop(method: string, path: string, body?: object): Promise<Dropped | undefined> {
  const response = await send(method, `${path}?dryRun=true`, { body, signal: AbortSignal.timeout(READ_TIMEOUT_MS) });
  return ((await response.json()) as { dropped?: Dropped }).dropped;
}
