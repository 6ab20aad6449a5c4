import { refuseUnknown, requireOneOf } from "../kube/known-options.ts";
import { type SimulatedRequest, VERBS, type Verb } from "./request.ts";

const MATCH_FIELDS = ["verb", "method", "resource", "namespace", "name", "subresource", "page"] as const;

/** Picks requests: by verb, by fields that must all be equal, or by a function. `{}` picks all. */
export type RequestMatch =
  Verb | Partial<Pick<SimulatedRequest, (typeof MATCH_FIELDS)[number]>> | ((request: SimulatedRequest) => boolean);

export type Fault =
  /** Answer with a Kubernetes `Status`. */
  | { type: "status"; status: number; retryAfter?: number | string; message?: string }
  /** Answer with a proxy's page, by default HTML with 502. */
  | { type: "html"; status?: number; headers?: Record<string, string>; body?: string }
  /** Refuse the connection. */
  | { type: "refuse" }
  /** Never answer or, with `afterBytes`, stall part of the way through the body. */
  | { type: "hang"; afterBytes?: number }
  /** End the body as if it were complete, by default before its first byte. */
  | { type: "close"; afterBytes?: number }
  /** Reset the connection. The request has taken effect, so this also loses the answer to a write. */
  | { type: "break"; afterBytes?: number }
  /** Send `text` before the list item or watch event at index `at` (default 0), or in its place. */
  | { type: "garbage"; text: string; at?: number; replace?: boolean }
  /** Wait before handling the request. */
  | { type: "delay"; ms: number }
  /** Begin a watch with events that the client has already had: the `last` so many, or all that are retained. */
  | { type: "replay"; last?: number };

const FAULT_FIELDS: Record<Fault["type"], string[]> = {
  status: ["status", "retryAfter", "message"],
  html: ["status", "headers", "body"],
  refuse: [],
  hang: ["afterBytes"],
  close: ["afterBytes"],
  break: ["afterBytes"],
  garbage: ["text", "at", "replace"],
  delay: ["ms"],
  replay: ["last"],
};

/** A fault that never happens would let a test pass for the wrong reason. */
export function checkFault(fault: Fault): void {
  requireOneOf("a type of fault", fault.type, Object.keys(FAULT_FIELDS));
  refuseUnknown(`the fault ${fault.type}`, fault, ["type", ...FAULT_FIELDS[fault.type]]);
}

export function checkMatch(match: RequestMatch): void {
  if (typeof match === "function") return;
  const fields = typeof match === "string" ? { verb: match } : match;
  refuseUnknown("a match", fields, MATCH_FIELDS);
  if (fields.verb) requireOneOf("a verb", fields.verb, VERBS);
}

export function matchesRequest(match: RequestMatch, request: SimulatedRequest): boolean {
  if (typeof match === "string") return request.verb === match;
  if (typeof match === "function") return match(request);
  return Object.entries(match).every(
    ([field, value]) => value === undefined || request[field as keyof SimulatedRequest] === value,
  );
}

/** What to send for the item at `index`: the item alone, unless the fault puts garbage there. */
export function withGarbage(fault: Fault | undefined, index: number, item: string): string[] {
  if (fault?.type !== "garbage" || index !== (fault.at ?? 0)) return [item];
  return fault.replace ? [fault.text] : [fault.text, item];
}

/** What `fetch` rejects with when the network fails. */
export function networkError(code: "ECONNREFUSED" | "ECONNRESET"): TypeError {
  const refused = code === "ECONNREFUSED";
  const cause = Object.assign(new Error(`${refused ? "connect" : "read"} ${code}`), { code });
  return new TypeError(refused ? "fetch failed" : "terminated", { cause });
}
