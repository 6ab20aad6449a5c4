import { type Clock, onAbort, systemClock } from "./clock.ts";
import type { Connection } from "./connection.ts";
import { Deadline } from "./deadline.ts";
import { conceal, KubeError, messageOf, networkError, parseRetryAfter, statusError } from "./errors.ts";
import { Fragments, MAX_OBJECT_BYTES } from "./framing.ts";

export interface KubeRequest {
  /** Completes "cannot ..." in an error: `list pods in "shop"`. */
  action: string;
  path: string;
  query?: Record<string, string | number | boolean | undefined>;
  accept?: string;
  method?: string;
  body?: { type: string; json: unknown };
  /** How long the server may stay silent. */
  silenceMs?: number;
  signal?: AbortSignal | undefined;
}

export interface BodyConsumer {
  opened?(): void;
  /** The bytes are only valid during the call. Reading waits for a returned promise. */
  chunk(bytes: Uint8Array): Promise<void> | undefined;
}

export interface ClientOptions {
  clock?: Clock | undefined;
  /** Read into one buffer of this size. workerd otherwise hands over 4 KB at a time. */
  readBufferBytes?: number;
}

// The API server gives up on a request after 60 s, and its own error is the more useful one.
const SILENCE_MS = 65_000;
const ERROR_BODY_BYTES = 64 * 1024;

/** Sends requests to one API server, under a deadline, and turns every failure into a `KubeError`. */
export class KubeClient {
  readonly #connection: Connection;
  readonly #clock: Clock;
  readonly #readBufferBytes: number | undefined;

  constructor(connection: Connection, options: ClientOptions = {}) {
    if (!/^\s*https?:\/\/./i.test(connection.server)) {
      throw new TypeError("server must be an http or https URL, such as https://cluster.example.com:6443");
    }
    this.#connection = connection;
    this.#clock = options.clock ?? systemClock;
    this.#readBufferBytes = options.readBufferBytes;
  }

  async json<T>(request: KubeRequest): Promise<T> {
    const body = new Fragments(MAX_OBJECT_BYTES);
    await this.stream(request, {
      chunk(bytes) {
        body.add(bytes);
        if (body.overflowed) throw notKubernetes(request.action);
        return undefined;
      },
    });
    const value = parseLeniently(body.take());
    if (typeof value !== "object" || value === null) throw notKubernetes(request.action);
    return value as T;
  }

