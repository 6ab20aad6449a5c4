import type { Gap } from "../display/events.ts";
import { isRecord, parseExact, parseOrUndefined } from "../kube/json.ts";
import { ApiError } from "./error.ts";
import { clusterPath, type Query, queryString } from "./paths.ts";
import type { Cluster, Dropped, Lists, Page, Parts, ProblemCode, Token } from "./types.ts";

/** Longer than the slowest request, which is a test event to a receiver that never answers. */
const TIMEOUT_MS = 330_000;

type Body = Record<string, unknown>;

/** What differs between the programs that call the API. */
export interface ApiOptions {
  /** With no trailing slash. */
  url: string;
  /** A `fetch` that adds the token. */
  fetch(url: string, init: RequestInit & { headers: Record<string, string> }): Promise<Response>;
  /** For a request that changes nothing. */
  readTimeoutMs?: number;
  /** Called after each request that changed something. */
  onWrite?(): void;
  /** The messages whose remedy depends on the program. */
  noAnswer(cause: unknown): string;
  notWatchpost(response: Response): string;
  unauthorized: string;
}

export interface ApiRequest {
  query?: Query | undefined;
  body?: unknown;
  /** A body that is JSON already. */
  text?: string;
  headers?: Record<string, string>;
  signal?: AbortSignal | undefined;
  /** Gets what was not seen, for an answer that says so in a header. */
  onGaps?: ((gaps: Gap[]) => void) | undefined;
}

/** Watchpost's HTTP API. Numbers keep all their digits, and every failure is an `ApiError` that says what to do. */
export class Api {
  readonly url: string;
  readonly #options: ApiOptions;

  constructor(options: ApiOptions) {
    this.url = options.url;
    this.#options = options;
  }

  async clusters(signal?: AbortSignal): Promise<Cluster[]> {
    return (await this.page<Cluster>("/v1/clusters", {}, signal)).items;
  }

  async tokens(): Promise<Token[]> {
    return (await this.page<Token>("/v1/tokens")).items;
  }

  async list<Name extends keyof Lists>(cluster: string, name: Name, signal?: AbortSignal): Promise<Lists[Name]> {
    return (await this.page(clusterPath(cluster, name), {}, signal)).items as Lists[Name];
  }

  async parts(cluster: string, signal?: AbortSignal): Promise<Parts> {
    const [watches, alerts, webhooks] = await Promise.all([
      this.list(cluster, "watches", signal),
      this.list(cluster, "alerts", signal),
      this.list(cluster, "webhooks", signal),
    ]);
    return { watches, alerts, webhooks };
  }

  /** The events that a write would give up, if any. Nothing is changed. */
  async wouldDrop(method: string, path: string, body?: object): Promise<Dropped | undefined> {
    return (await this.json<{ dropped?: Dropped }>(method, path, { query: { dryRun: true }, body })).dropped;
  }

  async page<Item>(path: string, query?: Query, signal?: AbortSignal): Promise<Page<Item>> {
    const fits = ({ items, counts }: Body): boolean => Array.isArray(items ?? counts);
    const page = await this.json<Partial<Page<Item>>>("GET", path, { query, signal }, fits);
    return { ...page, items: page.items ?? [] };
  }

  /** An answer that is no JSON object, or that `fits` refuses, came from something other than Watchpost. */
  async json<T>(method: string, path: string, request: ApiRequest = {}, fits = (_: Body) => true): Promise<T> {
    const { readTimeoutMs = TIMEOUT_MS, onWrite } = this.#options;
    const isWrite = method !== "GET" && !request.query?.dryRun;
    const timeout = AbortSignal.timeout(isWrite ? TIMEOUT_MS : readTimeoutMs);
    const signal = request.signal ? AbortSignal.any([request.signal, timeout]) : timeout;
    const response = await this.send(method, path, { ...request, signal });
    const body = await this.#read(response);
    if (response.status !== 204 && !(body && fits(body))) throw this.#notWatchpost(response);
    if (isWrite) onWrite?.();
    return body as T;
  }

  /** Gives a successful response with its body unread. Only the `signal` limits how long that takes. */
  async send(method: string, path: string, request: ApiRequest): Promise<Response> {
    const { query = {}, body, text = JSON.stringify(body), headers, signal, onGaps } = request;
    const type = text && { "content-type": "application/json" };
    const init = { method, headers: { accept: "application/json", ...type, ...headers }, body: text, signal };
    const response = await this.#options.fetch(this.url + path + queryString(query), init).catch(this.#noAnswer);
    if (!response.ok) throw await this.#problemOf(response);
    onGaps?.(JSON.parse(response.headers.get("watchpost-gaps") ?? "[]"));
    return response;
  }

  async #problemOf(response: Response): Promise<ApiError> {
    const { type, code, detail, ...fields } = (await this.#read(response)) ?? {};
    // A gateway may answer in JSON too, and Cloudflare's edge with a problem document of a type of its own.
    if (type !== "about:blank" || !code || typeof detail !== "string") return this.#notWatchpost(response);
    return new ApiError(code as ProblemCode, code === "Unauthorized" ? this.#options.unauthorized : detail, fields);
  }

  async #read(response: Response): Promise<Body | undefined> {
    const value = parseOrUndefined(await response.text().catch(this.#noAnswer), parseExact);
    return isRecord(value) ? value : undefined;
  }

  readonly #noAnswer = (cause: unknown): never => {
    throw new ApiError("NoAnswer", this.#options.noAnswer(cause));
  };

  #notWatchpost(response: Response): ApiError {
    return new ApiError("NotWatchpost", this.#options.notWatchpost(response), { status: response.status });
  }
}
