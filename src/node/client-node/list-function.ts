import type { Clock } from "../../kube/clock.ts";
import { Deadline } from "../../kube/deadline.ts";
import { cannot, KubeError, messageOf, networkError, parseRetryAfter, statusError } from "../../kube/errors.ts";
import { parseOrUndefined } from "../../kube/json.ts";
import type { KubeObject } from "../../kube/types.ts";

export type ListFunction = () => Promise<unknown>;

export interface UserList {
  items: KubeObject[];
  /** Of the items, if the list says. */
  apiVersion: string | undefined;
  kind: string | undefined;
  resourceVersion: string | undefined;
  /** The server had more pages. */
  cutShort: boolean;
}

interface Answer {
  apiVersion?: string;
  kind?: string;
  items?: KubeObject[] | null;
  metadata?: { resourceVersion?: string; continue?: string; _continue?: string };
}

const LONGEST_LIST_MS = 300_000;

/** The program's own list or watch function failed with `cause`. */
export class CallbackError extends KubeError {}

/** Calls the user's list function, which takes no signal and so is abandoned on a stop or a timeout. */
export async function callList(
  list: ListFunction,
  action: string,
  clock: Clock,
  signal: AbortSignal,
): Promise<UserList> {
  const deadline = new Deadline(clock, LONGEST_LIST_MS, signal);
  let answer: Answer | undefined;
  try {
    answer = (await deadline.race(Promise.resolve().then(list))) as Answer | undefined;
  } catch (cause) {
    signal.throwIfAborted();
    if (deadline.expired) throw cannot("Timeout", action, `the list function took over ${LONGEST_LIST_MS / 1000} s.`);
    const { reason, message, retryAfterMs } = interpret(cause, action, clock);
    throw new CallbackError(reason, message, { retryAfterMs, cause });
  } finally {
    deadline.close();
  }
  const { apiVersion, kind, items, metadata } = answer ?? {};
  if (!Array.isArray(items) && (items || !metadata)) {
    throw cannot("BadResponse", action, "the list function must resolve to a list, with items and metadata.");
  }
  return {
    items: items ?? [],
    apiVersion,
    kind: kind?.match(/^(.+)List$/)?.[1],
    resourceVersion: (metadata?.resourceVersion !== "0" && metadata?.resourceVersion) || undefined,
    cutShort: Boolean(metadata?._continue || metadata?.continue),
  };
}

/** Reads client-node's `ApiException`, so that a `Retry-After` is kept to. */
function interpret(error: unknown, action: string, clock: Clock): KubeError {
  const { code, body, headers } = (error ?? {}) as { code?: unknown; body?: unknown; headers?: Record<string, string> };
  if (typeof code !== "number") return networkError(action, messageOf(error));
  const status = typeof body === "string" ? parseOrUndefined(body) : body;
  return statusError(action, code, status, parseRetryAfter(headers?.["retry-after"] ?? null, clock.now()));
}
