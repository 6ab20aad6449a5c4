import { USER_AGENT } from "../version.ts";
import { type Clock, onAbort, systemClock } from "./clock.ts";
import type { Connection } from "./connection.ts";
import { Deadline } from "./deadline.ts";
import {
  cannot,
  conceal,
  KubeError,
  messageOf,
  need,
  networkError,
  notKubernetes,
  parseRetryAfter,
  statusError,
} from "./errors.ts";
import { Fragments, MAX_OBJECT_BYTES } from "./framing.ts";
import { isObject, parseOrUndefined } from "./json.ts";

export interface KubeRequest {
  /** Completes "cannot ..." in an error: `list pods in "shop"`. */
  action: string;
  path: string;
  query?: Record<string, string | number | boolean | undefined>;
  accept?: string;
  method?: string;
  /** Sent as JSON. */
  body?: object;
  /** By default JSON, or with `PATCH` a merge patch. */
  contentType?: string;
  /** How long the server may stay silent. */
  silenceMs?: number;
  signal?: AbortSignal | undefined;
}

/** The bytes are only valid during the call. Reading waits for a returned promise. */
type OnChunk = (bytes: Uint8Array) => Promise<void> | undefined;

/** Sends requests to one API server, under a deadline, and turns every failure into a `KubeError`. */
export interface KubeClient {
  json<T>(request: KubeRequest): Promise<T>;
  /** Resolves when the body has ended. What `onChunk` throws passes through unchanged. */
  stream(request: KubeRequest, onChunk: OnChunk, onOpened?: () => void): Promise<void>;
}

export interface BodyReader {
  read(): Promise<{ done: boolean; value?: Uint8Array | undefined }>;
  cancel(): Promise<void>;
}

export type OpenReader = (body: ReadableStream<Uint8Array>) => BodyReader;

// The API server gives up on a request after 60 s, and its own error is the more useful one.
const SILENCE_MS = 65_000;
const ERROR_BODY_BYTES = 65_536;

export function createClient(
  { server, token, headers: extra = {}, fetch: send = (url, init) => fetch(url, init) }: Connection,
  clock: Clock = systemClock,
  openReader: OpenReader = (body) => body.getReader(),
): KubeClient {
  need(/^\s*https?:\/\/./i.test(server), "server must be an http or https URL");

  async function bearer(action: string): Promise<string | undefined> {
    try {
      const value = (typeof token === "function" ? await token() : token)?.trim();
      if (value && /[^ -~]/.test(value)) throw new Error("it is not one ASCII line");
      return value;
    } catch (cause) {
      throw cannot("Unauthorized", action, `no usable token: ${messageOf(cause)}.`, { cause });
    }
  }

  async function open(request: KubeRequest, signal: AbortSignal, secrets: string[]): Promise<Response> {
    const { action, path, query = {}, accept = "application/json", method = "GET", body } = request;
    signal.throwIfAborted();
    const headers: Record<string, string> = { accept };
    for (const [name, value] of Object.entries(extra)) headers[name.toLowerCase()] ??= value;
    headers["user-agent"] ??= USER_AGENT;
    const secret = await bearer(action);
    if (secret) {
      secrets.push(secret);
      headers.authorization = `Bearer ${secret}`;
    }
    if (body)
      headers["content-type"] = request.contentType ?? `application/${method === "PATCH" ? "merge-patch+" : ""}json`;
    const search = `${new URLSearchParams(Object.entries(query).filter(([, value]) => value) as [string, string][])}`;
    const url = `${server.trim().replace(/\/+$/, "")}${path}${search && `?${search}`}`;
    // A redirect would carry the credentials to wherever it points.
    return send(url, { method, headers, body: JSON.stringify(body), redirect: "manual", signal });
  }

  async function stream(request: KubeRequest, onChunk: OnChunk, onOpened?: () => void): Promise<void> {
    const { action, signal, silenceMs = SILENCE_MS } = request;
    const deadline = new Deadline(clock, silenceMs, signal);
    const secrets = Object.values(extra);
    const fail = (error?: unknown): never => {
      signal?.throwIfAborted();
      if (error instanceof KubeError) throw error;
      if (!deadline.expired) throw networkError(action, conceal(messageOf(error), secrets));
      throw cannot(
        "Timeout",
        action,
        `no data for ${silenceMs / 1000} s. The connection is dead, or a proxy buffers it.`,
      );
    };
    const read = async ({ body }: Response, consume: OnChunk): Promise<void> => {
      if (!body) return;
      const reader = openReader(body);
      const cancel = (): void => void reader.cancel().catch(() => {});
      onAbort(deadline.signal, cancel);
      try {
        for (;;) {
          deadline.extend();
          const { value } = await reader.read().catch(fail);
          if (deadline.signal.aborted) fail();
          if (!value) return;
          const pause = consume(value);
          if (pause) await pause;
        }
      } finally {
        cancel();
      }
    };

    try {
      const response = await deadline.race(open(request, deadline.signal, secrets)).catch(fail);
      const { ok, status, headers } = response;
      if (ok && !headers.get("content-type")?.includes("html")) {
        onOpened?.();
        return await read(response, onChunk);
      }
      // The status code says enough when its explanation cannot be read.
      const text = await collect(action, ERROR_BODY_BYTES, (consume) => read(response, consume)).catch(() => "");
      const retryAfterMs = parseRetryAfter(headers.get("retry-after"), clock.now());
      throw statusError(action, status, parseOrUndefined(conceal(text, secrets)), retryAfterMs, headers.get("server"));
    } finally {
      deadline.close();
    }
  }

  async function json<T>(request: KubeRequest): Promise<T> {
    const { action } = request;
    const value = parseOrUndefined(await collect(action, MAX_OBJECT_BYTES, (consume) => stream(request, consume)));
    if (!isObject(value)) throw notKubernetes(action);
    return value as T;
  }

  return { json, stream };
}

async function collect(action: string, limit: number, read: (consume: OnChunk) => Promise<void>): Promise<string> {
  const body = new Fragments(limit);
  await read((bytes): undefined => {
    body.add(bytes);
    if (body.overflowed) throw notKubernetes(action);
  });
  return body.take() ?? "";
}