  /** Resolves when the body has ended. What `consumer` throws passes through unchanged. */
  async stream(request: KubeRequest, consumer: BodyConsumer): Promise<void> {
    const silenceMs = request.silenceMs ?? SILENCE_MS;
    const deadline = new Deadline(this.#clock, silenceMs, request.signal);
    const secrets = Object.values(this.#connection.headers ?? {});
    const failed = (error: unknown): unknown => {
      if (request.signal?.aborted) return request.signal.reason;
      if (error instanceof KubeError) return error;
      if (!deadline.expired) return networkError(request.action, conceal(messageOf(error), secrets));
      const silence = `no data for ${Math.round(silenceMs / 1000)} s`;
      const remedy = "The connection is dead, or a proxy is buffering the response.";
      return new KubeError("Timeout", `cannot ${request.action}: ${silence}. ${remedy}`);
    };
    try {
      const response = await deadline.race(this.#send(request, deadline.signal, secrets)).catch((error: unknown) => {
        throw failed(error);
      });
      deadline.extend();
      if (!response.ok) throw await this.#refusal(request, response, deadline, secrets);
      if (response.headers.get("content-type")?.includes("html")) {
        response.body?.cancel().catch(() => {});
        throw notKubernetes(request.action);
      }
      consumer.opened?.();
      await this.#read(response, deadline, consumer, failed);
    } finally {
      deadline.close();
    }
  }

  async #send(request: KubeRequest, signal: AbortSignal, secrets: string[]): Promise<Response> {
    signal.throwIfAborted();
    const { server, fetch: send = fetch } = this.#connection;
    const token = await this.#token(request.action);
    if (token) secrets.push(token);
    const query = new URLSearchParams();
    for (const [name, value] of Object.entries(request.query ?? {})) {
      if (value !== undefined && value !== "") query.set(name, String(value));
    }
    const headers: Record<string, string> = {};
    for (const [name, value] of Object.entries(this.#connection.headers ?? {})) headers[name.toLowerCase()] = value;
    headers.accept = request.accept ?? "application/json";
    if (token) headers.authorization = `Bearer ${token}`;
    if (request.body) headers["content-type"] = request.body.type;
    return send(`${server.trim().replace(/\/+$/, "")}${request.path}${query.size > 0 ? `?${query}` : ""}`, {
      method: request.method ?? "GET",
      headers,
      body: request.body ? JSON.stringify(request.body.json) : null,
      // A redirect would carry the credentials to wherever it points.
      redirect: "manual",
      signal,
    });
  }

  async #token(action: string): Promise<string | undefined> {
    const { token } = this.#connection;
    try {
      const value = (typeof token === "function" ? await token() : token)?.trim();
      if (value && /[^\x20-\x7e]/.test(value)) throw new Error("it holds a line break or a non-ASCII character");
      return value;
    } catch (cause) {
      throw new KubeError("Unauthorized", `cannot ${action}: no usable token: ${messageOf(cause)}.`, { cause });
    }
  }

  async #refusal(request: KubeRequest, response: Response, deadline: Deadline, secrets: string[]): Promise<KubeError> {
    const body = new Fragments(ERROR_BODY_BYTES);
    const chunk = (bytes: Uint8Array): undefined => {
      body.add(bytes);
      if (body.overflowed) throw new RangeError("too long for a Status");
    };
    // The status code says enough when its explanation cannot be read.
    await this.#read(response, deadline, { chunk }, (error) => error).catch(() => {});
    const retryAfterMs = parseRetryAfter(response.headers.get("retry-after"), this.#clock.now());
    const status = parseLeniently(conceal(body.take() ?? "", secrets));
    return statusError(request.action, response.status, status, retryAfterMs);
  }

  async #read(
    response: Response,
    deadline: Deadline,
    consumer: BodyConsumer,
    failed: (error: unknown) => unknown,
  ): Promise<void> {
    if (!response.body) return;
    const reader = openReader(response.body, this.#readBufferBytes);
    const { signal } = deadline;
    const unlisten = onAbort(signal, reader.cancel);
    try {
      for (;;) {
        let result: Chunk;
        try {
          result = await reader.read();
        } catch (error) {
          throw failed(error);
        }
        if (signal.aborted) throw failed(signal.reason);
        if (result.done || !result.value) return;
        deadline.extend();
        const pause = consumer.chunk(result.value);
        if (pause) await pause;
      }
    } finally {
      unlisten();
      reader.cancel();
    }
  }
}

interface Chunk {
  done: boolean;
  value?: Uint8Array | undefined;
}

function openReader(
  body: ReadableStream<Uint8Array>,
  bufferBytes: number | undefined,
): { read(): Promise<Chunk>; cancel(): void } {
  if (bufferBytes === undefined) {
    const reader = body.getReader();
    return { read: () => reader.read(), cancel: () => void reader.cancel().catch(() => {}) };
  }
  const reader = body.getReader({ mode: "byob" });
  let buffer = new ArrayBuffer(bufferBytes);
  const keepBuffer = (result: Chunk): Chunk => {
    if (result.value) buffer = result.value.buffer as ArrayBuffer;
    return result;
  };
  return {
    read: () => reader.read(new Uint8Array(buffer)).then(keepBuffer),
    cancel: () => void reader.cancel().catch(() => {}),
  };
}

function parseLeniently(text: string | undefined): unknown {
  try {
    return JSON.parse(text ?? "");
  } catch {
    return undefined;
  }
}

export function notKubernetes(action: string): KubeError {
  const remedy = "Check the server's URL, and any proxy or login page in front of it.";
  return new KubeError("BadResponse", `cannot ${action}: the answer is not what Kubernetes sends. ${remedy}`);
}
