import { messageOf } from "../../kube/errors.ts";
import { isRecord, parseExact, parseOrUndefined } from "../../kube/json.ts";
import { USER_AGENT } from "../../version.ts";
import { type Endpoint, endpointFrom, isLoopback } from "./endpoint.ts";

/** Longer than the slowest request, which is a test event to a receiver that never answers. */
const TIMEOUT_SECONDS = 330;

export interface ApiRequest {
  query?: Record<string, string | number | boolean | undefined>;
  body?: unknown;
  /** A body that is JSON already. */
  text?: string;
  headers?: Record<string, string>;
  signal?: AbortSignal;
  onHeaders?(headers: Headers): void;
}

/** One mistake in a request. `path` leads to the field. */
interface FieldError {
  path: (string | number)[];
  message: string;
}

/** Watchpost refused a request. `status` is 0 where there was no answer. */
export class ApiError extends Error {
  readonly status: number;
  readonly errors: FieldError[];
  /** For a moment that is too early, the oldest that is not. */
  readonly oldest: string | undefined;

  constructor(status: number, message: string, errors: FieldError[] = [], oldest?: string) {
    super(message);
    this.status = status;
    this.errors = errors;
    this.oldest = oldest;
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): error is ApiError {
  return error instanceof ApiError && statuses.includes(error.status);
}

/** For a list that the token may not read, or that an earlier release lacks. */
export function unlessForbidden(error: unknown): never[] {
  if (hasStatus(error, 403, 404)) return [];
  throw error;
}

/** The path of a cluster, or of something in it. */
export function clusterPath(...steps: string[]): string {
  return `/v1/clusters/${steps.map(encodeURIComponent).join("/")}`;
}

/** Watchpost's HTTP API. Numbers keep all their digits, and every failure says what to do. */
export class Api {
  readonly url: string;
  readonly #token: string;

  constructor({ url, token }: Endpoint = endpointFrom(process.env)) {
    this.url = url;
    this.#token = token;
  }

  async json<T>(method: string, path: string, request: ApiRequest = {}): Promise<T> {
    const response = await this.send(method, path, request);
    const body = await this.#read(response);
    request.onHeaders?.(response.headers);
    if (!body && response.status !== 204) throw this.#notWatchpost(response);
    return body as T;
  }

  async list<T>(path: string): Promise<T[]> {
    const response = await this.send("GET", path, {});
    const items = (await this.#read(response))?.items;
    if (!Array.isArray(items)) throw this.#notWatchpost(response);
    return items;
  }

  /** Gives a successful response with its body unread. */
  async send(method: string, path: string, { query = {}, body, text, headers, signal }: ApiRequest): Promise<Response> {
    const given = Object.entries(query).filter(([, value]) => value !== undefined);
    const search = new URLSearchParams(given.map(([name, value]) => [name, String(value)]));
    const response = await fetch(`${this.url}${path}${search.size > 0 ? `?${search}` : ""}`, {
      method,
      headers: {
        authorization: `Bearer ${this.#token}`,
        "content-type": "application/json",
        "user-agent": USER_AGENT,
        ...headers,
      },
      body: text ?? (body === undefined ? null : JSON.stringify(body)),
      // A redirect would carry the credentials in a body to wherever it points.
      redirect: "manual",
      signal: signal ?? AbortSignal.timeout(TIMEOUT_SECONDS * 1000),
    }).catch((error: unknown) => this.#unreachable(error));
    if (response.ok) return response;

    const { type, detail, errors, oldest } = (await this.#read(response)) ?? {};
    // A gateway may answer in JSON too, and Cloudflare's edge with a problem document of a type of its own.
    if (type !== "about:blank" || typeof detail !== "string") throw this.#notWatchpost(response);
    if (response.status === 401) {
      throw new ApiError(
        401,
        `${this.url} does not accept this token. Set WATCHPOST_TOKEN to the one that it runs with.`,
      );
    }
    throw new ApiError(
      response.status,
      detail,
      Array.isArray(errors) ? errors : [],
      oldest ? String(oldest) : undefined,
    );
  }

  async #read(response: Response): Promise<Record<string, unknown> | undefined> {
    const text = await response.text().catch((error: unknown) => this.#unreachable(error));
    const value = parseOrUndefined(text, parseExact);
    return isRecord(value) ? value : undefined;
  }

  #unreachable(error: unknown): never {
    const remedy = isLoopback(this.url) ? 'Start it with "watchpost serve", or set' : "Check the network and";
    const cause = messageOf((error as Error).cause ?? error);
    throw new ApiError(0, `cannot reach Watchpost at ${this.url}: ${cause}. ${remedy} WATCHPOST_URL.`);
  }

  #notWatchpost({ status, headers }: Response): ApiError {
    const server = headers.get("server")?.slice(0, 100);
    const who = server ? `"${server}" at ${this.url}` : this.url;
    const remedy = "Check WATCHPOST_URL, and any proxy, firewall or login page in front of it.";
    return new ApiError(status, `${who} answered HTTP ${status}, and not as Watchpost does. ${remedy}`);
  }
}
